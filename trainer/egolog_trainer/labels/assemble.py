"""From the rows of any reader to recordings: the rules that hold whatever the format."""

import logging
import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from egolog.schema.errors import EgologError
from egolog.schema.events import KINDS, Kind
from egolog.sources.files import duration, is_still, read_frames
from egolog_trainer.labels.recording import Recording, Span, TimedBox
from egolog_trainer.labels.rows import KIND_NAMES, Row, is_none, name_key

ROUNDING = 1.0  # seconds that a time may be off by, since people round to whole ones
LONGEST_GAP = 600.0  # seconds without labels that still count as "none" unasked

_Timed = tuple[Row, float, float]  # a row with its start and end, checked against the footage


def assemble(rows: list[Row]) -> list[Recording]:
    real = {path: _real_path(path) for path in {row.path for row in rows}}
    boxed: dict[Path, list[Row]] = defaultdict(list)
    for row in rows:
        if row.box:
            boxed[real[row.path]].append(row)
    if all(row.box for row in rows) and rows:
        raise EgologError(f"{rows[0].where}: there are only boxes; give the labels' table too")
    rows = [row for row in rows if not row.box]
    labels = _spellings(row.label for row in rows)
    groups = _spellings(row.group for row in rows)
    by_file: dict[Path, list[Row]] = defaultdict(list)
    for row in rows:
        by_file[real[row.path]].append(
            replace(row, label=labels[row.label], group=groups[row.group])
        )
    taught = frozenset(kind for kind in KINDS if any(row.kind == kind for row in rows))
    recordings = [
        _recording(own, boxed.pop(path, []), taught or frozenset(KINDS))
        for path, own in by_file.items()
    ]
    for row, *_ in boxed.values():
        logging.getLogger("egolog").warning(
            f"{row.where}: {row.path} has no labels, so its boxes are ignored"
        )
    return sorted(recordings, key=lambda recording: recording.path)


def _real_path(path: Path) -> Path:
    try:
        return path.resolve()
    except (OSError, RuntimeError):  # a loop of links, which opening the file reports
        return path


def _spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each name to its commonest spelling; a tie goes to lower case."""
    given = Counter(names)
    tidy = {name: " ".join(unicodedata.normalize("NFC", name).split()) for name in given}
    counts: Counter[str] = Counter()
    for name, count in given.items():
        counts[tidy[name]] += count
    best = {name_key(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    return {name: best[name_key(name)] for name in given}


def _recording(rows: list[Row], boxed: list[Row], taught: frozenset[Kind]) -> Recording:
    """One file from all of its rows. A "none" of no kind stands for every kind in `taught`."""
    length = _checked_duration(rows[0])
    path = rows[0].path.parent.resolve() / rows[0].path.name  # a link keeps its own suffix
    timed = [(row, *_interval(row, length)) for row in rows]
    reviewed = sorted(
        {
            (kind, start, end)
            for row, start, end in timed
            for kind in KINDS
            if row.kind == "reviewed" and KIND_NAMES.get(name_key(row.label), kind) == kind
        }
    )
    spans: set[Span] = set()
    kinds: set[Kind] = set()
    for kind in KINDS:
        own = [t for t in timed if t[0].kind == kind or (t[0].kind is None and kind in taught)]
        if not own:
            continue
        _refuse_contradiction(own)
        if not any(own_kind == kind for own_kind, _, _ in reviewed):
            _refuse_long_gap(own, kind, length)
        kinds.add(kind)
        spans |= {Span(kind, r.label, start, end) for r, start, end in own if not is_none(r.label)}
    _warn_of_ignored(timed, reviewed)
    group = _group(rows)
    return Recording(
        path=path,
        group=group or str(path),
        duration=length,
        spans=tuple(sorted(spans, key=lambda span: (span.start, span.end, span.kind, span.label))),
        kinds=frozenset(kinds),
        reviewed=tuple(reviewed),
        group_stated=bool(group),
        boxes=tuple(sorted({TimedBox(*_interval(r, length), r.box) for r in boxed if r.box})),
    )


def _checked_duration(row: Row) -> float:
    try:
        next(read_frames(row.path))
        return duration(row.path)
    except EgologError as error:
        raise EgologError(f"{row.where}: {error}") from None


def _interval(row: Row, length: float) -> tuple[float, float]:
    still = is_still(row.path)
    if row.times is None or (still and row.times == (0, 0)):
        return 0.0, math.inf
    start, end = row.times
    if still:
        raise EgologError(f"{row.where}: {row.path.name} is a still; leave its times empty")
    if start >= length or end > length + ROUNDING:
        raise EgologError(
            f"{row.where}: {start:g} to {end:g} s runs past the end of {row.path.name}, "
            f"which lasts {length:.2f} s; times are seconds from its first frame"
        )
    if start == end:
        raise EgologError(f"{row.where}: it starts and ends at {start:g} s; give it a length")
    return start, min(end, length)


def _group(rows: list[Row]) -> str:
    stated = [row for row in rows if row.group]
    for row in stated:
        if row.group != stated[0].group:
            raise EgologError(
                f"{row.where}: {row.path.name} is in group {row.group!r} here but in "
                f"{stated[0].group!r} at {stated[0].where}; a file belongs to one group"
            )
    return stated[0].group if stated else ""


def _refuse_contradiction(timed: list[_Timed]) -> None:
    labelled = [item for item in timed if not is_none(item[0].label)]
    for row, start, end in (item for item in timed if is_none(item[0].label)):
        for other, other_start, other_end in labelled:
            if min(end, other_end) - max(start, other_start) > ROUNDING:
                raise EgologError(
                    f"{row.where}: {row.path.name} is labelled none here but {other.label!r} "
                    f"for the same time at {other.where}; shorten or remove one of them"
                )


def _refuse_long_gap(timed: list[_Timed], kind: Kind, length: float) -> None:
    ordered = sorted(timed, key=lambda item: item[1])
    reached = 0.0
    for row, start, end in [*ordered, (ordered[-1][0], length, length)]:
        if start - reached > LONGEST_GAP:
            raise EgologError(
                f"{row.where}: {row.path.name} has no {kind} label from {reached:g} to "
                f"{start:g} s; add rows of kind reviewed for the spans that were looked at, "
                "or one with empty times if that is the whole file"
            )
        reached = max(reached, end)


def _warn_of_ignored(timed: list[_Timed], reviewed: list[tuple[Kind, float, float]]) -> None:
    log = logging.getLogger("egolog")
    labelled = [item for item in timed if item[0].kind != "reviewed"]
    if not labelled:
        row = timed[0][0]
        log.warning(
            f"{row.where}: {row.path.name} has no labels and teaches nothing; "
            "if it shows nothing of interest, label it none"
        )
    outside = [
        row
        for row, start, end in labelled
        if (bounds := [(first, last) for kind, first, last in reviewed if row.kind in (kind, None)])
        and not any(start < last and first < end for first, last in bounds)
    ]
    if outside:
        log.warning(
            f"{outside[0].where}: outside the reviewed spans of {outside[0].path.name}, "
            f"so it is ignored ({len(outside)} such in this file)"
        )
