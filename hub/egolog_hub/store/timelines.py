"""A boot or a recording as the hub knows it: when it was, who wore it, and what is erased."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from egolog.log.cutting import cut_record
from egolog.log.database import Database
from egolog.log.edits import piece_id
from egolog.log.queries import erasures_of
from egolog.schema.boots import Anchor, Boot, Origins, possible_origins
from egolog.schema.records import FOREVER, Record
from egolog.util.intervals import Interval

_ROUNDING_S = 0.01


class StoredTimeline:
    """A snapshot of a timeline's rows. Make a new one after they have changed."""

    def __init__(self, database: Database, number: int) -> None:
        self._database, self.number = database, number
        row = database.execute(
            """SELECT timelines.*, since, until FROM timelines
            JOIN logs ON logs.id = log AND logs.device = timelines.device WHERE number = ?""",
            [number],
        ).fetchone()
        self.log: str = row["log"]
        self.device: str = row["device"]
        self.arrived: float = row["arrived"]
        self.boot, self.is_file = as_boot(row), row["source"] is not None
        self._since, self._last = row["since"], (row["until"] or FOREVER) - _ROUNDING_S
        self.erasures = erasures_of(database, number)
        query = "SELECT start, wearer FROM assignments WHERE device = ? ORDER BY start"
        self._changes, self._wearers, self._all_wearers = [], [None], set[str | None]()
        self.withdrawn_spans: list[Interval] = []
        for assignment in database.execute(query, [self.device]):
            start, wearer = assignment["start"], assignment["wearer"]
            self._all_wearers.add(wearer)
            if start <= self._since:
                self._wearers[0] = wearer
            elif start <= self._last:
                self._changes.append(start)
                self._wearers.append(wearer)
        self._withdrawn = set(database.column("SELECT wearer FROM withdrawn"))

    def boots(self) -> list[Boot]:
        """Return this log's boots on this device, oldest first."""
        rows = self._database.execute(
            """SELECT * FROM timelines WHERE log = ? AND device = ? AND source ISNULL
            ORDER BY number""",
            [self.log, self.device],
        )
        return list(map(as_boot, rows))

    @cached_property
    def origins(self) -> Origins:
        """The times between which it began. A file is taken to have begun when it arrived."""
        if self.is_file:
            return Origins(self.arrived, self.arrived)
        boots = self.boots()
        earliest, latest = possible_origins(boots)[boots.index(self.boot)]
        return Origins(min(earliest, self.arrived), min(latest, self.arrived))

    def wearers_at(self, seconds: float) -> set[str | None]:
        """Return those who may have worn the device at this second. If it is dated, that is one."""
        if anchor := self.boot.anchor_at(seconds):
            return {self._wearer_at(anchor.origin + seconds)}
        return self._possible_wearers

    def wearer_of(self, seconds: float) -> str | None:
        return _only(self.wearers_at(seconds))

    def assigned_at(self, unix_time: float | None) -> str | None:
        """Return the wearer that a file's record gets if it is of that time, or is undated."""
        return self._wearer_at(self.arrived if unix_time is None else unix_time)

    def has_withdrawn(self, wearers: Iterable[str | None]) -> bool:
        return not self._withdrawn.isdisjoint(wearers)

    def has_had(self, wearer: str | None) -> bool:
        """Tell whether its device was ever assigned to this wearer."""
        return wearer in self._all_wearers

    def kept_pieces(self, record: Record, *, named: bool) -> list[Record]:
        """Return what the hub keeps of a record: dated, cut by erasures, and given its wearer.

        A piece that may belong to a wearer who has withdrawn is not kept. If it certainly does, its
        span is added to `withdrawn_spans`.
        """
        record = self._dated(record)
        pieces = cut_record(record, self.erasures) if self.erasures else [record]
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
                name = piece_id(piece.id, piece.span[0]) if kept else piece.id
                kept.append(replace(piece, id=name, wearer=_only(wearers), device=self.device))
            elif len(wearers) == 1:
                self.withdrawn_spans.append(piece.span)
        return kept

    @cached_property
    def _possible_wearers(self) -> set[str | None]:
        if not self._changes:
            return set(self._wearers)
        end = self.origins.latest + (0 if self.is_file else self.boot.seen)
        first, last = (bisect_right(self._changes, time) for time in (self.origins.earliest, end))
        return set(self._wearers[first : last + 1])

    def _wearer_at(self, unix_time: float) -> str | None:
        return self._wearers[bisect_right(self._changes, unix_time + _ROUNDING_S)]

    def _dated(self, record: Record) -> Record:
        """Keep the device's wall times, unless the boot has been dated otherwise since."""
        start = record.span[0]
        if (anchor := self.boot.anchor_at(start)) is None:
            return record
        moved = abs(anchor.origin + start - (record.unix_start or 0)) > _ROUNDING_S
        return self.boot.stamp(record) if moved or record.clock != anchor.clock else record

    def _split(self, record: Record) -> list[Record]:
        """Cut a record at each change of wearer."""
        if record.unix_start is None:
            return [record]
        start, end = record.span
        cuts = (round(time - record.unix_start + start, 3) for time in self._changes)
        edges = [start, *(cut for cut in cuts if start + _ROUNDING_S < cut < end), end]
        return [record.moved(*span) for span in pairwise(edges)] if edges[2:] else [record]


def _only(wearers: set[str | None]) -> str | None:
    """Return the wearer if there can be only one, and otherwise None."""
    return next(iter(wearers)) if len(wearers) == 1 else None


def as_boot(row: sqlite3.Row) -> Boot:
    """Read a boot. A date that was given on the hub counts like one given on the device."""
    anchors = msgspec.json.decode(row["anchors"], type=tuple[Anchor, ...])
    boot = Boot(row["id"], row["number"], row["seen"], anchors)
    return boot.anchored(msgspec.json.decode(row["manual"], type=Anchor)) if row["manual"] else boot
