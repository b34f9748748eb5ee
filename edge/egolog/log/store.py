"""Writing to the log. Each public method is one transaction."""

import json
import math
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from msgspec.structs import asdict, replace

from egolog.log.database import connect_writer, record_from_row, source_name
from egolog.log.masks import Mask, apply_masks, correction_masks, with_erasure
from egolog.schema.errors import EgologError
from egolog.schema.events import Coverage, Event
from egolog.schema.records import Record

Reason = Literal["replaced", "erased"]

_THIS_CHANGE = "(SELECT change FROM log)"
_PUT_RECORD = (
    f"REPLACE INTO records (change, {', '.join(Record.__struct_fields__)})"
    f" VALUES ({_THIS_CHANGE}, :{', :'.join(Record.__struct_fields__)})"
)
_PUT_RECORDING = f"""
    INSERT INTO recordings VALUES (:content, {_THIS_CHANGE}, :source, :wearer, :clock, :start)
    ON CONFLICT DO UPDATE SET
        change = excluded.change, source = :source, wearer = coalesce(:wearer, wearer),
        clock = coalesce(:clock, clock), start = coalesce(:start, start)
"""


class EventLog:
    """The log in the home folder, held by its one writer."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._device: str = database.execute("SELECT device FROM log").fetchone()[0]

    @classmethod
    @contextmanager
    def open_for_writing(cls, wait_s: float = 5.0) -> Iterator[Self]:
        """Take the log, waiting up to `wait_s` for another writer to let go of it."""
        with connect_writer(wait_s) as database:
            yield cls(database)

    def replace_recording(
        self,
        *,
        source: Path,
        content: str,
        model: str,
        events: Iterable[Event],
        coverage: Iterable[Coverage],
        start: datetime | None = None,
        clock: str | None = None,
        wearer: str | None = None,
    ) -> None:
        """Make these the records of the file whose digest is `content`.

        `start` is the wall time of its first frame, and `clock` says where that came from.
        A start or a wearer that is left out stays as an earlier run gave it.
        """
        if (start is None) != (clock is None) or (start and start.utcoffset() is None):
            raise ValueError("a start needs a UTC offset and the name of its clock")
        items: list[Event | Coverage] = [*events, *coverage]
        found = [_found_record(item, content, model) for item in items]
        recording = {
            "content": content,
            "source": source_name(source),
            "wearer": wearer,
            "clock": clock,
            "start": start.isoformat() if start else None,
        }
        with self._transaction():
            self._database.execute(_PUT_RECORDING, recording)
            corrected = [record for record in self._records(content) if record.corrected]
            self._store(content, found + corrected, "replaced")

    def erase_span(self, content: str, start: float = 0.0, end: float = math.inf) -> None:
        """Remove a file's events and coverage between these seconds, now and on every rerun."""
        if not start <= end:
            raise EgologError(f"cannot erase from {start} s to {end} s: the end comes first")
        with self._transaction():
            self._recording(content)
            self._set_masks(content, with_erasure(self._masks(content), (start, end)))
            self._store(content, self._records(content), "erased")
        # Until it is emptied, the write-ahead log holds the old pages.
        self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def correct_event(self, event_id: str, label: str | None) -> None:
        """Give an event its true label, or with None strike it out, now and on every rerun."""
        if label is not None and not label.strip():
            raise EgologError(f"event {event_id}: the new label is empty")
        with self._transaction():
            row = self._database.execute(
                "SELECT * FROM records WHERE id = ? AND kind != 'coverage'", (event_id,)
            ).fetchone()
            if row is None:
                raise EgologError(f"no event has the id {event_id}; see `egolog events`")
            event, content = record_from_row(row), row["content"]
            others = [record for record in self._records(content) if record.id != event_id]
            self._set_masks(content, self._masks(content) + correction_masks(event, label, others))
            if label is not None:
                others.append(replace(event, label=label, confidence=1.0, corrected=True))
            self._store(content, others, "erased")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            self._database.execute("UPDATE log SET change = change + 1")
            yield

    def _store(self, content: str, records: Iterable[Record], reason: Reason) -> None:
        """Mask `records`, and write only how they differ from what the recording has."""
        recording = self._recording(content)
        stored = {record.id: record for record in self._records(content)}
        by_identity = {_identity(record): record for record in stored.values()}
        wanted = {_identity(r): r for r in apply_masks(records, self._masks(content))}
        for identity, record in wanted.items():
            # A record that is already stored keeps its id even if it is relabelled or shortened.
            known = by_identity.get(identity, record)
            before = stored.pop(known.id, None)
            self._put(self._stamp(record, recording), before)
        for record in stored.values():
            self._database.execute("DELETE FROM records WHERE id = ?", (record.id,))
            self._database.execute(
                f"INSERT INTO tombstones VALUES (?, ?, {_THIS_CHANGE}, ?)",
                (record.id, record.revision + 1, reason),
            )

    def _put(self, record: Record, before: Record | None) -> None:
        if before is None:
            record = replace(record, id=uuid.uuid4().hex, revision=1)
        elif replace(record, id=before.id, revision=before.revision) == before:
            return
        else:
            record = replace(record, id=before.id, revision=before.revision + 1)
        objects = json.dumps(record.objects, ensure_ascii=False)
        self._database.execute(_PUT_RECORD, asdict(record) | {"objects": objects})

    def _stamp(self, record: Record, recording: sqlite3.Row) -> Record:
        """Add who and, if it is known, when."""
        record = replace(record, device=self._device, wearer=recording["wearer"])
        if recording["start"] is None:
            return record
        first_frame = datetime.fromisoformat(recording["start"])
        offset = first_frame.utcoffset()
        assert offset is not None
        start, end = (first_frame.timestamp() + seconds for seconds in record.span)
        return replace(
            record,
            clock=recording["clock"],
            unix_start=start,
            unix_end=end,
            utc_offset=round(offset.total_seconds()),
        )

    def _recording(self, content: str) -> sqlite3.Row:
        row: sqlite3.Row | None = self._database.execute(
            "SELECT * FROM recordings WHERE content = ?", (content,)
        ).fetchone()
        if row is None:
            raise EgologError(f"the log has no recording with the digest {content}")
        return row

    def _records(self, content: str) -> list[Record]:
        rows = self._database.execute("SELECT * FROM records WHERE content = ?", (content,))
        return [record_from_row(row) for row in rows]

    def _masks(self, content: str) -> list[Mask]:
        rows = self._database.execute(
            "SELECT start, end, kind, label FROM masks WHERE content = ? ORDER BY position",
            (content,),
        )
        return [Mask(*row) for row in rows]

    def _set_masks(self, content: str, masks: Sequence[Mask]) -> None:
        self._database.execute("DELETE FROM masks WHERE content = ?", (content,))
        self._database.executemany(
            "INSERT INTO masks VALUES (?, ?, ?, ?, ?, ?)",
            [(content, position, *mask) for position, mask in enumerate(masks)],
        )
        self._database.execute(
            f"UPDATE recordings SET change = {_THIS_CHANGE} WHERE content = ?", (content,)
        )


def _identity(record: Record) -> tuple[object, ...]:
    return record.kind, record.label, record.span, record.corrected


def _found_record(item: Event | Coverage, content: str, model: str) -> Record:
    """Rounded, so that noise in the last digits does not make it another record."""
    if isinstance(item, Coverage):
        record = Record(kind="coverage", label=item.state, model=model)
    else:
        confidence = round(float(item.confidence), 3)
        record = Record(
            kind=item.kind,
            label=item.label,
            confidence=confidence,
            objects=item.objects,
            model=model,
        )
    start, end = (round(float(seconds), 3) for seconds in (item.start, item.end))
    return replace(record, content=content, source_start=start, source_end=end)
