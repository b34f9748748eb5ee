"""Writing a live camera's records, on the seconds of a boot, and dating them when that can be."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from egolog.log.ledger import Ledger
from egolog.schema.boots import Anchor, Boot
from egolog.schema.records import Record
from egolog.util.uptime import board_digest


def read_boots(database: sqlite3.Connection | None) -> list[Boot]:
    """The oldest first."""
    rows = database.execute("SELECT * FROM boots ORDER BY number") if database else ()
    return [boot_from_row(row) for row in rows]


class PresentBoot:
    """Its anchors are kept in memory, so that they hold while the disk is full."""

    def __init__(self, boots: Sequence[Boot], boot_id: str) -> None:
        fresh = Boot(
            boot_id, max((boot.number for boot in boots), default=0) + 1, board=board_digest()
        )
        self.boot = next((boot for boot in boots if boot.id == boot_id), fresh)
        earlier = [boot for boot in boots if boot.id != boot_id]
        self._earliest = max(
            (a.origin + b.seen for b in earlier for a in b.anchors if a.clock in ("ntp", "hub")),
            default=0.0,
        )

    def anchor(self, anchor: Anchor | None) -> None:
        """An RTC that puts this boot before an earlier one has stopped, and is not believed."""
        if anchor and not (anchor.clock == "rtc" and anchor.origin + anchor.time < self._earliest):
            self.boot = self.boot.anchored(anchor)

    def among(self, boots: Sequence[Boot], now: float) -> list[Boot]:
        """The earlier `boots`, and last this one as far as it has come."""
        return [*(boot for boot in boots if boot.id != self.boot.id), replace(self.boot, seen=now)]


class LiveLog(PresentBoot):
    def __init__(self, ledger: Ledger, boot_id: str) -> None:
        super().__init__(read_boots(ledger.database), boot_id)
        self._ledger = ledger

    def boots(self, now: float) -> list[Boot]:
        with self._ledger.transaction():
            return self.among(read_boots(self._ledger.database), now)

    def write(self, records: Iterable[Record], seen: float) -> None:
        """In one transaction, store or extend records, which come with their ids."""
        ledger, boot = self._ledger, replace(self.boot, seen=max(self.boot.seen, seen))
        with ledger.transaction():
            device = ledger.device
            for record in records:
                before = ledger.record(record.id)
                if before is None and ledger.is_buried(record.id):
                    continue  # a person struck it out while it was still open
                if before and before.corrected:
                    record = replace(before, boot_end=record.boot_end)
                if before:  # it keeps its UTC offset, and a start that was moved back
                    began = ("boot_start", "unix_start", "utc_offset")
                    record = replace(record, **{name: getattr(before, name) for name in began})
                ledger.put(boot.stamp(replace(record, device=device)), before)
            store_boot(ledger, boot)
        self.boot = boot


def store_boot(ledger: Ledger, boot: Boot) -> None:
    """Inside a transaction. If the anchors have changed, the boot's records are dated anew."""
    database = ledger.database
    row = database.execute("SELECT * FROM boots WHERE id = ?", [boot.id]).fetchone()
    if row and boot_from_row(row) == boot:
        return
    database.execute(
        "REPLACE INTO boots (id, number, seen, anchors, revision, board) VALUES (?, ?, ?, ?, ?, ?)",
        [
            boot.id,
            boot.number,
            boot.seen,
            msgspec.json.encode(boot.anchors).decode(),
            boot.revision,
            boot.board,
        ],
    )
    known = boot_from_row(row).anchors if row else ()
    if known != boot.anchors:
        drifted = known and boot.anchors[: len(known)] == known  # which leaves the past as it is
        for record in ledger.records(boot.id, boot.anchors[len(known)].time if drifted else None):
            ledger.put(boot.stamp(record), record)
        for before, after in pairwise(read_boots(database)):
            if boot.id in (before.id, after.id):
                _cover_time_off(ledger, before, after)


def _cover_time_off(ledger: Ledger, before: Boot, after: Boot) -> None:
    """A boot's coverage opens with "off". Once both are dated, that reaches back to the last."""
    if before.anchors and after.anchors:
        start = round(min(before.anchors[-1].origin + before.seen - after.anchors[0].origin, 0), 3)
        for record in ledger.records(after.id):
            if record.kind == "coverage" and record.span[0] <= 0:
                longer = record.moved(min(start, record.span[1]), record.span[1])
                ledger.put(after.stamp(replace(longer, utc_offset=None)), record)


def boot_from_row(row: sqlite3.Row) -> Boot:
    anchors = msgspec.json.decode(row["anchors"], type=tuple[Anchor, ...])
    return Boot(row["id"], row["number"], row["seen"], anchors, row["revision"], row["board"])
