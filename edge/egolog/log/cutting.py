"""Cutting spans of time out of records. Spans are seconds into a recording or a boot."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from egolog.schema.records import Record
from egolog.util.intervals import Interval, IntervalIndex, overlaps

# A stub beside a cut is the same event, drawn a little wider, and would give away what was erased.
STUB_S = 2.0
STUB_SHARE = 0.25  # of the part that was cut out


def cut(span: Interval, holes: Iterable[Interval], *, keep_stubs: bool = False) -> list[Interval]:
    """Return what is left of `span` once each of the holes has been cut out of it in turn."""
    pieces = [span]
    for hole in holes:
        pieces = [side for piece in pieces for side in _sides(piece, hole, keep_stubs)]
    return pieces


def _sides(span: Interval, hole: Interval, keep_stubs: bool) -> list[Interval]:
    if not overlaps(span, hole):
        return [span]
    lost = min(span[1], hole[1]) - max(span[0], hole[0])
    stub = 0.0 if keep_stubs else max(STUB_S, STUB_SHARE * lost)
    sides = [(span[0], hole[0]), (hole[1], span[1])]
    return [(start, end) for start, end in sides if end - start > stub]


def apply_erasures(records: Iterable[Record], erasures: Sequence[Interval]) -> list[Record]:
    """Return the records of one timeline without anything that the erasures cover."""
    if not erasures:
        return list(records)
    pieces = [piece for record in records for piece in cut_record(record, erasures)]
    return drop_erased_objects(pieces, erasures)


def cut_record(record: Record, holes: Sequence[Interval]) -> list[Record]:
    """Return the pieces of a record outside the holes. All of them keep its id."""
    spans = cut(record.span, holes, keep_stubs=record.kind == "coverage")
    return [record if span == record.span else record.moved(*span) for span in spans]


def drop_erased_objects(records: Sequence[Record], erasures: Sequence[Interval]) -> list[Record]:
    """Remove erased objects from the lists of the activities that touch an erasure."""
    objects = IntervalIndex((r.span, r.label) for r in records if r.kind == "object")

    def relisted(record: Record) -> Record:
        start, end = record.span
        if not record.objects or not any(low <= end and start <= high for low, high in erasures):
            return record
        present = set(objects.overlapping(record.span))
        return replace(record, objects=tuple(name for name in record.objects if name in present))

    return list(map(relisted, records))
