"""Merging a log's changes into the hub, from a sync or an import. A repeat changes nothing."""

import json
import sqlite3
import time
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from egolog.log.masks import overlaps
from egolog.schema.boots import Boot
from egolog.schema.records import FOREVER, Record
from egolog.schema.sync import Changes, Tombstone
from egolog.schema.validation import validate
from egolog_hub.database import note_erasure
from egolog_hub.records import Row, erase, put_rows, redate, resettle, restamp_pinned
from egolog_hub.retention import retention_cutoff
from egolog_hub.timelines import Timeline, root_id
from egolog_hub.uploads import drop_parts

# The id itself and its pieces, as "." comes just before "/".
_OWN_ROWS = "log = ?1 AND id >= ?2 AND id < ?2 || '/'"


def merge(
    database: sqlite3.Connection, log: str, device: str, changes: Changes, trusted: bool = False
) -> int:
    """Inside a transaction. Gives the number of records that were new or revised.

    Unless it is `trusted`, a log can name only wearers that its device has had.
    """
    validate(changes)
    intake = _Intake(database, log, device)
    for boot in changes.boots:
        intake.take_boot(boot)
    for recording in changes.recordings:
        database.execute(
            "UPDATE timelines SET source = ?1 WHERE number = ?2 "
            "AND source IS NOT ?1 AND source IS NOT ''",  # a withdrawal has blanked it
            [recording.source, intake.line(recording.content)],
        )
    for erasure in changes.erasures:
        line = intake.line(erasure.timeline)
        # Clearing a cloned card must not take the history of the device that it was copied from.
        if not (erasure.start == -FOREVER and intake.is_another_boards(line)):
            erase(database, line, (erasure.start, erasure.end))
            drop_parts(log)
    intake.take_tombstones(changes.tombstones)
    return intake.take_records(changes.records, trusted)


class _Intake:
    def __init__(self, database: sqlite3.Connection, log: str, device: str) -> None:
        self._database, self._log, self._device = database, log, device

    def line(self, timeline: str, board: str = "") -> int:
        """Its number. It belongs to the `board` that ran it, or else to its first sender."""
        query = "SELECT number FROM timelines WHERE log = ? AND id = ?"
        if row := self._database.execute(query, [self._log, timeline]).fetchone():
            return int(row[0])
        owner = self._database.execute(
            """SELECT name FROM logs JOIN devices ON name = device
            WHERE id = ? AND board = ? AND board != '' ORDER BY name = ? DESC""",
            [self._log, board, self._device],
        ).fetchone()
        number = self._database.execute(
            "INSERT INTO timelines (log, id, device, arrived) VALUES (?, ?, ?, ?)",
            [self._log, timeline, owner[0] if owner else self._device, time.time()],
        ).lastrowid
        assert number
        return number

    def is_another_boards(self, line: int) -> bool:
        [boards] = self._database.execute(
            """SELECT count(DISTINCT board) FROM devices WHERE board != ''
            AND name IN (?, (SELECT device FROM timelines WHERE number = ?))""",
            [self._device, line],
        ).fetchone()
        return bool(boards > 1)

    def take_boot(self, boot: Boot) -> None:
        """An older copy of the log does not undo a newer one."""
        database, line = self._database, self.line(boot.id, boot.board)
        database.execute(
            "UPDATE timelines SET seen = ?1 WHERE number = ?2 AND seen < ?1", [boot.seen, line]
        )
        if database.execute(
            "UPDATE timelines SET anchors = ?1, revision = ?2 WHERE number = ?3 AND revision < ?2",
            [msgspec.json.encode(boot.anchors).decode(), boot.revision, line],
        ).rowcount:
            redate(database, line)

    def take_tombstones(self, tombstones: Sequence[Tombstone]) -> None:
        """A correction made here outlasts a rerun that replaced its event, but not an erasure."""
        for tombstone in tombstones:
            key, erased = (self._log, tombstone.id), tombstone.reason == "erased"
            row = self._database.execute("SELECT line FROM records WHERE log = ? AND id = ?", key)
            if any(self.is_another_boards(line) for (line,) in row.fetchall()):
                continue
            self._database.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", key)
            query = f"DELETE FROM records WHERE {_OWN_ROWS} AND (?3 OR NOT pinned)"
            if self._database.execute(query, [*key, erased]).rowcount and erased:
                note_erasure(self._database)

    def take_records(self, records: Sequence[Record], trusted: bool) -> int:
        database, log = self._database, self._log
        newest = {record.id: record for record in sorted(records, key=lambda r: r.revision)}
        asked = (
            "WHERE log = ? AND id IN (SELECT value FROM json_each(?))",
            [log, json.dumps([*newest])],
        )
        for (name,) in database.execute(f"SELECT id FROM tombstones {asked[0]}", asked[1]):
            del newest[name]
        query = f"SELECT id, received, revision, pinned, label FROM records {asked[0]}"
        known = {row["id"]: row for row in database.execute(query, asked[1])}
        fresh = [r for r in newest.values() if r.id not in known or r.revision > known[r.id][1]]
        timelines = {name: self._timeline(name) for name in {record.timeline for record in fresh}}
        cutoff, rows, relisting = retention_cutoff(database), [], set()
        query = "SELECT wearer FROM assignments WHERE device = ?"
        own_wearers = {row[0] for row in database.execute(query, [self._device])}
        for record in fresh:
            timeline, before = timelines[record.timeline], known.get(record.id)
            named, received = record.wearer is not None, record.revision
            if named and not trusted and record.wearer not in own_wearers:
                record = replace(record, wearer=None)
            if before:
                record = replace(record, revision=max(received, before["revision"] + 1))
            if pinned := bool(before and before["pinned"]):  # it may still grow, or be dated
                record = replace(
                    record, label=known[record.id]["label"], confidence=1.0, corrected=True
                )
            pieces = timeline.settle(record, named=named, pinned=pinned)
            if timeline.masks and record.kind != "coverage":
                met = (mask for mask in timeline.masks if overlaps(record.span, mask.span))
                relisting |= {(timeline.number, mask) for mask in met}
            rows += [
                Row(piece, log, timeline.number, received, named, pinned)
                for piece in pieces
                if (piece.unix_end or timeline.arrived) >= cutoff
            ]
        query = f"DELETE FROM records WHERE {_OWN_ROWS} AND (?3 OR NOT pinned)"
        replaced = [(log, r.id, r.id in known and known[r.id]["pinned"]) for r in fresh]
        database.executemany(query, replaced)
        put_rows(database, rows)
        for row in {row.line: row for row in rows if row.record.content}.values():
            if timelines[row.record.timeline].masks:
                restamp_pinned(database, row)
        for line in {line for line, _ in relisting}:
            resettle(database, line, [mask for own, mask in relisting if own == line])
        return len({root_id(row.record.id) for row in rows})

    def _timeline(self, name: str) -> Timeline:
        return Timeline(self._database, self.line(name))
