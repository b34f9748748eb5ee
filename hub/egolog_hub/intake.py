"""Merging a log's changes into the hub, from a sync or an import. A repeat changes nothing."""

import json
import sqlite3
import time
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from egolog.log.masks import overlaps
from egolog.schema.boots import Boot
from egolog.schema.records import Record
from egolog.schema.sync import Changes, Tombstone
from egolog_hub.database import note_erasure
from egolog_hub.records import Row, erase, put_rows, redate, resettle
from egolog_hub.retention import retention_cutoff
from egolog_hub.timelines import Timeline, piece_id, root_id
from egolog_hub.uploads import drop_parts
from egolog_hub.validation import validate

# The id itself and its pieces, as "." comes just before "/".
_OWN_ROWS = "log = ?1 AND id >= ?2 AND id < ?2 || '/'"


def merge(database: sqlite3.Connection, log: str, device: str, changes: Changes) -> int:
    """Inside a transaction. Gives the number of records that were new or revised."""
    validate(changes)
    intake = _Intake(database, log, device)
    for boot in changes.boots:
        intake.take_boot(boot)
    for recording in changes.recordings:
        database.execute(
            "UPDATE timelines SET source = ?1 WHERE number = ?2 AND source IS NOT ?1",
            [recording.source, intake.line(recording.content)],
        )
    for erasure in changes.erasures:
        erase(database, intake.line(erasure.timeline), (erasure.start, erasure.end))
        drop_parts(log)
    intake.take_tombstones(changes.tombstones)
    return intake.take_records(changes.records)


class _Intake:
    def __init__(self, database: sqlite3.Connection, log: str, device: str) -> None:
        self._database, self._log, self._device = database, log, device

    def line(self, timeline: str) -> int:
        """Its number. A timeline stays with the device that first sent it."""
        query = "SELECT number FROM timelines WHERE log = ? AND id = ?"
        if row := self._database.execute(query, [self._log, timeline]).fetchone():
            return int(row[0])
        number = self._database.execute(
            "INSERT INTO timelines (log, id, device, arrived) VALUES (?, ?, ?, ?)",
            [self._log, timeline, self._device, time.time()],
        ).lastrowid
        assert number
        return number

    def take_boot(self, boot: Boot) -> None:
        """An older copy of the log does not undo a newer one."""
        database, line = self._database, self.line(boot.id)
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
            self._database.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", key)
            query = f"DELETE FROM records WHERE {_OWN_ROWS} AND (?3 OR NOT pinned)"
            if self._database.execute(query, [*key, erased]).rowcount and erased:
                note_erasure(self._database)

    def take_records(self, records: Sequence[Record]) -> int:
        database, log = self._database, self._log
        newest = {record.id: record for record in sorted(records, key=lambda r: r.revision)}
        asked = (
            "WHERE log = ? AND id IN (SELECT value FROM json_each(?))",
            [log, json.dumps([*newest])],
        )
        for (name,) in database.execute(f"SELECT id FROM tombstones {asked[0]}", asked[1]):
            del newest[name]
        query = f"SELECT id, received, revision, pinned FROM records {asked[0]}"
        known = {row["id"]: row for row in database.execute(query, asked[1])}
        fresh = [r for r in newest.values() if r.id not in known or r.revision > known[r.id][1]]
        timelines = {name: self._timeline(name) for name in {record.timeline for record in fresh}}
        cutoff, rows, relisting = retention_cutoff(database), [], set()
        for record in fresh:
            timeline, before = timelines[record.timeline], known.get(record.id)
            named, received = record.wearer is not None, record.revision
            if before:
                record = replace(record, revision=max(received, before["revision"] + 1))
            pieces = timeline.settle(record, named=named)
            if timeline.masks and record.kind != "coverage":
                met = (mask for mask in timeline.masks if overlaps(record.span, mask.span))
                relisting |= {(timeline.number, mask) for mask in met}
            if before and before["pinned"]:
                pieces = [replace(piece, id=piece_id(piece)) for piece in pieces]
                query = "UPDATE records SET received = ? WHERE log = ? AND id = ?"
                database.execute(query, [received, log, record.id])
            rows += [
                Row(piece, log, timeline.number, received, named, False)
                for piece in pieces
                if (piece.unix_end or timeline.arrived) >= cutoff
            ]
        query = f"DELETE FROM records WHERE {_OWN_ROWS} AND NOT pinned"
        database.executemany(query, [(log, record.id) for record in fresh])
        put_rows(database, rows)
        for line in {line for line, _ in relisting}:
            resettle(database, line, [mask for own, mask in relisting if own == line])
        return len({root_id(row.record.id) for row in rows})

    def _timeline(self, name: str) -> Timeline:
        return Timeline(self._database, self.line(name))
