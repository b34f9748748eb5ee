"""Writing the events of recordings to the log. Each public method is one transaction."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log.database import hold_log, source_name
from egolog.log.erasure import remove_traces
from egolog.log.ledger import Ledger
from egolog.log.masks import correction_masks
from egolog.log.parts import LoggedPart, shared_out
from egolog.schema.events import Coverage, Event
from egolog.schema.records import FOREVER, Record, found_record

GIVEN = "manual"  # the clock of a start that a person gave

_PUT_RECORDING = """
    INSERT INTO recordings (content, source, wearer, clock, start)
    VALUES (:content, :source, :wearer, :clock, :start)
    ON CONFLICT DO UPDATE SET
        source = :source, wearer = coalesce(:wearer, wearer),
        clock = coalesce(:clock, clock), start = coalesce(:start, start), sent = excluded.sent
"""
_KNOWN = """
    SELECT source, recordings.content, start,
        coalesce(max(source_end) FILTER (WHERE kind = 'coverage'), 0), coalesce(max(source_end), 0)
    FROM (SELECT * FROM recordings WHERE {}) AS recordings
    LEFT JOIN records ON timeline = recordings.content GROUP BY recordings.content
"""


class Known(NamedTuple):
    """A file that has been logged."""

    source: Path
    content: str
    start: str | None
    length: float  # seconds to the end of its coverage
    reach: float  # or to the end of an event that runs on into the next file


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
        A start or a wearer that is left out stays as an earlier run gave it, and a start that a
        person gave yields only to another such.
        """
        parts = [LoggedPart(source, content)]
        return self.replace_parts(parts, model, [*events, *coverage], start, clock, wearer)

    def replace_parts(
        self,
        parts: Sequence[LoggedPart],
        model: str,
        found: Iterable[Event | Coverage],
        start: datetime | None = None,
        clock: str | None = None,
        wearer: str | None = None,
    ) -> int:
        """The same for a recording in several files. Times and offsets count from `start`."""
        if (start is None) != (clock is None) or (start and start.utcoffset() is None):
            raise ValueError("a start needs a UTC offset and the name of its clock")
        records = [found_record(item, model, content=parts[0].content) for item in found]
        counts: dict[str, int] = {}
        with self.ledger.transaction():
            before = self._row(parts[0].content)
            if before and before["start"] and (not start or before["clock"] == GIVEN != clock):
                start = _later(datetime.fromisoformat(before["start"]), -parts[0].offset)
                clock = before["clock"]
            masks = [self.ledger.masks(part.content) for part in parts]
            for part, own in zip(parts, shared_out(records, parts, masks), strict=True):
                if part.content not in counts:
                    given = {
                        "content": part.content,
                        "source": source_name(part.source),
                        "wearer": wearer,
                        "clock": clock,
                        "start": _later(start, part.offset).isoformat() if start else None,
                    }
                    self.ledger.database.execute(_PUT_RECORDING, given)
                    counts[part.content] = self._replace(part.content, own)
        return sum(counts.values())

    def known(self, content: str) -> Known | None:
        return next(iter(self._known("content = ?", content)), None)

    def known_beside(self, source: Path) -> list[Known]:
        """The files that were last run in the folder of `source`, as the log spells it."""
        known = self._known("instr(source, ?) = 1", str(source.parent))
        return [file for file in known if file.source.parent == source.parent]

    def end_events(self, content: str, end: float) -> None:
        """Stop a file's events from running on past this second, unless a person has set them."""
        with self.ledger.transaction():
            kept = [
                r if r.corrected or r.span[1] <= end else r.moved(r.span[0], end)
                for r in self.ledger.records(content)
                if r.corrected or r.span[0] < end
            ]
            self.ledger.reconcile(content, kept, "replaced")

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

    def _replace(self, content: str, found: Iterable[Record]) -> int:
        recording, device = self._recording(content), self.ledger.device
        records = [*found, *(r for r in self.ledger.records(content) if r.corrected)]
        self.ledger.reconcile(content, [_stamp(r, recording, device) for r in records], "replaced")
        return sum(record.kind != "coverage" for record in self.ledger.records(content))

    def _known(self, condition: str, value: str) -> list[Known]:
        with self.ledger.transaction():
            rows = self.ledger.database.execute(_KNOWN.format(condition), (value,)).fetchall()
        return [Known(Path(source), *rest) for source, *rest in rows]

    def _row(self, content: str) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self.ledger.database.execute(
            "SELECT * FROM recordings WHERE content = ?", (content,)
        ).fetchone()
        return row

    def _recording(self, content: str) -> sqlite3.Row:
        if (row := self._row(content)) is None:
            raise EgologError(f"the log has no recording with the digest {content}")
        return row


def _later(start: datetime, seconds: float) -> datetime:
    """At the same UTC offset, since adding to a zone's local time would skip a change of clocks."""
    return datetime.fromisoformat(start.isoformat()) + timedelta(seconds=seconds)


def _stamp(record: Record, recording: sqlite3.Row, device: str) -> Record:
    """Add who and, if it is known, when."""
    record = replace(record, device=device, wearer=recording["wearer"])
    if recording["start"] is None:
        return record
    first_frame = datetime.fromisoformat(recording["start"])
    offset = first_frame.utcoffset()
    assert offset is not None
    return record.dated(recording["clock"], first_frame.timestamp(), round(offset.total_seconds()))
