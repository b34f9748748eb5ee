"""The diary as a pure function of what a model found and of the edits that people made.

A device and a hub both use this module, so they show the same diary for the same rows.

An event's first edit holds what the model had said, and its last edit holds what the person says
now. Both spans are cut out of whatever else was found with those labels, so a rerun can neither
bring back a mistake nor double a correction. Nothing that was found is changed, so undoing an edit
brings back all that it hid.

A recording can be split over several files, each with a timeline of its own. `offsets` gives the
second of the whole recording at which each timeline begins.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from egolog.log.cutting import cut
from egolog.schema.edits import Claim, Edit
from egolog.schema.records import Record
from egolog.util.intervals import Interval, IntervalIndex, overlaps, shifted

Offsets = Mapping[str, float]
_Placed = tuple[Interval, Record]  # a record, and its span in seconds of the whole recording
_Holes = Mapping[tuple[str, str | None], IntervalIndex[Interval]]  # by kind and label; None is any
_UNLISTED = ""  # stands for the objects of an activity that no model has found at those times


def histories(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    """Group edits by the id of their event, keeping their order."""
    grouped = defaultdict(list)
    for edit in edits:
        grouped[edit.event_id].append(edit)
    return dict(grouped)


def in_force(history: Iterable[Edit]) -> list[Edit]:
    """Return the edits that have not been undone."""
    return [edit for edit in history if not edit.is_undone]


def stated_claims(edits: Iterable[Edit]) -> Iterator[tuple[Edit, Claim]]:
    """Yield what each edited event was at first and what it is now, each with its edit."""
    for history in histories(in_force(edits)).values():
        for edit, claim in ((history[0], history[0].before), (history[-1], history[-1].after)):
            if claim:
                yield edit, claim


def without_rivals(edits: Sequence[Edit], synced: Container[str]) -> list[Edit]:
    """Keep one history for an event that was edited under two ids, which a rerun can give it.

    What was said on a hub wins over the `synced` edits of its device, and otherwise the last word.
    """
    rivals = defaultdict(list)
    for event_id, history in histories(in_force(edits)).items():
        first, last = history[0], history[-1]
        if first.before:
            rank = root_id(last.id) not in synced, last.time or 0.0
            rivals[first.timeline, first.before].append((rank, event_id))
    beaten = {event_id for own in rivals.values() for _, event_id in sorted(own)[:-1]}
    return [edit for edit in edits if edit.event_id not in beaten]


class TimeAxis:
    """Converts between the seconds of each timeline and those of the whole recording."""

    def __init__(self, found: Iterable[Record], offsets: Offsets) -> None:
        self._offsets = offsets
        self._found = sorted(found, key=lambda record: (self.span_of(record), record.kind))
        self._starts = [self.span_of(record)[0] for record in self._found]

    def span_of(self, record: Record) -> Interval:
        return shifted(record.span, self._offsets[record.timeline])

    def place(self, span: Interval) -> Record:
        """Return a record at `span`, with the timeline, wearer and wall clock that hold there."""
        nearest = self._found[max(bisect_right(self._starts, span[0]) - 1, 0)]
        return nearest.moved(*shifted(span, -self._offsets[nearest.timeline]))


def apply_edits(found: Sequence[Record], edits: Iterable[Edit], offsets: Offsets) -> list[Record]:
    """Return the diary of one recording or boot, coverage included.

    `edits` are in the order in which they apply. With none in force, the result is `found`.
    """
    if not found:
        return []
    axis, unedited = TimeAxis(found, offsets), {record.id: record for record in found}
    edited: list[_Placed] = []
    holes: dict[tuple[str, str | None], list[Interval]] = defaultdict(list)
    for event_id, history in histories(edits).items():
        if not (active := in_force(history)):
            if event_id in unedited:
                unedited[event_id] = _before_old_correction(unedited[event_id], history[0])
            continue
        source = unedited.pop(event_id, None)
        active = _grown(active, source)
        last = active[-1]
        for edit, claim in stated_claims(active):
            span = shifted(claim.span, offsets[edit.timeline])
            holes[claim.kind, claim.label].append(span)
            if last.exclusive and claim is (last.after or last.before):
                holes[claim.kind, None].append(span)
        if last.after:
            span = shifted(last.after.span, offsets[last.timeline])
            edited.append((span, _edited_event(last, last.after, span, source, axis)))
    indexes = {key: IntervalIndex((span, span) for span in own) for key, own in holes.items()}
    pieces = [piece for record in unedited.values() for piece in _pieces(record, indexes, axis)]
    return list(_with_objects([*pieces, *edited], indexes))


def _grown(history: Sequence[Edit], source: Record | None) -> list[Edit]:
    """Let the edits of a camera's event grow with it, up to the first that sets its times."""
    grown, end = [], source.boot_end if source else None
    for edit in history:
        before = edit.before and replace(edit.before, end=max(edit.before.end, end or 0.0))
        end = None if edit.action == "retime" else end
        after = edit.after and replace(edit.after, end=max(edit.after.end, end or 0.0))
        grown.append(replace(edit, before=before, after=after))
    return grown


def _edited_event(
    edit: Edit, claim: Claim, span: Interval, source: Record | None, axis: TimeAxis
) -> Record:
    """Return the event that a person has stated. `source` is the found event, if it is there."""
    as_found = source and (axis.span_of(source), source.kind) == (span, claim.kind)
    base = source if source and as_found else replace(axis.place(span), objects=(_UNLISTED,))
    return replace(
        base,
        id=edit.event_id,
        revision=source.revision if source else edit.revision,
        kind=claim.kind,
        label=claim.label,
        confidence=1.0,
        objects=base.objects if claim.kind == "activity" else (),
        corrected=True,
        model=edit.model,
    )


def _before_old_correction(record: Record, edit: Edit) -> Record:
    """Release 0.1.0 overwrote a found event, so only the undone edit has the model's label."""
    if not (record.corrected and edit.time is None and edit.before):
        return record
    return replace(record, label=edit.before.label, confidence=None, corrected=False)


def _pieces(record: Record, holes: _Holes, axis: TimeAxis) -> Iterator[_Placed]:
    """Yield what edits of other events leave of a found record. A piece has an id of its own."""
    span = axis.span_of(record)
    keys = () if record.corrected else ((record.kind, record.label), (record.kind, None))
    met = [hole for key in keys if key in holes for hole in holes[key].overlapping(span)]
    for piece in cut(span, met):
        if piece == span:
            yield span, record
        else:
            kept = ("revision", "kind", "label", "confidence", "objects", "corrected", "model")
            fields = {name: getattr(record, name) for name in kept}
            piece_id = f"{record.id}-{round(1000 * piece[0])}"
            yield piece, replace(axis.place(piece), id=piece_id, **fields)


def _with_objects(diary: Sequence[_Placed], holes: _Holes) -> Iterator[Record]:
    """Bring each activity's list of objects into line with the edited object events."""
    objects = IntervalIndex((span, record) for span, record in diary if record.kind == "object")
    for span, record in diary:
        if record.kind != "activity":
            yield record
            continue
        during = objects.overlapping(span)
        present = [event.label for event in during]
        if record.objects == (_UNLISTED,):
            names = present
        else:
            names = [
                name
                for name in record.objects
                if name in present
                or ("object", name) not in holes
                or not holes["object", name].overlapping(span)
            ]
            names += [event.label for event in during if event.corrected]
        yield replace(record, objects=tuple(dict.fromkeys(names)))


def erase_from_edits(
    edits: Iterable[Edit], hole: Interval, found: Iterable[Record], offsets: Offsets
) -> list[Edit]:
    """Return what is left of the edits outside `hole`, which is in the whole recording's seconds.

    Undone edits are cut too. If an event goes on at both sides of the hole, its later part becomes
    an event of its own, with ids that are the same on a device and on a hub.
    """
    sources, kept = {record.id: record for record in found}, []
    for event_id, history in histories(edits).items():
        grown = _grown(history, sources.get(event_id))
        spans = (shifted(c.span, offsets[e.timeline]) for e in grown for c in e.claims)
        if not any(overlaps(span, hole) for span in spans):
            kept += history
            continue
        earlier, later = (
            [side for edit in grown if (side := _side(edit, hole, offsets, is_later))]
            for is_later in (False, True)
        )
        if earlier:
            later = [
                replace(edit, id=piece_id(edit.id, hole[1]), event_id=piece_id(event_id, hole[1]))
                for edit in later
            ]
        kept += earlier + later
    return kept


def _side(edit: Edit, hole: Interval, offsets: Offsets, is_later: bool) -> Edit | None:
    """Return the part of an edit at one side of the hole, if it has any."""
    hole = shifted(hole, -offsets[edit.timeline])

    def part(claim: Claim | None) -> Claim | None:
        for start, end in cut(claim.span, [hole]) if claim else ():
            if claim and (start >= hole[1]) == is_later:
                return replace(claim, start=start, end=end)
        return None

    side = replace(edit, before=part(edit.before), after=part(edit.after))
    return side if side.claims else None


def piece_id(whole_id: str, start: float) -> str:
    """Return the id of the part of a record or an edit that begins at the second `start`."""
    return f"{root_id(whole_id)}.{round(1000 * start)}"


def root_id(any_id: str) -> str:
    """Return the id that a record or an edit had before it was split."""
    return any_id.partition(".")[0]
