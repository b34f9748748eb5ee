"""A boot or a recording as the hub knows it: when it was, who wore it, and what is masked."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from egolog.log.masks import Mask, cut_by_masks
from egolog.schema.boots import Anchor, Boot, Origins, possible_origins
from egolog.schema.records import FOREVER, Record

_ROUNDING_S = 0.01


class Timeline:
    """A snapshot, to be read afresh after a change."""

    def __init__(self, database: sqlite3.Connection, number: int) -> None:
        self._database, self.number = database, number
        row = database.execute(
            """SELECT timelines.*, since, until FROM timelines
            JOIN logs ON logs.id = log AND logs.device = timelines.device WHERE number = ?""",
            [number],
        ).fetchone()
        self.log: str = row["log"]
        self.device: str = row["device"]
        self.arrived: float = row["arrived"]
        self.boot, self._is_file = as_boot(row), row["source"] is not None
        self._since, self._last = row["since"], (row["until"] or FOREVER) - _ROUNDING_S
        query = "SELECT start, end, kind, label FROM masks WHERE line = ? ORDER BY rowid"
        self.masks = [Mask(*mask) for mask in database.execute(query, [number])]
        query = "SELECT start, wearer FROM assignments WHERE device = ? ORDER BY start"
        self._changes, self._wearers = [], [None]
        for start, wearer in database.execute(query, [self.device]):
            if start <= self._since:
                self._wearers[0] = wearer
            elif start <= self._last:
                self._changes.append(start)
                self._wearers.append(wearer)
        self._withdrawn = {row[0] for row in database.execute("SELECT wearer FROM withdrawn")}

    def boots(self) -> list[Boot]:
        """All of its log's on its device, in order."""
        rows = self._database.execute(
            """SELECT * FROM timelines WHERE log = ? AND device = ? AND source ISNULL
            ORDER BY number""",
            [self.log, self.device],
        )
        return list(map(as_boot, rows))

    @cached_property
    def origins(self) -> Origins:
        """When it can have begun. A file is taken to be of the time when it arrived."""
        if self._is_file:
            return Origins(self.arrived, self.arrived)
        boots = self.boots()
        earliest, latest = possible_origins(boots)[boots.index(self.boot)]
        return Origins(min(earliest, self.arrived), min(latest, self.arrived))

    def wearers_at(self, seconds: float) -> set[str | None]:
        """Who may have worn it then: one, if it is dated."""
        if anchor := self.boot.anchor_at(seconds):
            return {self._wearer_at(anchor.origin + seconds)}
        return self._possible_wearers

    def wearer_of(self, seconds: float) -> str | None:
        return _only(self.wearers_at(seconds))

    def has_withdrawn(self, wearers: Iterable[str | None]) -> bool:
        return not self._withdrawn.isdisjoint(wearers)

    def settle(self, record: Record, *, named: bool, pinned: bool = False) -> list[Record]:
        """What the hub keeps of a record: dated, masked, and under its wearer.

        One that may be of a wearer who has withdrawn is not kept.
        """
        record = self._dated(record)
        masks = [mask for mask in self.masks if not (pinned and mask.kind)]
        pieces = cut_by_masks([record], masks) if masks else [record]
        if record.kind == "coverage" and self._changes and not named:
            pieces = [part for piece in pieces for part in self._split(piece)]
        kept: list[Record] = []
        for piece in pieces:
            if named:
                wearers = {piece.wearer}
            elif piece.unix_start is None:
                wearers = self._possible_wearers
            else:
                wearers = {self._wearer_at(piece.unix_start)}
            if self._withdrawn.isdisjoint(wearers):
                name = piece_id(piece) if kept else piece.id
                kept.append(replace(piece, id=name, wearer=_only(wearers), device=self.device))
        return kept

    @cached_property
    def _possible_wearers(self) -> set[str | None]:
        if not self._changes:
            return set(self._wearers)
        end = self.origins.latest + (0 if self._is_file else self.boot.seen)
        first, last = (bisect_right(self._changes, time) for time in (self.origins.earliest, end))
        return set(self._wearers[first : last + 1])

    def _wearer_at(self, unix_time: float) -> str | None:
        return self._wearers[bisect_right(self._changes, unix_time + _ROUNDING_S)]

    def _dated(self, record: Record) -> Record:
        """The device's own stamp stands, unless the boot has been dated otherwise since."""
        start = record.span[0]
        if (anchor := self.boot.anchor_at(start)) is None:
            return record
        moved = abs(anchor.origin + start - (record.unix_start or 0)) > _ROUNDING_S
        return self.boot.stamp(record) if moved or record.clock != anchor.clock else record

    def _split(self, record: Record) -> list[Record]:
        """At each change of wearer."""
        if record.unix_start is None:
            return [record]
        start, end = record.span
        cuts = (round(time - record.unix_start + start, 3) for time in self._changes)
        edges = [start, *(cut for cut in cuts if start + _ROUNDING_S < cut < end), end]
        return [record.moved(*span) for span in pairwise(edges)] if edges[2:] else [record]


def _only(wearers: set[str | None]) -> str | None:
    """Nobody, unless it is certain."""
    return next(iter(wearers)) if len(wearers) == 1 else None


def root_id(record_id: str) -> str:
    return record_id.partition(".")[0]


def piece_id(record: Record) -> str:
    return f"{root_id(record.id)}.{round(1000 * record.span[0])}"


def as_boot(row: sqlite3.Row) -> Boot:
    """A date given on the hub counts as one given on the device would."""
    anchors = msgspec.json.decode(row["anchors"], type=tuple[Anchor, ...])
    boot = Boot(row["id"], row["number"], row["seen"], anchors)
    return boot.anchored(msgspec.json.decode(row["manual"], type=Anchor)) if row["manual"] else boot
