"""Reading diaries by their indexes. A person is a wearer, or a slash and a device that has none."""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from egolog.errors import EgologError
from egolog.log.reading import Entry, as_entry

_DAY_S = 86_400  # longer records have an index of their own


class MissingError(EgologError):
    pass


class Undated(NamedTuple):
    """A boot or a file with no wall time."""

    line: str
    source: str | None
    boot_id: str | None
    seconds: float
    events: int


def people(database: sqlite3.Connection) -> list[str]:
    """Wearers first. It hops through the index, and so reads one entry for each."""
    rows = database.execute(
        """WITH RECURSIVE found (name) AS (
            SELECT min(person) FROM records UNION ALL
            SELECT (SELECT min(person) FROM records WHERE person > name) FROM found
            WHERE name NOTNULL
        ) SELECT name FROM found WHERE name NOTNULL"""
    )
    return sorted((row[0] for row in rows), key=lambda name: (name[0] == "/", name.casefold()))


def nearest(database: sqlite3.Connection, person: str, time: float, *, later: bool) -> Entry | None:
    """The first record from `time` on, or the last before it. Time off is passed over."""
    side, order = (">=", "ASC") if later else ("<", "DESC")
    row = database.execute(
        f"""SELECT * FROM entries WHERE person = ? AND unix_start {side} ?
        AND NOT (kind = 'coverage' AND label = 'off') ORDER BY unix_start {order} LIMIT 1""",
        [person, time],
    ).fetchone()
    return row and as_entry(row)


def between(database: sqlite3.Connection, person: str, start: float, end: float) -> Iterator[Entry]:
    """The records that overlap these Unix times, in order."""
    values = {"person": person, "start": start, "end": end}
    for condition in (
        f"unix_end - unix_start > {_DAY_S} AND +unix_start < :start - {_DAY_S}"
        " ORDER BY +unix_start",
        f"unix_start >= :start - {_DAY_S} AND unix_start < :end ORDER BY unix_start",
    ):
        query = (
            f"SELECT * FROM entries WHERE person = :person AND unix_end >= :start AND {condition}"
        )
        yield from map(as_entry, database.execute(query, values))


def offset_changes(database: sqlite3.Connection, person: str) -> list[tuple[float, int]]:
    """When each UTC offset was first recorded."""
    rows = database.execute(
        """SELECT unix_start, utc_offset FROM (
            SELECT unix_start, utc_offset, lag(utc_offset) OVER (ORDER BY unix_start) AS before
            FROM records WHERE person = ? AND unix_start NOTNULL
            AND NOT (kind = 'coverage' AND label = 'off')
        ) WHERE before IS NOT utc_offset""",
        [person],
    )
    return [(time, offset) for time, offset in rows]


def undated(database: sqlite3.Connection, person: str) -> list[Undated]:
    rows = database.execute(
        """SELECT line, source, boot_id, max(coalesce(source_end, boot_end)),
            sum(kind != 'coverage')
        FROM entries WHERE person = ? AND unix_start ISNULL GROUP BY line
        HAVING max(kind != 'coverage' OR label != 'off') ORDER BY source, boot_number""",
        [person],
    )
    return [Undated(str(line), *rest) for line, *rest in rows]


def on_line(database: sqlite3.Connection, line: str) -> list[Entry]:
    """A timeline's records, in order."""
    rows = database.execute("SELECT * FROM entries WHERE line = ?", [line]).fetchall()
    if not rows:
        raise MissingError("that recording or boot is not here; it may have been erased")
    return sorted(map(as_entry, rows), key=lambda entry: entry.record.span)


def event(database: sqlite3.Connection, line: str, event_id: str) -> Entry:
    query = "SELECT * FROM entries WHERE line = ? AND id = ? AND kind != 'coverage'"
    if row := database.execute(query, [line, event_id]).fetchone():
        return as_entry(row)
    raise MissingError("that event is not here; it may have been deleted, or found anew")


def labels(database: sqlite3.Connection, person: str | None = None) -> list[tuple[str, str]]:
    """Each kind and label of event."""
    whose, values = ("AND person = ?", [person]) if person else ("", [])
    query = f"SELECT DISTINCT kind, label FROM records WHERE kind != 'coverage' {whose}"
    return sorted((kind, label) for kind, label in database.execute(query, values))


def finds(database: sqlite3.Connection, person: str | None = None) -> set[tuple[str, str, str]]:
    """Each model with each kind and label that it has found. A log has no list of its classes.

    A checked event is no evidence, as a person may have given it any label.
    """
    whose, values = ("AND person = ?", [person]) if person else ("", [])
    query = f"""SELECT DISTINCT model, kind, label FROM records
        WHERE kind != 'coverage' AND NOT corrected {whose}"""
    return set(map(tuple, database.execute(query, values)))


def search(
    database: sqlite3.Connection, person: str | None, words: str, most: int, skip: int
) -> list[Entry]:
    """Events whose label holds `words` in any case: the newest first, and last the undated."""
    names = [label for _, label in labels(database, person) if words.casefold() in label.casefold()]
    whose, values = ("AND person = ?", [person]) if person else ("", [])
    rows = database.execute(
        f"""SELECT * FROM entries WHERE kind != 'coverage' {whose}
        AND label IN (SELECT value FROM json_each(?)) ORDER BY unix_start DESC LIMIT ? OFFSET ?""",
        [*values, json.dumps(names), most, skip],
    )
    return list(map(as_entry, rows))


def person_of(entry: Entry) -> str:
    return entry.record.wearer or f"/{entry.record.device}"
