"""The log's one writer: transactions, revisions and tombstones."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from egolog.log.cutting import apply_erasures
from egolog.log.database import (
    RECORD_COLUMNS,
    DamagedLogError,
    Database,
    LogError,
    empty_wal,
    record_from_row,
    record_to_row,
    replace_statement,
    transaction,
)
from egolog.log.edit_tables import refresh_diary, track_changes
from egolog.log.log_file import LOG_FORMAT, read_secret
from egolog.log.queries import ClassKey, erasures_of
from egolog.log.reserve import Reserve
from egolog.log.salvage import connect_or_replace, replace_damaged
from egolog.schema.records import Reason, Record, device_id

_PUT_RECORD = replace_statement("records", RECORD_COLUMNS)
_READERS_WAIT_MS = 2000


class LogWriter:
    """Methods that read or write rows must be called inside a `transaction`."""

    def __init__(self, path: Path, check: bool = True) -> None:
        self._path, self._reserve, self._rebuild_due = path, Reserve(path), False
        if self._reserve.is_needed():  # opening takes some room, and a migration or a repair more
            self._reserve.release()
        try:
            self._open(check)
        except BaseException:
            self._reserve.keep(closing=True)
            raise
        self.keep_reserve()

    def _open(self, check: bool) -> None:
        try:
            self._use(connect_or_replace(self._path, check))
        except LogError:  # a user's quota does not show in the free space
            self._reserve.release()
            self._use(connect_or_replace(self._path, check))

    def _use(self, database: Database) -> None:
        track_changes(database)
        self.database, self._usable = database, True

    @property
    def path(self) -> Path:
        return self._path

    def close(self) -> None:
        self.database.close()
        self._reserve.keep(closing=True)

    @property
    def device(self) -> str:
        return device_id(read_secret(self.database))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Raise LogError if nothing could be written. The same work may then be tried again."""
        if not self._usable:
            self._use(connect_or_replace(self._path))
        try:
            with LOG_FORMAT.explained(self._path), transaction(self.database):
                yield
                refresh_diary(self.database)
        except DamagedLogError:
            self._replace_damaged()
            raise LogError(f"{self._path}: was damaged and has been replaced; try again") from None

    def scrub(self, *, rebuild: bool = True) -> bool:
        """Remove all traces of deleted rows, and take the reserve back.

        Return False while a reader holds the old pages, or if even the reserve gave too little
        room. A later call without `rebuild` finishes the work once that has changed.
        """
        self.release_reserve()
        try:
            if rebuild or (self._rebuild_due and not self._reserve.is_needed()):
                self._rebuild_due = not self._rebuild()
            return self._empty_wal(_READERS_WAIT_MS if rebuild else 0) and not self._rebuild_due
        finally:
            self.keep_reserve()

    def _rebuild(self) -> bool:
        """Write the file anew, and return False if there was no room for that.

        Deleted cells are zeroed, but not the copies left behind when cells were moved.
        """
        try:
            with LOG_FORMAT.explained(self._path):
                self.database.execute("VACUUM")
        except DamagedLogError:
            self._replace_damaged()
        except LogError:
            return False
        return True

    def _empty_wal(self, wait_ms: int) -> bool:
        with LOG_FORMAT.explained(self._path):
            self.database.execute(f"PRAGMA busy_timeout = {wait_ms}")
            return empty_wal(self.database)

    def keep_reserve(self) -> None:
        """Hold some of the disk, so that the log can be opened and erased once it has filled."""
        self._reserve.keep()

    def release_reserve(self) -> None:
        """Free the reserve for an erasure, until `scrub`, `keep_reserve` or `close` is called."""
        self._reserve.release()
        with suppress(LogError):  # earlier changes need not take up room beside the next
            self._empty_wal(0)

    def record(self, record_id: str) -> Record | None:
        row = self.database.execute("SELECT * FROM records WHERE id = ?", [record_id]).fetchone()
        return row and record_from_row(row)

    def has_tombstone(self, record_id: str) -> bool:
        return self.database.has_row("SELECT 1 FROM tombstones WHERE id = ?", [record_id])

    def records(self, timeline: str, from_boot_s: float | None = None) -> list[Record]:
        """Return what was found on a timeline, or on a boot from the second `from_boot_s` on."""
        rows = self.database.execute(
            "SELECT * FROM records WHERE timeline_id = ?1 AND (?2 ISNULL OR boot_start >= ?2)",
            [timeline, from_boot_s],
        )
        return [record_from_row(row) for row in rows]

    def put(self, record: Record, before: Record | None) -> None:
        """Store `record` as the next revision of `before`, if it differs, or else as a new one."""
        if before is None:
            record = replace(record, id=record.id or uuid.uuid4().hex, revision=1)
        elif replace(record, id=before.id, revision=before.revision) == before:
            return
        else:
            record = replace(record, id=before.id, revision=before.revision + 1)
        self.database.execute(_PUT_RECORD, record_to_row(record))
        if record.kind != "coverage" and not record.corrected:
            self.database.execute(
                "INSERT OR IGNORE INTO model_classes (model, kind, label, declared)"
                " VALUES (?, ?, ?, 0)",
                [record.model, record.kind, record.label],
            )

    def declare_classes(self, model: str, classes: Iterable[ClassKey]) -> None:
        """Store the list of all that a model looks for."""
        self.database.executemany(
            "INSERT INTO model_classes (model, kind, label, declared) VALUES (?, ?, ?, 1)"
            " ON CONFLICT DO UPDATE SET declared = 1 WHERE NOT declared",
            [(model, *key) for key in classes],
        )

    def reconcile(self, timeline: str, records: Iterable[Record], reason: Reason) -> None:
        """Make these the timeline's records, less its erasures, by writing only the differences."""
        stored = {record.id: record for record in self.records(timeline)}
        by_identity = {_identity(record): record for record in stored.values()}
        kept = apply_erasures(records, erasures_of(self.database, timeline))
        for identity, record in {_identity(record): record for record in kept}.items():
            # A record that is already stored keeps its id even if it is shortened.
            before = stored.pop(by_identity.get(identity, record).id, None)
            self.put(replace(record, id=""), before)
        for record in stored.values():
            self.database.execute("DELETE FROM records WHERE id = ?", [record.id])
            self.database.execute(
                "REPLACE INTO tombstones (id, revision, reason) VALUES (?, ?, ?)",
                [record.id, record.revision + 1, reason],
            )

    def _replace_damaged(self) -> None:
        self.database.close()
        self._usable = False
        self._use(replace_damaged(self._path))


def _identity(record: Record) -> tuple[object, ...]:
    return record.kind, record.label, record.span, record.corrected
