"""A wearer's own days, whose length travel and daylight saving change, and their totals."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from egolog.schema.records import Record

DAY_S = 86_400
ANY_ZONE_S = 15 * 3600
WATCHING, OFF = ("coverage", "watching"), ("coverage", "off")

Key = tuple[str, str]  # a kind and a label

_EPOCH = date(1970, 1, 1)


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
        """From dated records in order. Time off knows no zone, so it counts only by itself."""
        records = list(records)
        worn = [record for record in records if (record.kind, record.label) != OFF]
        runs = groupby(worn or records, key=lambda record: record.utc_offset or 0)
        return cls([(next(run).unix_start or 0.0, offset) for offset, run in runs])

    def pieces(self, start: float, end: float) -> Iterator[Piece]:
        """At least one, even of an instant."""
        while True:
            place = bisect_right(self._times, start)
            offset = self._offsets[place]
            number = int((start + offset) // DAY_S)
            stop = min(end, (number + 1) * DAY_S - offset, *self._times[place : place + 1])
            yield Piece(_EPOCH + timedelta(number), start, stop, offset)
            if (start := stop) >= end:
                return

    def pieces_of(self, day: date) -> list[Piece]:
        """Several on a day when the clocks change. None if a flight has skipped it."""
        return [piece for piece in self.pieces(*surely_around(day, day)) if piece.day == day]


def surely_around(first: date, last: date) -> tuple[float, float]:
    """Unix times that hold these days in every zone."""
    start, end = ((day - _EPOCH).days * DAY_S for day in (first, last))
    return start - ANY_ZONE_S, end + DAY_S + ANY_ZONE_S


def local_day(record: Record) -> date | None:
    if record.unix_start is None:
        return None
    return _EPOCH + timedelta((record.unix_start + (record.utc_offset or 0)) // DAY_S)


@dataclass
class Totals:
    """An event counts on the day that it began. Its seconds count on the days that they fell on."""

    counts: Counter[Key] = field(default_factory=Counter)
    seconds: defaultdict[Key, float] = field(default_factory=lambda: defaultdict(float))
    models: set[str] = field(default_factory=set)  # those that watched

    @property
    def watched_s(self) -> float:
        return self.seconds.get(WATCHING, 0.0)

    def of(self, key: Key, finds: Container[tuple[str, str, str]]) -> tuple[int, float] | None:
        """A count and seconds; or None, which is not zero, if nothing was looking for it that day.

        `finds` holds each model, kind and label that are known to go together.
        """
        count, seconds = self.counts[key], self.seconds.get(key, 0.0)
        looked_for = self.watched_s and all((model, *key) in finds for model in self.models)
        return (count, seconds) if looked_for or count or seconds else None


def daily_totals(records: Iterable[Record], zones: Zones) -> dict[date, Totals]:
    """From dated records in order. Two of one label that overlap count as one."""
    days: dict[date, Totals] = defaultdict(Totals)
    reached: dict[Key, float] = {}
    for record in records:
        key, start, end = (record.kind, record.label), record.unix_start or 0, record.unix_end or 0
        if key != OFF:
            days[local_day(record) or _EPOCH].counts[key] += start > reached.get(key, -1)
            start = max(start, reached.get(key, start))
            reached[key] = max(end, start)
            for piece in zones.pieces(start, reached[key]):
                days[piece.day].seconds[key] += piece.end - piece.start
                if key == WATCHING:
                    days[piece.day].models.add(record.model)
    return dict(days)


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(number) for number in range((last - first).days + 1)]
