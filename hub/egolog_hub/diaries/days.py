"""A wearer's own days, whose length travel and daylight saving change, and their totals."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from itertools import groupby
from typing import NamedTuple

from egolog.log.queries import ClassKey, TimeRange
from egolog.schema.records import Record

DAY_S = 86_400
ANY_ZONE_S = 15 * 3600
WATCHING, OFF = ("coverage", "watching"), ("coverage", "off")
UNFAMILIAR = "coverage", "unfamiliar"

_EPOCH = date(1970, 1, 1)
_ROUNDING_S = 0.005  # times are rounded to milliseconds, so events that touch can seem to overlap
_ALL_TIME = TimeRange()


class Piece(NamedTuple):
    """Unix times within one local day, at one UTC offset."""

    day: date
    start: float
    end: float
    offset: int


class Zones:
    """The offset that a record began at holds until another record begins at a different one."""

    def __init__(self, changes: Sequence[tuple[float, int]]) -> None:
        self._times = [time for time, _ in changes[1:]]
        self._offsets = [offset for _, offset in changes] or [0]

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Zones":
        """Find the zones of dated records in order. Time off counts only if there is no other."""
        records = list(records)
        worn = [record for record in records if (record.kind, record.label) != OFF]
        runs = groupby(worn or records, key=lambda record: record.utc_offset or 0)
        return cls([(next(run).unix_start or 0.0, offset) for offset, run in runs])

    def pieces(self, start: float, end: float) -> Iterator[Piece]:
        """Cut a span of Unix time at midnights and changes of zone. An instant is one piece."""
        while True:
            place = bisect_right(self._times, start)
            offset = self._offsets[place]
            number = int((start + offset) // DAY_S)
            stop = min(end, (number + 1) * DAY_S - offset, *self._times[place : place + 1])
            yield Piece(_EPOCH + timedelta(number), start, stop, offset)
            if (start := stop) >= end:
                return

    def pieces_of(self, day: date) -> list[Piece]:
        """Return a day's pieces: several if the clocks change, none if a flight has skipped it."""
        return [piece for piece in self.pieces(*surely_around(day, day)) if piece.day == day]


def surely_around(first: date, last: date) -> tuple[float, float]:
    """Return Unix times that hold these days in every zone."""
    start, end = ((day - _EPOCH).days * DAY_S for day in (first, last))
    return start - ANY_ZONE_S, end + DAY_S + ANY_ZONE_S


def local_day(record: Record) -> date | None:
    if record.unix_start is None:
        return None
    return _EPOCH + timedelta((record.unix_start + (record.utc_offset or 0)) // DAY_S)


@dataclass
class Totals:
    """The counts and the seconds of each kind and label on one day."""

    counts: Counter[ClassKey] = field(default_factory=Counter)
    seconds: defaultdict[ClassKey, float] = field(default_factory=lambda: defaultdict(float))
    models: set[str] = field(default_factory=set)  # all that were running
    watching_models: set[str] = field(default_factory=set)

    @property
    def watched_s(self) -> float:
        return self.seconds.get(WATCHING, 0.0)

    @property
    def unfamiliar_s(self) -> float:
        return self.seconds.get(UNFAMILIAR, 0.0)

    def of(self, key: ClassKey, classes: Mapping[str, set[ClassKey]]) -> tuple[int, float] | None:
        """Return a label's count and seconds, or None if nothing was looking for it that day.

        `classes` holds what each model looks for.
        """
        count, seconds = self.counts[key], self.seconds.get(key, 0.0)
        looked_for = self.watched_s and all(key in classes[m] for m in self.watching_models)
        return (count, seconds) if looked_for or count or seconds else None


class OverlapMerger:
    """The counting rule: events of one label that overlap are one, and those that touch are not."""

    def __init__(self) -> None:
        self._reached: dict[ClassKey, float] = {}

    def add(self, record: Record, start: float, end: float) -> tuple[bool, float, float]:
        """Take the next record in order of start.

        Return whether it counts as a new event, and the span that it adds to its label's time.
        """
        key = record.kind, record.label
        reached = self._reached.get(key, start)
        self._reached[key] = max(end, reached)
        return start >= reached - _ROUNDING_S, max(start, reached), self._reached[key]


def daily_totals(
    records: Iterable[Record], zones: Zones, times: TimeRange = _ALL_TIME
) -> dict[date, Totals]:
    """Total dated records, which come in order, within a range of time.

    An event counts on the day that it began. Its seconds count on the days that they fell on.
    """
    days: dict[date, Totals] = defaultdict(Totals)
    merger, bounds = OverlapMerger(), cache(times.bounds)
    for record in records:
        if (key := (record.kind, record.label)) == OFF:
            continue
        began = record.unix_start or 0.0
        is_new, start, end = merger.add(record, began, record.unix_end or 0.0)
        since, until = bounds(record.utc_offset or 0)
        if since <= began < until:
            days[local_day(record) or _EPOCH].counts[key] += is_new
        for piece in zones.pieces(start, end):
            since, until = bounds(piece.offset)
            if piece.start < until and (since < piece.end or since <= piece.start):
                totals = days[piece.day]
                totals.seconds[key] += min(piece.end, until) - max(piece.start, since)
                if record.kind == "coverage" and record.model:
                    totals.models.add(record.model)
                if key == WATCHING:
                    totals.watching_models.add(record.model)
    return dict(days)


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(number) for number in range((last - first).days + 1)]
