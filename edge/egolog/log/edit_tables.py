"""The tables of edits, which a device's log and a hub's database have in common.

`edited_records` and the `hidden` column of `records` hold the result of `apply_edits`, so that
readers can use indexes. Triggers note each timeline whose rows change, and `refresh_diary` computes
its diary again before the transaction commits. Everything here runs inside a transaction.
"""

import json
import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import asdict, replace

from egolog.log.database import (
    RECORD_COLUMNS,
    Database,
    record_from_row,
    record_to_row,
    replace_statement,
)
from egolog.log.edits import (
    apply_edits,
    erase_from_edits,
    histories,
    in_force,
    root_id,
    without_rivals,
)
from egolog.schema.edits import Claim, Edit
from egolog.schema.records import Record
from egolog.util.intervals import Interval, shifted

_EDIT_COLUMNS = tuple(name for name in Edit.__struct_fields__ if name != "timeline")
_PUT_EDIT = replace_statement("edits", (*_EDIT_COLUMNS, "timeline_id", "synced"))
_PUT_EDITED = replace_statement("edited_records", (*RECORD_COLUMNS, "timeline_id", "last_edit"))
_OF_PARTS = "timeline_id IN (SELECT value FROM json_each(?))"
_decode_claim = msgspec.json.Decoder(Claim).decode


def edit_from_row(row: sqlite3.Row, timeline: str) -> Edit:
    fields = {name: row[name] for name in _EDIT_COLUMNS}
    fields |= {name: row[name] and _decode_claim(row[name]) for name in ("before", "after")}
    fields["exclusive"] = bool(fields["exclusive"])
    return Edit(timeline=timeline, **fields)


class EditedRecording:
    """A snapshot of the rows of one boot, or of all the files of one recording."""

    def __init__(self, database: Database, timeline_id: str | int) -> None:
        self._database = database
        query = "SELECT * FROM timeline_parts WHERE {} = ?"
        parts = database.execute(query.format("timeline_id"), [timeline_id]).fetchall()
        if parts and (sequence := parts[0]["sequence"]) is not None:
            parts = database.execute(query.format("sequence"), [sequence]).fetchall()
        self.names = {str(part["timeline_id"]): part["name"] for part in parts}
        self.offsets = {part["name"]: part["offset_s"] for part in parts}
        self._ids = {part["name"]: part["timeline_id"] for part in parts}
        self._parts = json.dumps([*self._ids.values()])

    def _rows(self, table: str, more: str = "") -> list[sqlite3.Row]:
        query = f"SELECT * FROM {table} WHERE {_OF_PARTS} {more}"
        return self._database.execute(query, [self._parts]).fetchall()

    @cached_property
    def found(self) -> list[Record]:
        return list(map(record_from_row, self._rows("records")))

    @cached_property
    def _edit_rows(self) -> list[sqlite3.Row]:
        # What is said on a hub comes last, so it outlasts whatever a device sends later.
        return self._rows("edits", "ORDER BY synced DESC, position, id")

    @cached_property
    def edits(self) -> list[Edit]:
        return [edit_from_row(row, self.names[str(row["timeline_id"])]) for row in self._edit_rows]

    @cached_property
    def _synced(self) -> set[str]:
        return {root_id(row["id"]) for row in self._edit_rows if row["synced"]}

    def put(self, edit: Edit, *, synced: bool | None = None) -> None:
        """Store an edit. Unless `synced` is given, it keeps the origin that it has."""
        row = asdict(edit) | {"timeline_id": self._ids[edit.timeline]}
        row["synced"] = root_id(edit.id) in self._synced if synced is None else synced
        for name in ("before", "after"):
            row[name] = row[name] and msgspec.json.encode(row[name]).decode()
        self._database.execute(_PUT_EDIT, row)

    def delete(self, edits: Iterable[Edit]) -> None:
        self._database.executemany(
            "DELETE FROM edits WHERE timeline_id = ? AND id = ?",
            [(self._ids[edit.timeline], edit.id) for edit in edits],
        )

    def erased_span(self, timeline: str, span: Interval) -> Interval:
        """Return an erasure in seconds of the whole recording. It stops where its file does."""
        offset = self.offsets[timeline]
        start, end = shifted(span, offset)
        if len(self.offsets) == 1:
            return start, end
        following = bisect_right(self._starts, offset)
        return max(start, offset), min([end, *self._starts[following : following + 1]])

    @cached_property
    def _starts(self) -> list[float]:
        return sorted(self.offsets.values())

    def erase(self, timeline: str, span: Interval) -> None:
        """Destroy what the edits say of these seconds of one timeline."""
        if not self.edits:
            return
        start, end = self.erased_span(timeline, span)
        kept = erase_from_edits(self.edits, (start, end), self.found, self.offsets)
        self.delete(set(self.edits).difference(kept))
        for edit in set(kept).difference(self.edits):
            self.put(edit)

    def refresh(self) -> None:
        """Make `edited_records` and the hidden marks agree with the records and the edits."""
        stored = {row["id"]: row for row in self._rows("edited_records")}
        hidden = {row["id"]: row["timeline_id"] for row in self._rows("records", "AND hidden")}
        if not (self.edits or stored or hidden):
            return
        covered = {record.id: record for record in self.found}
        by_event, changes, wanted = histories(self.edits), _count_changes(self.edits), {}
        edits = without_rivals(self.edits, self._synced)
        for record in apply_edits(self.found, edits, self.offsets):
            history = by_event.get(record.id, [])
            previous = None if record.id in hidden else covered.get(record.id)
            if row := stored.get(record.id):
                previous = record_from_row(row)
            record = replace(record, revision=_revision(record, previous, history, changes))
            if record == covered.get(record.id) and not in_force(history):
                del covered[record.id]
            else:
                last_edit = next((edit.id for edit in reversed(in_force(history))), None)
                wanted[record.id] = record, last_edit
        self._store_edited(stored, wanted)
        marks = [(0, timeline, name) for name, timeline in hidden.items() if name not in covered]
        marks += [(1, self._ids[r.timeline], r.id) for r in covered.values() if r.id not in hidden]
        self._database.executemany(
            "UPDATE records SET hidden = ? WHERE timeline_id = ? AND id = ?", marks
        )

    def _store_edited(
        self, stored: dict[str, sqlite3.Row], wanted: dict[str, tuple[Record, str | None]]
    ) -> None:
        for name, row in stored.items():
            if wanted.get(name) == (record_from_row(row), row["last_edit"]):
                del wanted[name]
            else:
                query = "DELETE FROM edited_records WHERE timeline_id = ? AND id = ?"
                self._database.execute(query, [row["timeline_id"], name])
        for record, last_edit in wanted.values():
            more = {"timeline_id": self._ids[record.timeline], "last_edit": last_edit}
            self._database.execute(_PUT_EDITED, record_to_row(record) | more)


def _count_changes(edits: Iterable[Edit]) -> int:
    # A correction of release 0.1.0 has no time, and is counted in its record's revision already.
    return sum((edit.time is not None) + edit.is_undone for edit in edits)


def _revision(record: Record, previous: Record | None, own: Sequence[Edit], changes: int) -> int:
    """Return a revision that rises whenever a row of the diary changes, even back again.

    A row that was not shown just now may have been before. It gets a revision above any that the
    `changes` to its whole recording can have given it.
    """
    if previous is None:
        return record.revision + changes
    changed = replace(record, revision=previous.revision) != previous
    return max(record.revision + _count_changes(own), previous.revision + changed)


def erase_edits(database: Database, timeline_id: str | int, span: Interval) -> None:
    """Destroy what edits say of these seconds of one timeline."""
    if database.has_row("SELECT 1 FROM edits"):  # a time-lapse has thousands of parts to load
        recording = EditedRecording(database, timeline_id)
        if timeline := recording.names.get(str(timeline_id)):
            recording.erase(timeline, span)


def track_changes(database: Database) -> None:
    """Have a writer's connection note each timeline in which records or edits change."""
    database.create_function("note_change", 1, database.changed_timelines.add)
    for table in ("records", "edits"):
        for change, row in (("INSERT", "new"), ("DELETE", "old")):  # rows change only by REPLACE
            database.execute(
                f"CREATE TEMP TRIGGER {table}_{row} AFTER {change} ON {table}"
                f" BEGIN SELECT note_change(CAST({row}.timeline_id AS TEXT)); END"
            )


def refresh_diary(database: Database) -> None:
    """Compute the diary again for each timeline that has changed."""
    changed = database.changed_timelines
    if database.has_row("SELECT 1 FROM edits UNION ALL SELECT 1 FROM edited_records") or (
        database.has_row("SELECT 1 FROM records WHERE hidden")
    ):
        while changed:
            recording = EditedRecording(database, changed.pop())
            recording.refresh()
            changed.difference_update(recording.names)
    changed.clear()


def refresh_whole_diary(database: Database) -> None:
    """Compute the diary again wherever there are edits, after rows were written untracked."""
    database.changed_timelines.update(database.column("SELECT DISTINCT timeline_id FROM edits"))
    refresh_diary(database)
