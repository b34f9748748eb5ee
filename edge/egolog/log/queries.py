"""Every read of a diary, from a device's log or from a hub. Reading never blocks a writer.

Each query takes a `Scope`, and sees nothing of the people outside it. A *person* is a wearer's
name or, for records with no wearer, a slash and the name of their device.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from egolog.errors import EgologError
from egolog.log.database import Database, record_from_row
from egolog.log.edit_tables import EditedRecording
from egolog.log.edits import TimeAxis, histories
from egolog.log.log_file import connect_reader, source_name
from egolog.schema.edits import Edit
from egolog.schema.events import KINDS
from egolog.schema.records import FOREVER, Record, RecordKind
from egolog.util.intervals import Interval, shifted

Condition = tuple[str, Sequence[object]]  # SQL, and the values of its placeholders
ClassKey = tuple[str, str]  # a kind and a label

_DAY_S = 86_400  # longer records have an index of their own
_WORN = "NOT (kind = 'coverage' AND label = 'off')"


class MissingError(EgologError):
    """What was asked for does not exist, or lies outside the scope."""


class Scope(Struct, frozen=True):
    """The people whose diaries may be read. None stands for everyone."""

    people: frozenset[str] | None

    def only(self, people: Iterable[str]) -> "Scope":
        """Return the part of this scope that is among `people`, or all of it if none is named."""
        named = frozenset(people)
        if not named:
            return self
        return Scope(named if self.people is None else named & self.people)

    def includes(self, person: str) -> bool:
        return self.people is None or person in self.people

    def holds(self, record: Record) -> bool:
        return self.includes(record.person)

    def condition(self, column: str = "person") -> Condition:
        return ("TRUE", ()) if self.people is None else _one_of(column, sorted(self.people))


EVERYONE = Scope(None)


class TimeRange(Struct, frozen=True):
    """The time from `since` up to `until`. A time with no offset is local to each record."""

    since: datetime | None = None
    until: datetime | None = None

    def bounds(self, utc_offset: int) -> Interval:
        """Return the range in Unix times, for a record with this UTC offset."""

        def unix(time: datetime) -> float:
            seconds = _wall_seconds(time) - (0 if time.tzinfo else utc_offset)
            return round(seconds, 3)

        since = unix(self.since) if self.since else -FOREVER
        return since, unix(self.until) if self.until else FOREVER


class Selection(Struct, frozen=True):
    """Which records to read.

    An event lies in a time range if it began in it. Coverage is trimmed to the range. So adjacent
    ranges share no event and no second of coverage.
    """

    kinds: Sequence[RecordKind] = KINDS
    labels: Sequence[str] = ()
    source: Path | None = None  # a file, a folder, or a bare file name
    since: datetime | None = None
    until: datetime | None = None
    min_confidence: float | None = None
    devices: Sequence[str] = ()


class Entry(NamedTuple):
    """A row of the diary."""

    record: Record
    source: str | None  # where its file was last seen
    timeline_id: str = ""  # names its timeline within one log or hub
    last_edit: str | None = None  # the id of its last edit in force
    digest: str | None = None  # of its file, when that was last run

    @property
    def version(self) -> str:
        """A token that changes with what a person would judge, but not as the event grows."""
        judged = self.record.kind, self.record.label, self.record.span[0], self.last_edit
        return hashlib.sha256(json.dumps(judged).encode()).hexdigest()[:16]


class Undated(NamedTuple):
    """A boot or a file with no wall time."""

    timeline_id: str
    source: str | None
    boot_id: str | None
    seconds: float
    events: int


@contextmanager
def read_log(scope: Scope, selection: Selection) -> Iterator[Iterator[Entry]]:
    """Stream the selected rows of the log in the home folder."""
    with connect_reader() as database:
        yield select(database, scope, selection) if database else iter(())


def select(database: Database, scope: Scope, selection: Selection) -> Iterator[Entry]:
    """Stream a snapshot of the diary: dated records in order of time, then the undated."""
    order = "unix_start NULLS LAST, source, content, source_start, boot_number, boot_start"
    entries = _entries(
        database, scope, *_conditions(selection), end=f"ORDER BY {order}, kind, label"
    )
    if "coverage" in selection.kinds and (selection.since or selection.until):
        times = TimeRange(selection.since, selection.until)
        return (entry._replace(record=_trimmed(entry.record, times)) for entry in entries)
    return entries


def utc_offsets(database: Database, scope: Scope, times: TimeRange) -> list[tuple[float, int]]:
    """Return the Unix start and the UTC offset of each record that overlaps a range, in order."""
    conditions = _time_conditions(times, overlapping="TRUE")
    rows = _query(database, scope, "unix_start, utc_offset", *conditions, end="ORDER BY unix_start")
    return [(row["unix_start"], row["utc_offset"]) for row in rows]


def people(database: Database, scope: Scope) -> list[str]:
    """Return those who have records, wearers first."""
    # This hops through the index, and so reads one entry for each person.
    names = database.column(
        """WITH RECURSIVE found (name) AS (
            SELECT min(person) FROM records UNION ALL
            SELECT (SELECT min(person) FROM records WHERE person > name) FROM found
            WHERE name NOTNULL
        ) SELECT name FROM found WHERE name NOTNULL"""
    )
    return sorted(filter(scope.includes, names), key=lambda name: (name[0] == "/", name.casefold()))


def nearest(database: Database, scope: Scope, time: float, *, later: bool) -> Entry | None:
    """Return the first record from a Unix time on, or the last before it, but never time off."""
    side, order = (">=", "ASC") if later else ("<", "DESC")
    condition = f"unix_start {side} ? AND {_WORN}", [time]
    found = _entries(database, scope, condition, end=f"ORDER BY unix_start {order} LIMIT 1")
    return next(iter(list(found)), None)


def between(database: Database, scope: Scope, start: float, end: float) -> Iterator[Entry]:
    """Yield the records that overlap or touch these Unix times, in order."""
    day_before, reaches = start - _DAY_S, ("unix_end >= ?", [start])
    long = f"unix_end - unix_start > {_DAY_S} AND +unix_start < ?", [day_before]
    yield from sorted(
        _entries(database, scope, reaches, long), key=lambda entry: entry.record.unix_start or 0
    )
    recent = "unix_start >= ? AND unix_start < ?", [day_before, end]
    yield from _entries(database, scope, reaches, recent, end="ORDER BY unix_start")


def offset_changes(database: Database, scope: Scope) -> list[tuple[float, int]]:
    """Return each Unix time at which the records' UTC offset changes, with the new offset."""
    whose, values = scope.condition()
    rows = database.execute(
        f"""SELECT unix_start, utc_offset FROM (
            SELECT unix_start, utc_offset, lag(utc_offset) OVER (ORDER BY unix_start) AS previous
            FROM records WHERE {whose} AND unix_start NOTNULL AND {_WORN}
        ) WHERE previous IS NOT utc_offset""",
        values,
    )
    return [(row["unix_start"], row["utc_offset"]) for row in rows]


def undated(database: Database, scope: Scope) -> list[Undated]:
    """Return the boots and files that no clock has dated."""
    columns = """CAST(timeline_id AS TEXT) AS timeline_id, source, boot_id,
        max(coalesce(source_end, boot_end)) AS seconds, sum(kind != 'coverage') AS events"""
    grouped = f"GROUP BY timeline_id HAVING max({_WORN}) ORDER BY source, boot_number"
    rows = _query(database, scope, columns, ("unix_start ISNULL", ()), end=grouped)
    return [Undated(**row) for row in rows]


def on_timeline(database: Database, scope: Scope, timeline_id: str) -> list[Entry]:
    """Return a timeline's records, in order."""
    if not (entries := list(_entries(database, scope, ("timeline_id = ?", [timeline_id])))):
        raise MissingError("that recording or boot is not here; it may have been erased")
    return sorted(entries, key=lambda entry: entry.record.span)


def timelines_of_boot(database: Database, scope: Scope, short_id: str) -> list[str]:
    """Return the ids of the timelines whose boot goes by this short name."""
    condition = "substr(boot_id, 1, 8) = ?", [short_id]
    rows = _query(database, scope, "DISTINCT timeline_id", condition)
    return [str(row["timeline_id"]) for row in rows]


def event(database: Database, scope: Scope, timeline_id: str | None, event_id: str) -> Entry:
    """Return one event. In a device's log, ids are unique without the timeline."""
    conditions: list[Condition] = [("id = ? AND kind != 'coverage'", [event_id])]
    if timeline_id is not None:
        conditions.append(("timeline_id = ?", [timeline_id]))
    if not (found := list(_entries(database, scope, *conditions))):
        raise MissingError("no event has that id; it may have been deleted, or found anew")
    return found[0]


def edits_of(database: Database, scope: Scope, timeline_id: str) -> list[Edit]:
    """Return the edits of a timeline's whole recording, undone ones too, in their order."""
    recording = EditedRecording(database, timeline_id)
    if scope.people is None or not recording.edits:
        return recording.edits
    axis = TimeAxis(recording.found, recording.offsets)

    def is_visible(history: Sequence[Edit]) -> bool:
        return bool(recording.found) and all(
            scope.holds(axis.place(shifted(claim.span, recording.offsets[edit.timeline])))
            for edit in history
            for claim in edit.claims
        )

    visible = {name for name, history in histories(recording.edits).items() if is_visible(history)}
    return [edit for edit in recording.edits if edit.event_id in visible]


def corrected_timelines(database: Database, scope: Scope) -> list[str]:
    """Return the ids of the timelines of which a person has said anything."""
    whose, values = scope.condition()
    return database.column(
        f"""SELECT timeline_id FROM edits WHERE EXISTS (
            SELECT 1 FROM records WHERE records.timeline_id = edits.timeline_id AND {whose}
        ) UNION SELECT timeline_id FROM entries WHERE corrected AND {whose}""",
        [*values, *values],
    )


def erasures_of(database: Database, timeline_id: str | int) -> list[Interval]:
    """Return the erased spans of a timeline, oldest first. Only writers have a use for them."""
    query = "SELECT start, end FROM erasures WHERE timeline_id = ? ORDER BY rowid"
    return [(row["start"], row["end"]) for row in database.execute(query, [timeline_id])]


class Vocabulary(NamedTuple):
    """The labels that belong to some people's diaries."""

    by_model: dict[str, set[ClassKey]]  # what each model that they have used looks for
    labels: list[ClassKey]  # all of those, and the ones that were typed in their diaries


def vocabulary(database: Database, scope: Scope) -> Vocabulary:
    whose, values = scope.condition()
    rows = database.execute(
        f"""SELECT DISTINCT model, iif(corrected AND NOT hidden, kind, NULL) AS kind,
            iif(corrected, label, NULL) AS label FROM records WHERE {whose}
        UNION ALL SELECT DISTINCT model, kind, label FROM edited_records WHERE {whose}""",
        [*values, *values],
    ).fetchall()
    typed = {(row["kind"], row["label"]) for row in rows if row["kind"]}
    by_model: dict[str, set[ClassKey]] = {row["model"]: set() for row in rows}
    query = "SELECT * FROM model_classes WHERE model IN (SELECT value FROM json_each(?))"
    for row in database.execute(query, [json.dumps([*by_model])]):
        by_model[row["model"]].add((row["kind"], row["label"]))
    return Vocabulary(by_model, sorted(typed.union(*by_model.values())))


def search(database: Database, scope: Scope, words: str, most: int, skip: int) -> list[Entry]:
    """Return events whose label holds `words` in any case, newest first and the undated last."""
    labels = vocabulary(database, scope).labels
    names = [label for _, label in labels if words.casefold() in label.casefold()]
    named = "kind != 'coverage' AND label IN (SELECT value FROM json_each(?))", [json.dumps(names)]
    page = f"ORDER BY unix_start DESC LIMIT {most:d} OFFSET {skip:d}"
    return list(_entries(database, scope, named, end=page))


def _query(
    database: Database, scope: Scope, columns: str, *conditions: Condition, end: str = ""
) -> sqlite3.Cursor:
    conditions += (scope.condition(),)
    where = " AND ".join(f"({sql})" for sql, _ in conditions)
    values = [value for _, own in conditions for value in own]
    return database.execute(f"SELECT {columns} FROM entries WHERE {where} {end}", values)


def _entries(
    database: Database, scope: Scope, *conditions: Condition, end: str = ""
) -> Iterator[Entry]:
    return (
        Entry(
            record_from_row(row),
            row["source"],
            str(row["timeline_id"]),
            row["last_edit"],
            row["digest"] or row["content"],
        )
        for row in _query(database, scope, "*", *conditions, end=end)
    )


def _conditions(selection: Selection) -> Iterator[Condition]:
    """Yield the times first, since SQLite tests in this order and they rule out the most."""
    times = TimeRange(selection.since, selection.until)
    yield from _time_conditions(times, overlapping="kind = 'coverage'")
    yield _one_of("kind", selection.kinds)
    named = {"label": selection.labels, "device": selection.devices}
    yield from (_one_of(column, values) for column, values in named.items() if values)
    if selection.source is not None:
        yield _from_source(selection.source)
    if selection.min_confidence is not None:
        yield "confidence >= ?", [selection.min_confidence]


def _time_conditions(times: TimeRange, overlapping: str) -> Iterator[Condition]:
    """Admit the records that begin in the range, and `overlapping` ones that reach into it."""
    since, until = times.bounds(0)
    if times.since:
        shift = "" if times.since.tzinfo else "+ utc_offset"
        yield f"unix_start {shift} >= ? OR {overlapping} AND unix_end {shift} > ?", [since, since]
    if times.until:
        yield f"unix_start {'' if times.until.tzinfo else '+ utc_offset'} < ?", [until]


def _trimmed(record: Record, times: TimeRange) -> Record:
    if record.kind != "coverage" or record.unix_start is None or record.unix_end is None:
        return record
    since, until = times.bounds(record.utc_offset or 0)
    before, after = max(since - record.unix_start, 0), max(record.unix_end - until, 0)
    if not (before or after):
        return record
    return record.moved(round(record.span[0] + before, 3), round(record.span[1] - after, 3))


def _wall_seconds(time: datetime) -> float:
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _one_of(column: str, values: Sequence[str]) -> Condition:
    return f"{column} IN ({', '.join('?' * len(values))})", values


def _from_source(source: Path) -> Condition:
    """Admit the records of these files, and those of a boot that were found in them."""
    files, videos = (path_condition(column, source) for column in ("source", "path"))
    in_video = f"""EXISTS (SELECT 1 FROM sources WHERE sources.timeline_id = boot_id
        AND boot_start >= sources.start AND boot_start < sources.end AND ({videos[0]}))"""
    return f"{files[0]} OR {in_video}", [*files[1], *videos[1]]


def path_condition(column: str, source: Path) -> Condition:
    """Match a path, all paths under a folder or, given a bare name, all files of that name."""
    path = source_name(source)
    condition = f"{column} = ? OR instr({column}, ?) = 1"
    values = [path, path.rstrip(os.sep) + os.sep]
    if len(source.parts) != 1:
        return condition, values
    name = Path(path).name  # a hub holds the paths of other systems too
    endings = [-len(name) - 1, f"/{name}", f"\\{name}"]
    return f"{condition} OR substr({column}, ?) IN (?, ?)", [*values, *endings]
