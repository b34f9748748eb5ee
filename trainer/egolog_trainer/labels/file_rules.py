"""Check the rows of one file and build its recording, by rules that hold for every format."""

import logging
import math
from pathlib import Path

from egolog.errors import EgologError
from egolog.schema.events import KINDS, Kind
from egolog.util.intervals import Interval, merged, overlap, pieces_within, without
from egolog_trainer.labels.recording import Recording, Span, TimedBox
from egolog_trainer.labels.rows import ROUNDING, LabelRow, is_none

LONGEST_GAP = 600.0  # seconds without labels that still count as "none" unasked

TimedRow = tuple[
    LabelRow, float, float
]  # a row with its start and end, checked against the footage


def check_times(row: LabelRow, length: float) -> TimedRow:
    """Return the row with its start and end, or raise EgologError if they do not fit the file.

    `length` is in seconds. It is 0 for a still, and infinite for a missing video.
    """
    if row.times is None:
        return row, 0.0, math.inf
    start, end = row.times
    if not length:
        raise EgologError(f"{row.where}: {row.path.name} is a still; leave its times empty")
    if not 0 <= start <= end < math.inf:
        raise EgologError(
            f"{row.where}: {start:g} to {end:g} s is no span of {row.path.name}; "
            "times are seconds from its first frame"
        )
    if start >= length or end > length + ROUNDING:
        raise EgologError(
            f"{row.where}: {start:g} to {end:g} s runs past the end of {row.path.name}, "
            f"which lasts {length:.2f} s; times are seconds from its first frame, "
            "and a video that was cut off ends at its last whole frame"
        )
    if start == end and row.kind != "ignored":
        raise EgologError(
            f"{row.where}: it starts and ends at {start:g} s; give it a length, "
            "or give all such points one with --point-width SECONDS"
        )
    return row, start, min(end, length)


def build_recording(path: Path, length: float, rows: list[TimedRow]) -> Recording:
    """Return the recording that one file's rows describe. The caller must still set its group."""
    spans: set[Span] = set()
    kinds: set[Kind] = set()
    reviewed: list[tuple[Kind, float, float]] = []
    for kind in KINDS:
        own = [item for item in rows if item[0].kind == kind]
        labelled = [item for item in own if not is_none(item[0].label)]
        ignored = _rows_about(kind, "ignored", rows)
        looked_at = sorted({item[1:] for item in _rows_about(kind, "reviewed", rows)})
        if own or any(row.label for row, _, _ in ignored):
            _refuse_contradiction(own, labelled)
            if not looked_at:
                _refuse_long_gap(own + ignored, kind, length)
            _warn_of_unreviewed(labelled, looked_at)
            if holes := without((t[1:] for t in ignored), (t[1:] for t in own)):
                looked_at = _left(looked_at or [(0.0, math.inf)], holes, length)
                if not looked_at:
                    continue
            kinds.add(kind)
            spans |= {Span(kind, row.label, start, end) for row, start, end in labelled}
        reviewed += [(kind, *span) for span in looked_at]
    return Recording(
        path=path,
        group="",
        duration=length,
        spans=in_order(spans),
        kinds=frozenset(kinds),
        reviewed=tuple(sorted(reviewed)),
        boxes=tuple(sorted({TimedBox(start, end, r.box) for r, start, end in rows if r.box})),
    )


def in_order(spans: set[Span]) -> tuple[Span, ...]:
    """Return the spans sorted by time, and then by kind and label."""
    return tuple(sorted(spans, key=lambda span: (span.start, span.end, span.kind, span.label)))


def _rows_about(kind: Kind, row_kind: str, rows: list[TimedRow]) -> list[TimedRow]:
    return [item for item in rows if item[0].kind == row_kind and item[0].label in (kind, "")]


def _left(spans: list[Interval], holes: list[Interval], length: float) -> list[Interval]:
    holes = [(start, end) for start, end in holes if start < end]
    return [(start, end) for start, end in without(spans, holes) if start < length or not start]


def _refuse_contradiction(own: list[TimedRow], labelled: list[TimedRow]) -> None:
    taken = merged(item[1:] for item in labelled)
    for row, start, end in (item for item in own if is_none(item[0].label)):
        if any(last - first > ROUNDING for first, last in pieces_within(start, end, taken)):
            other, _, _ = max(labelled, key=lambda item: overlap((start, end), item[1:]))
            raise EgologError(
                f"{row.where}: {row.path.name} is labelled none here but {other.label!r} "
                f"for the same time at {other.where}; shorten or remove one of them"
            )


def _refuse_long_gap(rows: list[TimedRow], kind: Kind, length: float) -> None:
    ordered = sorted(rows, key=lambda item: item[1])
    if length < math.inf:
        ordered.append((ordered[-1][0], length, length))
    reached = 0.0
    for row, start, end in ordered:
        if start - reached > LONGEST_GAP:
            raise EgologError(
                f"{row.where}: {row.path.name} has no {kind} label from {reached:g} to "
                f"{start:g} s; add rows of kind reviewed for the spans that were looked at, "
                "or give --fully-reviewed if that is all of it"
            )
        reached = max(reached, end)


def _warn_of_unreviewed(labelled: list[TimedRow], looked_at: list[Interval]) -> None:
    bounds = merged(looked_at)
    outside = [row for row, a, b in labelled if bounds and not pieces_within(a, b, bounds)]
    if outside:
        logging.getLogger("egolog").warning(
            f"{outside[0].where}: outside the reviewed spans of {outside[0].path.name}, "
            f"so it is ignored ({len(outside)} such in this file)"
        )
