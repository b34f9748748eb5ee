"""Erasures and corrections as spans of a timeline, so that they outlast any one model's events."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from egolog.schema.records import Record

Span = tuple[float, float]  # seconds into a recording or a boot

# A stub beside a mask is the masked event itself, drawn a little wider, and would give it away.
STUB_S = 2.0
STUB_SHARE = 0.25  # of the part that was masked


class Mask(NamedTuple):
    """A span in which the recogniser's word does not count. None stands for any kind or label."""

    start: float
    end: float
    kind: str | None = None
    label: str | None = None

    @property
    def span(self) -> Span:
        return self.start, self.end

    def applies_to(self, record: Record) -> bool:
        if self.kind is None:
            return True
        named = record.kind == self.kind and self.label in (None, record.label)
        return named and not record.corrected


def overlaps(span: Span, other: Span) -> bool:
    """Whether the two share some time, or `span` is an instant (a still) within `other`."""
    if span[0] == span[1]:
        return other[0] <= span[0] <= other[1]
    return max(span[0], other[0]) < min(span[1], other[1])


def cut(span: Span, hole: Span, *, keep_stubs: bool = False) -> list[Span]:
    """What is left of `span` outside `hole`."""
    if not overlaps(span, hole):
        return [span]
    lost = min(span[1], hole[1]) - max(span[0], hole[0])
    stub = 0.0 if keep_stubs else max(STUB_S, STUB_SHARE * lost)
    sides = [(span[0], hole[0]), (hole[1], span[1])]
    return [(start, end) for start, end in sides if end - start > stub]


def with_erasure(masks: Iterable[Mask], span: Span) -> list[Mask]:
    """Add an erasure. Corrections name labels, so they are erased there too."""
    kept = [
        Mask(*piece, mask.kind, mask.label)
        for mask in masks
        for piece in (cut(mask.span, span) if mask.kind else [mask.span])
    ]
    return [*kept, Mask(*span)]


def correction_masks(event: Record, label: str | None, others: Iterable[Record]) -> list[Mask]:
    """The masks that keep a rerun from contradicting or doubling a corrected event."""
    if label is None:
        return [Mask(*event.span, event.kind, event.label)]
    shares_its_time = any(
        other.kind == event.kind and overlaps(other.span, event.span) for other in others
    )
    if event.kind == "activity" and not shares_its_time:
        return [Mask(*event.span, event.kind)]
    return [Mask(*event.span, event.kind, name) for name in dict.fromkeys([event.label, label])]


def apply_masks(records: Iterable[Record], masks: Sequence[Mask]) -> list[Record]:
    """The records of one timeline, less all that the masks cover."""
    return relist_objects(cut_by_masks(records, masks), masks)


def cut_by_masks(records: Iterable[Record], masks: Sequence[Mask]) -> list[Record]:
    kept = list(records)
    for mask in masks:
        kept = [piece for record in kept for piece in _pieces(record, mask)]
    return kept


def relist_objects(records: Sequence[Record], masks: Sequence[Mask]) -> list[Record]:
    """An erased or corrected object must not live on in the list of an activity beside a mask."""
    objects = [record for record in records if record.kind == "object"]
    return [
        _relisted(record, objects) if _is_masked_activity(record, masks) else record
        for record in records
    ]


def _pieces(record: Record, mask: Mask) -> list[Record]:
    if not mask.applies_to(record):
        return [record]
    spans = cut(record.span, mask.span, keep_stubs=record.kind == "coverage")
    return [record if span == record.span else record.moved(*span) for span in spans]


def _is_masked_activity(record: Record, masks: Iterable[Mask]) -> bool:
    start, end = record.span
    return record.kind == "activity" and any(m.start <= end and start <= m.end for m in masks)


def _relisted(activity: Record, objects: Iterable[Record]) -> Record:
    during = [event for event in objects if overlaps(event.span, activity.span)]
    present = {event.label for event in during}
    names = [name for name in activity.objects if name in present]
    names += sorted(event.label for event in during if event.corrected)
    return replace(activity, objects=tuple(dict.fromkeys(names)))
