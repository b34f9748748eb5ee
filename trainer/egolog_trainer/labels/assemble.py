"""Build recordings from each file's rows, keeping the parts of a split recording together."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from egolog.errors import EgologError
from egolog.schema.events import KINDS
from egolog.sources.files import is_still
from egolog.sources.split_recordings import RecordingPart, find_split_recording
from egolog.util.intervals import Interval, pieces_within
from egolog_trainer.labels.file_rules import TimedRow, build_recording, check_times, in_order
from egolog_trainer.labels.media import MediaFinder, is_present
from egolog_trainer.labels.recording import Recording
from egolog_trainer.labels.rows import ROUNDING, LabelRow, name_key


@dataclass
class LabelSurvey:
    """The rows and recordings that were read, and the problems found with them."""

    rows: list[LabelRow]
    recordings: list[Recording] = field(default_factory=list)  # an absent video lasts for ever
    missing: list[LabelRow] = field(default_factory=list)  # the first row of each absent file
    mistakes: list[EgologError] = field(default_factory=list)  # the first of each recording


def assemble(files: dict[Path, list[LabelRow]], finder: MediaFinder) -> LabelSurvey:
    """Check each file's rows against its footage, and return the recordings and any problems."""
    log = logging.getLogger("egolog")
    labelled = {}
    for path, rows in files.items():
        if all(row.box for row in rows):
            log.warning(f"{rows[0].where}: {path} has no labels, so its boxes are ignored")
            continue
        if not any(row.kind in KINDS or (row.kind == "ignored" and row.label) for row in rows):
            log.warning(
                f"{rows[0].where}: {path.name} has no labels and teaches nothing; "
                "if it shows nothing of interest, label it none"
            )
        labelled[path] = rows
    survey = LabelSurvey([row for rows in labelled.values() for row in rows])
    absent = {path for path in labelled if not is_present(path)}
    finder.open_all(labelled.keys() - absent)
    while labelled:
        path = next(iter(labelled))
        own = {path: labelled.pop(path)}
        try:
            if path in absent:
                survey.missing.append(own[path][0])
                parts: Sequence[RecordingPart] = [
                    RecordingPart(path, 0.0, 0.0 if is_still(path) else math.inf)
                ]
            else:
                parts = _parts(own[path][0], finder)
                own |= {p.path: labelled.pop(p.path) for p in parts if p.path in labelled}
            survey.recordings += _recordings(parts, own)
        except EgologError as mistake:
            survey.mistakes.append(mistake)
    survey.recordings.sort(key=lambda recording: recording.path)
    return survey


def _parts(row: LabelRow, finder: MediaFinder) -> Sequence[RecordingPart]:
    try:
        length = finder.length(row.path)
        parts = find_split_recording(row.path).parts if length else ()
    except EgologError as error:
        raise EgologError(f"{row.where}: {error}") from None
    return parts if len(parts) > 1 else [RecordingPart(row.path, 0.0, length)]


def _recordings(
    parts: Sequence[RecordingPart], rows: dict[Path, list[LabelRow]]
) -> list[Recording]:
    group = _group([row for own in rows.values() for row in own])
    joined = _reached(parts, rows.get(parts[0].path, []))
    found = list(_cut(_joined(joined, rows), joined)) if joined else []
    for part in parts[len(joined) :]:
        if own := rows.get(part.path):
            checked = [check_times(row, part.duration) for row in own]
            found.append(build_recording(part.path, part.duration, checked))
    return [
        replace(recording, group=group or str(parts[0].path), group_stated=bool(group))
        for recording in found
        if recording.kinds or recording.reviewed  # else all of it is ignored
    ]


def _group(rows: list[LabelRow]) -> str:
    stated = [row for row in rows if row.group]
    for row in stated:
        if name_key(row.group) != name_key(stated[0].group):
            raise EgologError(
                f"{row.where}: {row.path.name} is in group {row.group!r} here but in "
                f"{stated[0].group!r} at {stated[0].where}; a recording belongs to one group"
            )
    return stated[0].group if stated else ""


def _reached(parts: Sequence[RecordingPart], first_rows: list[LabelRow]) -> Sequence[RecordingPart]:
    """Return the parts that the first part's rows run through, or none if they stay within it."""
    times = [row.times for row in first_rows if row.times]
    if len(parts) == 1 or not times:
        return []
    start, end = map(max, zip(*times, strict=True))
    reached = [part for part in parts if part.offset <= start or part.offset + ROUNDING < end]
    return reached if len(reached) > 1 else []


def _joined(parts: Sequence[RecordingPart], rows: dict[Path, list[LabelRow]]) -> Recording:
    """Return the parts as one recording, with all times counted from the start of the first."""
    length = parts[-1].offset + parts[-1].duration
    # A label without times stays on the first part if the later ones have labels of their own.
    later = {row.kind for part in parts[1:] for row in rows.get(part.path, [])}
    checked: list[TimedRow] = [
        (row, 0.0, parts[0].duration)
        if not row.times and row.kind in later
        else check_times(row, length)
        for row in rows[parts[0].path]
    ]
    for part in parts[1:]:
        for row, start, end in (check_times(row, part.duration) for row in rows.get(part.path, [])):
            checked.append((row, part.offset + start, part.offset + min(end, part.duration)))
    return build_recording(parts[0].path, length, checked)


def _cut(whole: Recording, parts: Sequence[RecordingPart]) -> Iterator[Recording]:
    """Split a joined recording back into one for each part, each with its own times."""
    for part in parts:
        reviewed = [(k, *t) for k, a, b in whole.reviewed for t in _within(part, a, b)]
        unseen = {kind for kind, _, _ in whole.reviewed} - {kind for kind, _, _ in reviewed}
        spans = {
            replace(span, start=start, end=end)
            for span in whole.spans
            for start, end in _within(part, span.start, span.end)
            if span.kind not in unseen
        }
        boxes = [
            replace(box, start=start, end=end)
            for box in whole.boxes
            for start, end in _within(part, box.start, box.end)
        ]
        yield replace(
            whole,
            path=part.path,
            duration=part.duration,
            spans=in_order(spans),
            kinds=whole.kinds - unseen,
            reviewed=tuple(reviewed),
            boxes=tuple(boxes),
        )


def _within(part: RecordingPart, start: float, end: float) -> list[Interval]:
    """Return the piece of an interval that falls in the part, if any, in the part's own time."""
    start, end = (round(time - part.offset, 6) for time in (start, end))
    pieces = pieces_within(start, end, [(0.0, part.duration)])
    return [(first, last) for first, last in pieces if last - first > 1e-5]
