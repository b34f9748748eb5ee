"""Reading the log, which never blocks its writer."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from egolog.log.database import connect_reader, record_from_row, source_name
from egolog.schema.events import KINDS
from egolog.schema.records import Record, RecordKind


class Selection(Struct, frozen=True):
    """Which records to read. A time with no offset is local to where each was recorded."""

    kinds: Sequence[RecordKind] = KINDS
    labels: Sequence[str] = ()
    source: Path | None = None  # a file, a folder, or a bare file name
    since: datetime | None = None
    until: datetime | None = None
    min_confidence: float | None = None
    wearers: Sequence[str] = ()
    devices: Sequence[str] = ()


class Entry(NamedTuple):
    record: Record
    source: str | None  # where its file was last seen
    line: str = ""  # names its timeline within one log or hub


@contextmanager
def read_log(selection: Selection) -> Iterator[Iterator[Entry]]:
    with connect_reader() as database:
        yield select(database, selection) if database else iter(())


def select(database: sqlite3.Connection, selection: Selection) -> Iterator[Entry]:
    """Stream a snapshot of a log or a hub: dated records in order of time, then the undated."""
    conditions = list(_conditions(selection))
    query = f"""
        SELECT * FROM entries WHERE {" AND ".join(f"({sql})" for sql, _ in conditions)}
        ORDER BY unix_start NULLS LAST, source, content, source_start, boot_number, boot_start,
            kind, label
    """
    rows = database.execute(query, [value for _, values in conditions for value in values])
    return map(as_entry, rows)


def as_entry(row: sqlite3.Row) -> Entry:
    return Entry(record_from_row(row), row["source"], str(row["line"]))


def _conditions(selection: Selection) -> Iterator[tuple[str, Sequence[object]]]:
    """Times come first: SQLite tests in this order, and they rule out the most."""
    if selection.since is not None:
        shift, seconds = _on_its_clock(selection.since)
        # The second test admits a still that was taken at that very instant.
        yield f"unix_end + {shift} > ? OR unix_start + {shift} >= ?", [seconds, seconds]
    if selection.until is not None:
        shift, seconds = _on_its_clock(selection.until)
        yield f"unix_start + {shift} < ?", [seconds]
    yield _one_of("kind", selection.kinds)
    named = {"label": selection.labels, "person": selection.wearers, "device": selection.devices}
    yield from (_one_of(column, values) for column, values in named.items() if values)
    if selection.source is not None:
        yield _from_source(selection.source)
    if selection.min_confidence is not None:
        yield "confidence >= ?", [selection.min_confidence]


def _one_of(column: str, values: Sequence[str]) -> tuple[str, Sequence[object]]:
    return f"{column} IN ({', '.join('?' * len(values))})", values


def _from_source(source: Path) -> tuple[str, Sequence[object]]:
    path = source_name(source)
    condition, values = "source = ? OR instr(source, ?) = 1", [path, path.rstrip(os.sep) + os.sep]
    if len(source.parts) != 1:
        return condition, values
    name = Path(path).name  # a hub holds the paths of other systems too
    return f"{condition} OR substr(source, ?) IN (?, ?)", [
        *values,
        -len(name) - 1,
        f"/{name}",
        f"\\{name}",
    ]


def _on_its_clock(time: datetime) -> tuple[str, float]:
    """What to add to a record's Unix time, in SQL, and the seconds to compare the sum with."""
    if time.utcoffset() is None:
        return "utc_offset", time.replace(tzinfo=UTC).timestamp()
    return "0", time.timestamp()
