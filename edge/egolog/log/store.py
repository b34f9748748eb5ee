"""Writing the events of recordings to the log. Each public method is one transaction."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from egolog.log.database import hold_log, source_name
from egolog.log.erasure import remove_traces
from egolog.log.ledger import Ledger
from egolog.log.masks import correction_masks
from egolog.schema.errors import EgologError
from egolog.schema.events import Coverage, Event
from egolog.schema.records import FOREVER, Record, found_record

_PUT_RECORDING = """
    INSERT INTO recordings (content, source, wearer, clock, start)
    VALUES (:content, :source, :wearer, :clock, :start)
    ON CONFLICT DO UPDATE SET
        source = :source, wearer = coalesce(:wearer, wearer),
        clock = coalesce(:clock, clock), start = coalesce(:start, start), sent = excluded.sent
"""


class EventLog:
    """The log in the home folder, held by its one writer."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger

    @classmethod
    @contextmanager
    def open_for_writing(cls, wait_s: float = 5.0, check: bool = True) -> Iterator[Self]:
        """Take the log, waiting up to `wait_s` for another writer to let go of it.

        With `check`, the whole file is first searched for damage.
        """
        with hold_log(wait_s) as path, closing(Ledger(path, check)) as ledger:
            yield cls(ledger)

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
    ) -> int:
        """Make these the records of the file whose digest is `content`, and count its events.

        `start` is the wall time of its first frame, and `clock` says where that came from.
        A start or a wearer that is left out stays as an earlier run gave it.
        """
        if (start is None) != (clock is None) or (start and start.utcoffset() is None):
            raise ValueError("a start needs a UTC offset and the name of its clock")
        items: list[Event | Coverage] = [*events, *coverage]
        found = [found_record(item, model, content=content) for item in items]
        given = {
            "content": content,
            "source": source_name(source),
            "wearer": wearer,
            "clock": clock,
            "start": start.isoformat() if start else None,
        }
        with self.ledger.transaction():
            self.ledger.database.execute(_PUT_RECORDING, given)
            recording, device = self._recording(content), self.ledger.device
            found += [record for record in self.ledger.records(content) if record.corrected]
            self.ledger.reconcile(
                content, [_stamp(r, recording, device) for r in found], "replaced"
            )
            return sum(record.kind != "coverage" for record in self.ledger.records(content))

    def erase_span(self, content: str, start: float = 0.0, end: float = FOREVER) -> None:
        """Remove a file's events and coverage between these seconds, now and on every rerun."""
        if not start <= end:
            raise EgologError(f"cannot erase from {start} s to {end} s: the end comes first")
        with self.ledger.transaction():
            self._recording(content)
            self.ledger.erase(content, (start, min(end, FOREVER)))
        remove_traces(self.ledger, None)

    def correct_event(self, event_id: str, label: str | None) -> None:
        """Give an event its true label, or with None strike it out, now and on every rerun."""
        if label is not None and not label.strip():
            raise EgologError(f"event {event_id}: the new label is empty")
        ledger = self.ledger
        with ledger.transaction():
            event = ledger.record(event_id)
            if event is None or event.kind == "coverage":
                raise EgologError(f"no event has the id {event_id}; see `egolog events`")
            timeline = event.timeline
            others = [record for record in ledger.records(timeline) if record.id != event_id]
            masks = ledger.masks(timeline) + correction_masks(event, label, others)
            ledger.set_masks(timeline, masks)
            if label is not None:
                others.append(replace(event, label=label, confidence=1.0, corrected=True))
            ledger.reconcile(timeline, others, "erased")

    def _recording(self, content: str) -> sqlite3.Row:
        row: sqlite3.Row | None = self.ledger.database.execute(
            "SELECT * FROM recordings WHERE content = ?", (content,)
        ).fetchone()
        if row is None:
            raise EgologError(f"the log has no recording with the digest {content}")
        return row


def _stamp(record: Record, recording: sqlite3.Row, device: str) -> Record:
    """Add who and, if it is known, when."""
    record = replace(record, device=device, wearer=recording["wearer"])
    if recording["start"] is None:
        return record
    first_frame = datetime.fromisoformat(recording["start"])
    offset = first_frame.utcoffset()
    assert offset is not None
    return record.dated(recording["clock"], first_frame.timestamp(), round(offset.total_seconds()))
