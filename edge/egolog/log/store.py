"""Writing recordings, edits and erasures to the log. Each public method is one transaction."""

import getpass
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log import queries
from egolog.log.edit_tables import refresh_diary
from egolog.log.editing import make_edit, undo_edit
from egolog.log.erasure import erase_timelines, remove_traces
from egolog.log.log_file import lock_log, source_name
from egolog.log.parts import LoggedPart, split_among_parts
from egolog.log.queries import EVERYONE, ClassKey, MissingError
from egolog.log.reruns import replace_in_boot
from egolog.log.sources import add_source, forget_empty_sources, identify, timeline_of
from egolog.log.writer import LogWriter
from egolog.schema.edits import Action, EditRequest
from egolog.schema.events import Coverage, Event, Kind
from egolog.schema.records import FOREVER, Record, found_record

MANUAL_CLOCK = "manual"  # the clock of a start that a person gave

_PUT_RECORDING = """
    INSERT INTO recordings (content, source, wearer, clock, start, sequence, offset_s, digest)
    VALUES (:content, :source, :wearer, :clock, :start, :sequence, :offset_s, :digest)
    ON CONFLICT DO UPDATE SET
        source = :source, wearer = coalesce(:wearer, wearer), clock = coalesce(:clock, clock),
        start = coalesce(:start, start), sequence = :sequence, offset_s = :offset_s,
        digest = :digest, sent = excluded.sent
"""
_LOGGED_FILES = """
    SELECT source, recordings.content AS content, start,
        coalesce(max(source_end) FILTER (WHERE kind = 'coverage'), 0) AS length,
        coalesce(max(source_end), 0) AS reach
    FROM (SELECT * FROM recordings WHERE {}) AS recordings
    LEFT JOIN records ON timeline_id = recordings.content GROUP BY recordings.content
"""


class LoggedFile(NamedTuple):
    source: Path
    content: str
    start: str | None
    length: float  # seconds to the end of its coverage
    reach: float  # or to the end of an event that runs on into the next file


def local_author() -> str:
    """Return the name under which this machine's edits are stored, which is the login's."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a user id with no name, as in a container
        return "unknown"


class EventLog:
    """The log in the home folder, held by its one writer."""

    def __init__(self, writer: LogWriter) -> None:
        self.writer = writer

    @classmethod
    @contextmanager
    def open_for_writing(cls, wait_s: float = 5.0, check: bool = True) -> Iterator[Self]:
        """Take the log, waiting up to `wait_s` for another writer to let go of it.

        With `check`, the whole file is first searched for damage.
        """
        with lock_log(wait_s) as path, closing(LogWriter(path, check)) as writer:
            yield cls(writer)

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
        classes: Iterable[ClassKey] = (),
    ) -> int:
        """Make these the records of the file whose digest is `content`, and count its events.

        `start` is the wall time of its first frame, and `clock` says where that came from.
        A start or a wearer that is left out stays as an earlier run gave it, and a start that a
        person gave yields only to another such. `classes` lists each kind and label that the model
        looks for.
        """
        parts = [LoggedPart(source, content)]
        return self.replace_parts(parts, model, [*events, *coverage], start, clock, wearer, classes)

    def replace_parts(
        self,
        parts: Sequence[LoggedPart],
        model: str,
        found: Iterable[Event | Coverage],
        start: datetime | None = None,
        clock: str | None = None,
        wearer: str | None = None,
        classes: Iterable[ClassKey] = (),
    ) -> int:
        """Do the same for a recording in several files. Times and offsets count from `start`."""
        if (start is None) != (clock is None) or (start and start.utcoffset() is None):
            raise ValueError("a start needs a UTC offset and the name of its clock")
        found = list(found)
        with self.writer.transaction():
            database, done = self.writer.database, set()
            self.writer.declare_classes(model, classes)
            if not self._recording(parts[0].content):
                count = replace_in_boot(
                    self.writer,
                    parts,
                    model,
                    found,
                    wearer,
                    start if clock == MANUAL_CLOCK else None,
                )
                if count is not None:
                    return count
            digests = [part.content for part in parts]
            parts = [part._replace(content=identify(database, part)) for part in parts]
            records = [found_record(item, model, content=parts[0].content) for item in found]
            before = self._recording(parts[0].content)
            if (
                before
                and before["start"]
                and (not start or before["clock"] == MANUAL_CLOCK != clock)
            ):
                start = _later(datetime.fromisoformat(before["start"]), -parts[0].offset)
                clock = before["clock"]
            erasures = [queries.erasures_of(database, part.content) for part in parts]
            shares = split_among_parts(records, parts, erasures)
            for part, digest, own in zip(parts, digests, shares, strict=True):
                if part.content not in done:
                    given = {
                        "digest": digest if digest != part.content else None,
                        "wearer": wearer,
                        "clock": clock,
                        "start": _later(start, part.offset).isoformat() if start else None,
                        "sequence": parts[0].content if len(parts) > 1 else None,
                    }
                    self._replace(part, given, own)
                    done.add(part.content)
            forget_empty_sources(database, done)
            refresh_diary(database)
            query = "SELECT 1 FROM entries WHERE timeline_id = ? AND kind != 'coverage'"
            return sum(len(database.column(query, [content])) for content in done)

    def logged_file(self, content: str) -> LoggedFile | None:
        with self.writer.transaction():
            timeline = timeline_of(self.writer.database, content)
        return next(iter(self._logged_files("content = ?", timeline)), None)

    def logged_beside(self, source: Path) -> list[LoggedFile]:
        """Return the files that were last run in the folder of `source`, as the log spells it."""
        files = self._logged_files("instr(source, ?) = 1", str(source.parent))
        return [file for file in files if file.source.parent == source.parent]

    def end_events(self, content: str, end: float) -> None:
        """Stop a file's found events from running on past this second."""
        with self.writer.transaction():
            kept = [
                record if record.span[1] <= end else record.moved(record.span[0], end)
                for record in self.writer.records(content)
                if record.span[0] < end
            ]
            self.writer.reconcile(content, kept, "replaced")

    def erase_span(self, content: str, start: float = 0.0, end: float = FOREVER) -> None:
        """Destroy a file's events, edits and coverage in these seconds, now and on every rerun."""
        if not start <= end:
            raise EgologError(f"cannot erase from {start} s to {end} s: the end comes first")
        self.writer.release_reserve()
        with self.writer.transaction():
            timeline = timeline_of(self.writer.database, content)
            if self._recording(timeline) is None:
                raise EgologError(f"the log has no recording with the digest {content}")
            erase_timelines(self.writer, [(timeline, (start, min(end, FOREVER)))])
        remove_traces(self.writer, None)

    def correct_event(self, event_id: str, label: str | None, kind: Kind | None = None) -> str:
        """Give an event its true label and kind, or with None delete it. Return the edit's id.

        Giving it the label that it has confirms it.
        """
        entry = self._event(event_id)
        same = (label, kind or entry.record.kind) == (entry.record.label, entry.record.kind)
        action: Action = "delete" if label is None else "confirm" if same else "relabel"
        return self.edit(replace(self._request(action, entry), kind=kind, label=label))

    def retime_event(self, event_id: str, start: float, end: float) -> str:
        """Set an event's times, in seconds of its file or its boot. Return the edit's id."""
        request = self._request("retime", self._event(event_id))
        return self.edit(replace(request, start=start, end=end))

    def add_event(self, timeline: str, kind: Kind, label: str, start: float, end: float) -> str:
        """Add an event to a file's content or to a boot's id. Return the edit's id."""
        with self.writer.transaction():
            timeline = timeline_of(self.writer.database, timeline)
        request = EditRequest(action="add", timeline_id=timeline, author=local_author())
        return self.edit(replace(request, kind=kind, label=label, start=start, end=end))

    def edit(self, request: EditRequest) -> str:
        """Store any edit, and return its id."""
        with self.writer.transaction():
            return make_edit(self.writer.database, EVERYONE, request).id

    def undo_edit(self, edit_id: str, author: str | None = None) -> None:
        with self.writer.transaction():
            database = self.writer.database
            timelines = database.column("SELECT timeline_id FROM edits WHERE id = ?", [edit_id])
            if not timelines:
                raise MissingError(f"no edit has the id {edit_id}; it may have been erased")
            undo_edit(database, EVERYONE, timelines[0], edit_id, author or local_author())

    def _event(self, event_id: str) -> queries.Entry:
        with self.writer.transaction():
            return queries.event(self.writer.database, EVERYONE, None, event_id)

    @staticmethod
    def _request(action: Action, entry: queries.Entry) -> EditRequest:
        return EditRequest(
            action=action,
            timeline_id=entry.timeline_id,
            event_id=entry.record.id,
            author=local_author(),
        )

    def _replace(self, part: LoggedPart, given: dict[str, str | None], found: list[Record]) -> None:
        """Store one file's row, with the columns in `given`, and its records."""
        database, before = self.writer.database, self._recording(part.content)
        place = {"content": part.content, "source": source_name(part.source)}
        database.execute(_PUT_RECORDING, {**given, **place, "offset_s": part.offset})
        # The file may have left a recording whose edits reached into it.
        database.changed_timelines.add(part.content)
        if before and before["sequence"]:
            database.changed_timelines.add(before["sequence"])
        add_source(database, part.source, part.content)
        recording, device = self._recording(part.content), self.writer.device
        assert recording
        records = [_stamp(record, recording, device) for record in found]
        self.writer.reconcile(part.content, records, "replaced")

    def _logged_files(self, condition: str, value: str) -> list[LoggedFile]:
        with self.writer.transaction():
            rows = self.writer.database.execute(_LOGGED_FILES.format(condition), [value]).fetchall()
        return [LoggedFile(**row)._replace(source=Path(row["source"])) for row in rows]

    def _recording(self, content: str) -> sqlite3.Row | None:
        query = "SELECT * FROM recordings WHERE content = ?"
        row: sqlite3.Row | None = self.writer.database.execute(query, [content]).fetchone()
        return row


def _later(start: datetime, seconds: float) -> datetime:
    """Add seconds at a fixed UTC offset, as a zone's local time would skip a change of clocks."""
    return datetime.fromisoformat(start.isoformat()) + timedelta(seconds=seconds)


def _stamp(record: Record, recording: sqlite3.Row, device: str) -> Record:
    """Give a record its file's wearer, its device and, if the file is dated, its wall times."""
    record = replace(record, device=device, wearer=recording["wearer"])
    if recording["start"] is None:
        return record
    first_frame = datetime.fromisoformat(recording["start"])
    offset = first_frame.utcoffset()
    assert offset is not None
    return record.dated(recording["clock"], first_frame.timestamp(), round(offset.total_seconds()))
