"""Sharing out the records of one recording among the files that it is in."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from egolog.log.cutting import apply_erasures
from egolog.schema.records import FOREVER, Record
from egolog.util.intervals import Interval


class LoggedPart(NamedTuple):
    source: Path
    content: str
    offset: float = 0.0  # seconds into the recording
    pictures: str | None = None  # a digest that leaves out the metadata
    camera: tuple[str, float] | None = None  # the boot that recorded it, and from which second


def split_among_parts(
    records: Sequence[Record], parts: Sequence[LoggedPart], erasures: Sequence[Sequence[Interval]]
) -> list[list[Record]]:
    """Return each part's records, in its own seconds. `erasures` are each part's too.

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

    # An event can run into another part's erasure, which its own part cannot know.
    events = [record for record in records if record.kind != "coverage"]
    for event in apply_erasures(events, list(_on_one_timeline(erasures, starts, ends))):
        give(event, part_at(event.span[0]), *event.span)
    for record in records:
        if record.kind == "coverage":
            start, end = record.span
            for number in range(part_at(start), part_at(end) + 1):
                if starts[number] < end or start == end:
                    give(record, number, max(start, starts[number]), min(end, ends[number]))
    return shares


def _on_one_timeline(
    erasures: Sequence[Sequence[Interval]], starts: Sequence[float], ends: Sequence[float]
) -> Iterator[Interval]:
    """Yield the erasures in seconds of the whole recording. Each stops at the end of its part."""
    for own, offset, limit in zip(erasures, starts, ends, strict=True):
        for erasure in own:
            start, end = (round(offset + time, 3) for time in erasure)
            if start < limit:
                yield start, min(end, limit)
