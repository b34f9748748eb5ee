"""Writing a live camera's records, on the seconds of a boot, and dating them when that can be."""

import sqlite3
from collections.abc import Collection, Sequence
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from egolog.log.database import Database
from egolog.log.queries import ClassKey
from egolog.log.writer import LogWriter
from egolog.schema.boots import Anchor, Boot
from egolog.schema.records import Record
from egolog.util.uptime import board_digest


def read_boots(database: Database | None) -> list[Boot]:
    """Return the log's boots, oldest first."""
    rows = database.execute("SELECT * FROM boots ORDER BY number") if database else ()
    return [boot_from_row(row) for row in rows]


class PresentBoot:
    """The boot that is running. Its anchors are kept in memory, so they outlast a full disk."""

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
        """Date the boot, unless an RTC puts it before an earlier boot and so must have stopped."""
        if anchor and not (anchor.clock == "rtc" and anchor.origin + anchor.time < self._earliest):
            self.boot = self.boot.anchored(anchor)

    def among(self, boots: Sequence[Boot], now: float) -> list[Boot]:
        """Return the earlier `boots`, followed by this one as far as it has come."""
        return [*(boot for boot in boots if boot.id != self.boot.id), replace(self.boot, seen=now)]


class LiveLog(PresentBoot):
    """Writes the records of the boot that is running."""

    def __init__(self, writer: LogWriter, boot_id: str) -> None:
        super().__init__(read_boots(writer.database), boot_id)
        self._writer = writer
        self.classes: dict[str, Sequence[ClassKey]] = {}  # what each model looks for, by its digest

    def boots(self, now: float) -> list[Boot]:
        with self._writer.transaction():
            return self.among(read_boots(self._writer.database), now)

    def write(self, records: Collection[Record], seen: float) -> None:
        """Store or extend records, which come with their ids, in one transaction."""
        writer, boot = self._writer, replace(self.boot, seen=max(self.boot.seen, seen))
        with writer.transaction():
            device = writer.device
            for model in {record.model for record in records}:
                writer.declare_classes(model, self.classes.get(model, ()))
            for record in records:
                before = writer.record(record.id)
                if before is None and writer.has_tombstone(record.id):
                    continue  # it was erased while it was still open
                if before:  # it keeps its UTC offset, and a start that was moved back
                    began = ("boot_start", "unix_start", "utc_offset")
                    record = replace(record, **{name: getattr(before, name) for name in began})
                writer.put(boot.stamp(replace(record, device=device)), before)
            store_boot(writer, boot)
        self.boot = boot


def store_boot(writer: LogWriter, boot: Boot) -> None:
    """Store a boot, inside a transaction, and date its records anew if its anchors changed."""
    database = writer.database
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
        for record in writer.records(boot.id, boot.anchors[len(known)].time if drifted else None):
            writer.put(boot.stamp(record), record)
        for before, after in pairwise(read_boots(database)):
            if boot.id in (before.id, after.id):
                _cover_time_off(writer, before, after)


def _cover_time_off(writer: LogWriter, before: Boot, after: Boot) -> None:
    """Extend the "off" coverage that opens a boot back to the boot before, if both are dated."""
    if before.anchors and after.anchors:
        start = round(min(before.anchors[-1].origin + before.seen - after.anchors[0].origin, 0), 3)
        for record in writer.records(after.id):
            if record.kind == "coverage" and record.span[0] <= 0:
                longer = record.moved(min(start, record.span[1]), record.span[1])
                writer.put(after.stamp(replace(longer, utc_offset=None)), record)


def boot_from_row(row: sqlite3.Row) -> Boot:
    anchors = msgspec.json.decode(row["anchors"], type=tuple[Anchor, ...])
    return Boot(row["id"], row["number"], row["seen"], anchors, row["revision"], row["board"])
