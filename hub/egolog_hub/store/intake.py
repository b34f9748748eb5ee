"""Merging a log's changes into the hub, from a sync or an import. A repeat changes nothing."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from egolog.log.database import Database
from egolog.log.edit_tables import EditedRecording, erase_edits
from egolog.log.edits import TimeAxis, root_id
from egolog.log.queries import erasures_of
from egolog.log.sources import WHOLE_FILE
from egolog.schema.boots import Boot
from egolog.schema.edits import Edit
from egolog.schema.records import FOREVER, Record
from egolog.schema.sync import Changes, Erasure, ModelClass, Recording, Tombstone
from egolog.schema.validation import storable
from egolog.util.intervals import merged, overlaps, shifted
from egolog_hub.store.database import note_erasure
from egolog_hub.store.events import (
    StoredRecord,
    erase,
    erase_other_copies,
    forget_if_empty,
    other_copies,
    put_records,
    redate,
    replace_earlier_copies,
    update_records,
)
from egolog_hub.store.retention import retention_cutoff
from egolog_hub.store.timelines import StoredTimeline
from egolog_hub.store.uploads import drop_parts, erase_named_upload

# This deletes a record and its pieces, as "." comes just before "/".
_DELETE_RECORD = "DELETE FROM records WHERE log = ?1 AND id >= ?2 AND id < ?2 || '/'"


def merge(
    database: Database, log: str, device: str, changes: Changes, trusted: bool = False
) -> int:
    """Store a batch, inside a transaction. Return the number of records that were new or revised.

    Unless it is `trusted`, a log cannot put records into the diary of another device's wearer.
    """
    changes, left_out = storable(changes)
    if left_out:
        query = "UPDATE devices SET rejected = rejected + ? WHERE name = ?"
        database.execute(query, [left_out, device])
    intake = _Intake(database, log, device)
    for boot in changes.boots:
        intake.take_boot(boot)
    for recording in changes.recordings:
        intake.take_recording(recording)
    erased = [*map(intake.take_erasure, changes.erasures)]
    erased += (erase_named_upload(database, log, name) for name in changes.erased_videos)
    erased += map(intake.take_tombstone, changes.tombstones)
    stored = intake.take_records(changes.records, trusted)
    intake.take_classes(changes.classes, stored)
    intake.take_edits(changes.edits)
    erased.append(intake.settle_files(changes, stored))
    if any(erased):
        note_erasure(database, log)
    return len({root_id(record.id) for record in stored})


def store_receipt(database: Database, receipt: int) -> None:
    database.execute("INSERT OR IGNORE INTO receipts (id) VALUES (?)", [receipt])


def first_known_receipt(database: Database, receipts: Iterable[int]) -> int | None:
    query = "SELECT 1 FROM receipts WHERE id = ?"
    return next((receipt for receipt in receipts if database.has_row(query, [receipt])), None)


class _Intake:
    def __init__(self, database: Database, log: str, device: str) -> None:
        self._database, self._log, self._device = database, log, device
        self._cutoff = retention_cutoff(database)
        self._has_ordered = False

    def _timeline_id(self, timeline: str, board: str = "") -> int:
        """Return the timeline's row id, creating the row if needed.

        A new timeline belongs to the `board` that ran it, or else to the device that sent it.
        """
        query = "SELECT number FROM timelines WHERE log = ? AND id = ?"
        if row := self._database.execute(query, [self._log, timeline]).fetchone():
            return int(row["number"])
        owner = self._database.value(
            """SELECT name FROM logs JOIN devices ON name = device
            WHERE id = ? AND board = ? AND board != '' ORDER BY name = ? DESC""",
            [self._log, board, self._device],
        )
        number = self._database.execute(
            "INSERT INTO timelines (log, id, device, arrived) VALUES (?, ?, ?, ?)",
            [self._log, timeline, owner or self._device, time.time()],
        ).lastrowid
        assert number
        return number

    def _timeline(self, name: str) -> StoredTimeline:
        return StoredTimeline(self._database, self._timeline_id(name))

    def _is_another_boards(self, timeline_id: int) -> bool:
        boards = self._database.column(
            """SELECT DISTINCT board FROM devices WHERE board != ''
            AND name IN (?, (SELECT device FROM timelines WHERE number = ?))""",
            [self._device, timeline_id],
        )
        return len(boards) > 1

    def take_boot(self, boot: Boot) -> None:
        """Store a boot, unless it comes from an older copy of the log than the stored one."""
        database, number = self._database, self._timeline_id(boot.id, boot.board)
        database.execute(
            "UPDATE timelines SET seen = ?1 WHERE number = ?2 AND seen < ?1", [boot.seen, number]
        )
        if database.execute(
            "UPDATE timelines SET anchors = ?1, revision = ?2 WHERE number = ?3 AND revision < ?2",
            [msgspec.json.encode(boot.anchors).decode(), boot.revision, number],
        ).rowcount:
            redate(database, number)

    def take_recording(self, recording: Recording) -> None:
        database, number = self._database, self._timeline_id(recording.content)
        query = "SELECT source FROM timelines WHERE number = ?"
        is_new = not database.value(query, [number])  # or blank, as a wipe leaves it
        self._set_source(recording, "source IS NOT ''")  # a blank one waits for `settle_files`
        if is_new:  # what the device erased before it was wiped or reset stays erased
            for earlier in other_copies(database, number):
                for span in erasures_of(database, earlier):
                    erase(database, number, span, ordered=True)
        sequence = recording.sequence and self._timeline_id(recording.sequence)
        query = "SELECT sequence, offset_s FROM timelines WHERE number = ?"
        before = database.execute(query, [number]).fetchone()
        if (before["sequence"], before["offset_s"]) != (sequence, recording.offset):
            query = "UPDATE timelines SET sequence = ?, offset_s = ? WHERE number = ?"
            database.execute(query, [sequence, recording.offset, number])
            database.changed_timelines.update({str(number), str(before["sequence"] or number)})

    def _set_source(self, recording: Recording, condition: str) -> None:
        self._database.execute(
            f"""UPDATE timelines SET source = ?1, digest = ?2 WHERE log = ?3 AND id = ?4
            AND (source IS NOT ?1 OR digest IS NOT ?2) AND {condition}""",
            [recording.source, recording.digest, self._log, recording.content],
        )

    def settle_files(self, changes: Changes, stored: Sequence[Record]) -> bool:
        """Keep the paths of the batch's files only if they have records, and each file only once.

        Tell whether anything was erased.
        """
        kept = {record.content for record in stored if record.content}
        for recording in changes.recordings:
            if recording.content in kept:
                self._set_source(recording, "TRUE")
        dropped = {record.content for record in changes.records if record.content} - kept
        erased = [forget_if_empty(self._database, self._timeline_id(name)) for name in dropped]
        erased += (replace_earlier_copies(self._database, self._timeline_id(name)) for name in kept)
        return any(erased) or self._has_ordered

    def take_erasure(self, erasure: Erasure) -> bool:
        """Carry out an erasure, and tell whether it was new."""
        number = self._timeline_id(erasure.timeline)
        # Clearing a cloned card must not take the history of the device that it was copied from.
        if erasure.start == -FOREVER and self._is_another_boards(number):
            return False
        drop_parts(self._log)
        span = erasure.start, erasure.end
        keeps_takes, asked_by = erasure.keeps_takes, erasure.wearer or ""
        if not erase(self._database, number, span, keeps_takes=keeps_takes, asked_by=asked_by):
            return False
        # A file that was run again, and erased before a sync, has not replaced its earlier copy.
        erase_other_copies(self._database, number)
        return True

    def take_tombstone(self, tombstone: Tombstone) -> bool:
        """Delete a record for good, and tell whether that was an erasure. Its edits stay."""
        database, key = self._database, (self._log, tombstone.id)
        numbers = database.column("SELECT timeline_id FROM records WHERE log = ? AND id = ?", key)
        if any(self._is_another_boards(int(number)) for number in numbers):
            return False
        database.execute("INSERT OR IGNORE INTO tombstones (log, id) VALUES (?, ?)", key)
        return bool(database.execute(_DELETE_RECORD, key).rowcount) and tombstone.reason == "erased"

    def take_records(self, records: Sequence[Record], trusted: bool) -> list[Record]:
        """Store the records that are new or revised, and return the pieces that were kept."""
        database, log = self._database, self._log
        newest = {record.id: record for record in sorted(records, key=lambda r: r.revision)}
        among = "WHERE log = ? AND id IN (SELECT value FROM json_each(?))"
        values = [log, json.dumps([*newest])]
        for name in database.column(f"SELECT id FROM tombstones {among}", values):
            del newest[name]
        query = f"SELECT id, received, revision FROM records {among}"
        known = {row["id"]: row for row in database.execute(query, values)}
        fresh = [
            r for r in newest.values() if r.id not in known or r.revision > known[r.id]["received"]
        ]
        timelines = {name: self._timeline(name) for name in {record.timeline for record in fresh}}
        rows, erasures_met = [], defaultdict(set)
        query = "SELECT wearer FROM assignments WHERE device != ? AND wearer NOTNULL"
        is_any_named = any(record.wearer for record in fresh)
        others = set(database.column(query, [self._device]) if is_any_named and not trusted else ())
        for record in fresh:
            timeline, before = timelines[record.timeline], known.get(record.id)
            named, received = record.wearer is not None, record.revision
            is_claim = record.wearer in others and not timeline.has_had(record.wearer)
            claimed = record.wearer if is_claim else None
            if before:
                record = replace(record, revision=max(received, before["revision"] + 1))
            for span in timeline.erasures:
                if record.kind != "coverage" and overlaps(record.span, span):
                    erasures_met[timeline.number].add(span)
            rows += [
                StoredRecord(
                    replace(piece, wearer=None) if claimed else piece,
                    log,
                    timeline.number,
                    received,
                    named,
                    claimed,
                )
                for piece in self._kept_pieces(timeline, record, named)
            ]
        database.executemany(_DELETE_RECORD, [(log, record.id) for record in fresh])
        put_records(database, rows)
        for number, spans in erasures_met.items():
            update_records(database, number, [*spans])
        for timeline in timelines.values():  # the device is to erase what was not kept
            gone = merged(timeline.withdrawn_spans)
            if gone and timeline.is_file and all(r.timeline_id != timeline.number for r in rows):
                gone = [WHOLE_FILE]
            for span in gone:
                self._has_ordered |= erase(database, timeline.number, span, ordered=True)
        return [row.record for row in rows]

    def _kept_pieces(self, timeline: StoredTimeline, record: Record, named: bool) -> list[Record]:
        pieces = timeline.kept_pieces(record, named=named)
        return [piece for piece in pieces if (piece.unix_end or timeline.arrived) >= self._cutoff]

    def take_classes(self, declared: Iterable[ModelClass], stored: Sequence[Record]) -> None:
        """Store what the models of the `stored` records have found, and all that they look for."""
        models = {record.model for record in stored}
        found = {
            (r.model, r.kind, r.label) for r in stored if r.kind != "coverage" and not r.corrected
        }
        self._database.executemany(
            """INSERT INTO model_classes (model, kind, label, log, declared) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET declared = 1 WHERE excluded.declared AND NOT declared""",
            [(*key, self._log, False) for key in found]
            + [(c.model, c.kind, c.label, self._log, True) for c in declared if c.model in models],
        )

    def take_edits(self, edits: Iterable[Edit]) -> None:
        """Store a device's edits. One that has been undone here stays undone."""
        by_timeline = defaultdict(list)
        for edit in edits:
            by_timeline[edit.timeline].append(edit)
        for name, own in by_timeline.items():
            timeline = self._timeline(name)
            recording = EditedRecording(self._database, timeline.number)
            stored = {edit.id: edit for edit in recording.edits}
            axis = TimeAxis(recording.found, recording.offsets) if recording.found else None
            for edit in own:
                if (before := stored.get(edit.id)) and before.is_undone:
                    edit = replace(edit, undone_by=before.undone_by, undone_at=before.undone_at)
                if edit != before and self._may_keep(timeline, edit, recording, axis):
                    recording.put(edit, synced=True)
            # An older copy of the log may still hold what has been erased since.
            for number in recording.names:
                for span in erasures_of(self._database, number):
                    erase_edits(self._database, number, span)

    def _may_keep(
        self, timeline: StoredTimeline, edit: Edit, whole: EditedRecording, axis: TimeAxis | None
    ) -> bool:
        """Tell whether a record at the edit's time would be kept, despite withdrawals and age."""
        claim = edit.after or edit.before
        assert claim
        if timeline.is_file:  # its records are never held back, so they have arrived by now
            span = shifted(claim.span, whole.offsets[edit.timeline])
            return axis is not None and (axis.place(span).unix_end or FOREVER) >= self._cutoff
        blank = Record(kind="coverage", label="", model="", boot_id=edit.timeline)
        return bool(self._kept_pieces(timeline, blank.moved(*claim.span), named=False))
