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
_AGREEMENT_S = 900.0  # two clocks that differ by more disagree
_DAY_S = 86_400
_REMEDY = "if you are sure, use `egolog date --force`, or force it on its page"
LONGEST_OFF_S = 180 * _DAY_S  # a longer leap forward is taken for a wrong clock


class Anchor(Struct, frozen=True):
    """From `time` seconds into a boot on, its second 0 is taken for the Unix time `origin`."""

    time: float
    origin: float
    clock: ClockName
    utc_offset: int | None = None  # given by a person; otherwise the system's zone holds
    overrules: bool = False  # a person has set a better clock aside, so only a person changes it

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
        if anchor.overrules:
            return replace(self, anchors=(anchor,), revision=self.revision + 1)
        if last.overrules:
            return self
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


def checked_manual(anchor: Anchor, boots: Sequence[Boot], place: int, force: bool) -> Anchor:
    """Return the anchor to store for the date that a person gives the boot at `place`.

    A person overrules a hub's clock and an RTC. Contradicting NTP, or the date that a person gave
    another boot, is more likely a slip, and is refused without `force`.
    """
    boot, name = boots[place], f"boot {short(boots[place].id)}"
    clocks = {known.clock for known in boot.anchors if known.clock != "manual" or known.overrules}
    anchor = replace(anchor, overrules=force or bool(clocks - {"rtc"}))
    if force:
        return anchor
    if "ntp" in clocks:
        raise EgologError(f"{name} is dated already, by a better clock (ntp); {_REMEDY}")
    sure = [
        replace(other, anchors=())
        if other is boot or any(known.clock in ("hub", "rtc") for known in other.anchors)
        else other
        for other in boots
    ]
    earliest, latest = possible_origins(sure)[place]
    if not earliest - anchor.doubt_s <= anchor.origin <= latest + anchor.doubt_s:
        word, limit = ("before", earliest) if anchor.origin < earliest else ("after", latest)
        raise EgologError(
            f"{name} cannot have begun {word} {datetime.fromtimestamp(limit):%Y-%m-%d %H:%M}, "
            f"as it would overlap another; {_REMEDY}"
        )
    return anchor


def time_against_hub(hub_time: float, boots: Sequence[Boot], system_time: float) -> float | None:
    """Return the device's own idea of the time if it makes the hub's implausible, or else None.

    `boots` end with the present one, as far as it has come. If that is undated, the time is known
    only to be later than the last dated boot and than the system clock, which stops while a Pi is
    off.
    """
    present = boots[-1]
    if anchor := present.anchor_at(present.seen):
        own = anchor.origin + present.seen
        return own if abs(hub_time - own) > _AGREEMENT_S else None
    ends = [boot.anchors[-1].origin + boot.seen for boot in boots if boot.anchors]
    last_known = max([system_time, *ends[-1:]])
    if hub_time < EARLIEST:
        return last_known
    if last_known < EARLIEST or abs(hub_time - system_time) <= _AGREEMENT_S:
        return None
    return None if -_DAY_S <= hub_time - last_known <= LONGEST_OFF_S else last_known
