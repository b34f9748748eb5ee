"""The rows of the log, for its one writer: revisions, tombstones and masks."""

import json
import secrets
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import asdict, replace

from egolog.log.database import (
    OWNER_ONLY,
    DamagedLogError,
    LogError,
    explained,
    read_secret,
    record_from_row,
)
from egolog.log.masks import Mask, Span, apply_masks, with_erasure
from egolog.log.salvage import connect_or_replace, keep_secret, replace_damaged
from egolog.schema.records import Reason, Record, device_id

_PUT_RECORD = (
    f"REPLACE INTO records ({', '.join(Record.__struct_fields__)})"
    f" VALUES (:{', :'.join(Record.__struct_fields__)})"
)
_READERS_WAIT_MS = 2000
_RESERVE_NAME, _RESERVE_BYTES = "reserve", 8_000_000


class Ledger:
    """What reads or writes rows belongs inside a `transaction`."""

    def __init__(self, path: Path, check: bool = True) -> None:
        self._path = path
        try:
            self.database = connect_or_replace(path, check)
        except LogError:  # even opening it takes some room
            self.release_reserve()
            self.database = connect_or_replace(path, check)
        self._usable = True

    def close(self) -> None:
        self.database.close()

    @property
    def device(self) -> str:
        return device_id(read_secret(self.database))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Raises LogError if nothing could be written. The same work may then be tried again."""
        if not self._usable:
            self.database, self._usable = connect_or_replace(self._path), True
        try:
            with explained(self._path), self.database:
                self.database.execute("BEGIN IMMEDIATE")
                yield
        except DamagedLogError:
            self._replace()
            raise LogError(f"{self._path}: was damaged and has been replaced; try again") from None

    def scrub(self, *, rebuild: bool = True) -> bool:
        """Leave no trace of deleted rows. False while a reader still holds the old pages."""
        if rebuild:
            # Deleted cells are zeroed, but not the copies left behind when cells were moved.
            try:
                with explained(self._path):
                    self.database.execute("VACUUM")
            except DamagedLogError:
                self._replace()
            except LogError:
                pass  # a full disk must not prevent the rest
        with explained(self._path):
            self.database.execute(f"PRAGMA busy_timeout = {_READERS_WAIT_MS if rebuild else 0}")
            return not self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def keep_reserve(self) -> None:
        """Hold some of the disk, so that the log can be opened and erased once it has filled."""
        reserve = self._path.with_name(_RESERVE_NAME)
        if not reserve.exists() and shutil.disk_usage(reserve.parent).free > 4 * _RESERVE_BYTES:
            reserve.touch(OWNER_ONLY)
            reserve.write_bytes(bytes(_RESERVE_BYTES))

    def release_reserve(self) -> None:
        self._path.with_name(_RESERVE_NAME).unlink(missing_ok=True)

    def wipe(self, order: str) -> None:
        """Empty the log, which takes a new identity."""
        for table in ("records", "recordings", "boots", "tombstones", "masks", "receipts"):
            self.database.execute(f"DELETE FROM {table}")
        secret = secrets.token_hex(16)
        self.database.execute("UPDATE log SET secret = ?, wiped = ?", [secret, order])
        keep_secret(self.database, self._path)

    def record(self, record_id: str) -> Record | None:
        row = self.database.execute("SELECT * FROM records WHERE id = ?", [record_id]).fetchone()
        return row and record_from_row(row)

    def is_buried(self, record_id: str) -> bool:
        query = "SELECT 1 FROM tombstones WHERE id = ?"
        return self.database.execute(query, [record_id]).fetchone() is not None

    def records(self, timeline: str, booted_s: float | None = None) -> list[Record]:
        """With `booted_s`, only those that start from that second of a boot on."""
        rows = self.database.execute(
            "SELECT * FROM records WHERE timeline = ?1 AND (?2 ISNULL OR boot_start >= ?2)",
            [timeline, booted_s],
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
        objects = json.dumps(record.objects, ensure_ascii=False)
        self.database.execute(_PUT_RECORD, asdict(record) | {"objects": objects})

    def reconcile(self, timeline: str, records: Iterable[Record], reason: Reason) -> int:
        """Mask `records`, and write only how they differ from what the timeline has.

        Gives the number of events that were lost or changed.
        """
        stored = {record.id: record for record in self.records(timeline)}
        by_identity = {_identity(record): record for record in stored.values()}
        wanted = {_identity(r): r for r in apply_masks(records, self.masks(timeline))}
        for identity, record in wanted.items():
            # A record that is already stored keeps its id even if it is relabelled or shortened.
            before = stored.pop(by_identity.get(identity, record).id, None)
            self.put(replace(record, id=""), before)
        for record in stored.values():
            self.database.execute("DELETE FROM records WHERE id = ?", [record.id])
            self.database.execute(
                "REPLACE INTO tombstones (id, revision, reason) VALUES (?, ?, ?)",
                [record.id, record.revision + 1, reason],
            )
        return sum(r.kind != "coverage" for key, r in by_identity.items() if key not in wanted)

    def erase(self, timeline: str, span: Span) -> int:
        """Cut `span` out of the timeline for good. Gives the number of events that it touched."""
        self.set_masks(timeline, with_erasure(self.masks(timeline), span))
        return self.reconcile(timeline, self.records(timeline), "erased")

    def masks(self, timeline: str) -> list[Mask]:
        rows = self.database.execute(
            "SELECT start, end, kind, label FROM masks WHERE timeline = ? ORDER BY position",
            [timeline],
        )
        return [Mask(*row) for row in rows]

    def set_masks(self, timeline: str, masks: Sequence[Mask]) -> None:
        self.database.execute("DELETE FROM masks WHERE timeline = ?", [timeline])
        self.database.executemany(
            "INSERT INTO masks (timeline, position, start, end, kind, label)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            [(timeline, position, *mask) for position, mask in enumerate(masks)],
        )

    def _replace(self) -> None:
        self.database.close()
        self._usable = False
        self.database, self._usable = replace_damaged(self._path), True


def _identity(record: Record) -> tuple[object, ...]:
    return record.kind, record.label, record.span, record.corrected
