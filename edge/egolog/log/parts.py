"""Sharing out the records of one recording among the files that it is in."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from egolog.log.masks import Mask, apply_masks
from egolog.schema.records import FOREVER, Record


class LoggedPart(NamedTuple):
    source: Path
    content: str
    offset: float = 0.0  # seconds into the recording


def shared_out(
    records: Sequence[Record], parts: Sequence[LoggedPart], masks: Sequence[Sequence[Mask]]
) -> list[list[Record]]:
    """Each part's records, in its own seconds. `masks` are each part's too.

    An event goes whole to the part in which it starts, and coverage is cut at the seams.
    """
    if len(parts) == 1:
        return [list(records)]
    starts = [part.offset for part in parts]
    ends = [*starts[1:], FOREVER]
    shares: list[list[Record]] = [[] for _ in parts]

    def give(record: Record, number: int, start: float, end: float) -> None:
        span = (round(time - starts[number], 3) for time in (start, end))
        shares[number].append(replace(record, content=parts[number].content).moved(*span))

    def part_at(time: float) -> int:
        return max(bisect_right(starts, time) - 1, 0)

    # An event can run into another part's erasure or correction, which its own part cannot know.
    events = [record for record in records if record.kind != "coverage"]
    for event in apply_masks(events, list(_on_one_timeline(masks, starts, ends))):
        give(event, part_at(event.span[0]), *event.span)
    for record in records:
        if record.kind == "coverage":
            start, end = record.span
            for number in range(part_at(start), part_at(end) + 1):
                if starts[number] < end or start == end:
                    give(record, number, max(start, starts[number]), min(end, ends[number]))
    return shares


def _on_one_timeline(
    masks: Sequence[Sequence[Mask]], starts: Sequence[float], ends: Sequence[float]
) -> Iterator[Mask]:
    """An erasure stops at the end of its part. A correction is as long as its event."""
    for own, offset, limit in zip(masks, starts, ends, strict=True):
        for mask in own:
            start, end = (round(offset + time, 3) for time in mask.span)
            if mask.kind or start < limit:
                yield mask._replace(start=start, end=end if mask.kind else min(end, limit))
