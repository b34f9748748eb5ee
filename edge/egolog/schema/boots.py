"""Boots, and the anchors that tie their seconds to the wall clock."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

from msgspec import Struct
from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.schema.records import FOREVER, Record

ClockName = Literal["rtc", "manual", "hub", "ntp"]  # the least trusted first

EARLIEST = 1_767_225_600  # 2026, before which no wearable ran

_TRUST = get_args(ClockName).index
_JITTER_S = 1.0
_MOST_DRIFT_S = 60.0  # a greater disagreement means that the earlier anchors were wrong
_DOUBT_S = {"rtc": 60.0, "manual": 900.0, "hub": 2.0, "ntp": 2.0}
_SAME_ZONE_S = 3600.0


class Anchor(Struct, frozen=True):
    """From `time` seconds into a boot on, its second 0 is taken for the Unix time `origin`."""

    time: float
    origin: float
    clock: ClockName
    utc_offset: int | None = None  # given by a person; otherwise the system's zone holds

    @property
    def doubt_s(self) -> float:
        """The seconds by which such a clock may be wrong. Erasures are widened by as much."""
        return _DOUBT_S[self.clock]


class Boot(Struct, frozen=True):
    """The time from switching a device on to switching it off, counted in seconds."""

    id: str
    number: int
    seen: float = 0.0  # the last of its seconds that was logged
    anchors: tuple[Anchor, ...] = ()
    revision: int = 0  # of the anchors
    board: str = ""  # which tells the boots of a cloned card from those of the original

    def anchor_at(self, time: float) -> Anchor | None:
        earlier = [anchor for anchor in self.anchors if anchor.time <= time]
        return earlier[-1] if earlier else next(iter(self.anchors), None)

    def wall_time(self, time: float) -> datetime | None:
        """Return the local time at one of the boot's seconds, or None if it is undated."""
        if (anchor := self.anchor_at(time)) is None:
            return None
        offset = anchor.utc_offset
        zone = None if offset is None else timezone(timedelta(seconds=offset))
        return datetime.fromtimestamp(anchor.origin + time, UTC).astimezone(zone)

    def anchored(self, anchor: Anchor) -> "Boot":
        """Return the boot with a new reading of a clock taken into account.

        A better clock, or one that has stepped, dates the whole boot anew. Drift changes only what
        comes after it, and a worse clock changes nothing.
        """
        if not self.anchors:
            return replace(self, anchors=(anchor,), revision=self.revision + 1)
        last = self.anchors[-1]
        gain, shift = _TRUST(anchor.clock) - _TRUST(last.clock), abs(anchor.origin - last.origin)
        if gain > 0 or (gain == 0 and (shift > _MOST_DRIFT_S or anchor.clock == "manual")):
            return replace(self, anchors=(anchor,), revision=self.revision + 1)
        if gain == 0 and shift > _JITTER_S:
            return replace(self, anchors=(*self.anchors, anchor), revision=self.revision + 1)
        return self

    def stamp(self, record: Record) -> Record:
        """Return `record` with the wall times that the anchors give it, if there are any."""
        start = record.span[0]
        if (anchor := self.anchor_at(start)) is None:
            return record
        unix_start, offset = anchor.origin + start, anchor.utc_offset
        # The zone may have changed since, so a small repair keeps the offset that was recorded.
        if offset is None and abs(unix_start - (record.unix_start or math.inf)) < _SAME_ZONE_S:
            offset = record.utc_offset
        if offset is None:
            offset = system_offset(unix_start)
        return record.dated(anchor.clock, anchor.origin, offset)


class Origins(NamedTuple):
    """The earliest and the latest Unix time at which a boot can have begun."""

    earliest: float
    latest: float


def possible_origins(boots: Sequence[Boot]) -> list[Origins]:
    """Return when each of these consecutive boots can have begun, given its dated neighbours."""
    lows, highs = [], []
    for boot in boots:
        lows.append(min((a.origin - a.doubt_s for a in boot.anchors), default=EARLIEST))
        highs.append(max((a.origin + a.doubt_s for a in boot.anchors), default=FOREVER))
    neighbours = list(pairwise(range(len(boots))))
    for before, after in neighbours:
        if not boots[after].anchors:
            lows[after] = lows[before] + boots[before].seen
    for before, after in reversed(neighbours):
        if not boots[before].anchors:
            highs[before] = highs[after] - boots[before].seen
    # Neighbours that contradict each other leave the whole stretch between them in doubt.
    return [Origins(*sorted(ends)) for ends in zip(lows, highs, strict=True)]


def system_offset(unix_time: float) -> int:
    """Return the seconds by which this machine's time zone is ahead of UTC at that time."""
    offset = datetime.fromtimestamp(unix_time).astimezone().utcoffset()
    assert offset is not None
    return round(offset.total_seconds())


def short(boot_id: str) -> str:
    """Return the short name that people and file names use for a boot."""
    return boot_id[:8]


def require_possible(anchor: Anchor, boots: Sequence[Boot], place: int) -> None:
    """Refuse a person's date if it would overrule a better clock, or put boots out of order."""
    boot, name = boots[place], f"boot {short(boots[place].id)}"
    if (known := boot.anchored(anchor).anchors[-1]) != anchor:
        raise EgologError(f"{name} is dated already, by a better clock ({known.clock})")
    others = [replace(other, anchors=()) if other is boot else other for other in boots]
    earliest, latest = possible_origins(others)[place]
    if not earliest - anchor.doubt_s <= anchor.origin <= latest + anchor.doubt_s:
        word, limit = ("before", earliest) if anchor.origin < earliest else ("after", latest)
        raise EgologError(
            f"{name} cannot have begun {word} {datetime.fromtimestamp(limit):%Y-%m-%d %H:%M}, "
            "as it would overlap another"
        )
