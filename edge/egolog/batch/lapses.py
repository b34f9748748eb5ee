"""From what was found in each photo of a time-lapse to events and coverage that last."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from egolog.schema.events import Coverage, Event
from egolog.sources.timelapse import Slot


class Seen(NamedTuple):
    """A photo that could be read."""

    slot: Slot
    events: Sequence[Event]
    coverage: Sequence[Coverage]


def lasting_events(photos: Sequence[Seen]) -> list[Event]:
    """Photos that follow each other without a gap and share a label make one event."""
    runs: dict[tuple[str, str], list[list[Event]]] = defaultdict(list)
    for slot, events, _ in photos:
        for event in events:
            of_label = runs[event.kind, event.label]
            if not of_label or of_label[-1][-1].end != slot.start:
                of_label.append([])
            of_label[-1].append(replace(event, start=slot.start, end=slot.end))
    return [
        replace(
            run[0],
            end=run[-1].end,
            confidence=fmean(event.confidence for event in run),
            objects=tuple(sorted({name for event in run for name in event.objects})),
        )
        for of_label in runs.values()
        for run in of_label
    ]


def lasting_coverage(photos: Sequence[Seen]) -> Iterator[Coverage]:
    for slot, _, coverage in photos:
        yield from (Coverage(span.state, *slot) for span in coverage)
    for before, after in pairwise(photo.slot for photo in photos):
        if before.end < after.start:
            yield Coverage("off", before.end, after.start)
