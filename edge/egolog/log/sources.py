"""The files that a log has seen: every path that each was run from, and how to know it again.

A file's timeline is named by the digest that it had when it was first run. If its metadata is then
edited in place, it has a new digest, but the same pictures at the same path.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from egolog.log.database import Database
from egolog.log.log_file import source_name
from egolog.log.parts import LoggedPart
from egolog.log.queries import path_condition
from egolog.schema.records import FOREVER
from egolog.util.digests import content_digest
from egolog.util.intervals import Interval

WHOLE_FILE = 0.0, FOREVER


class Source(NamedTuple):
    """A file, and the span of a timeline that was found in it."""

    path: str
    timeline: str
    span: Interval


def timeline_of(database: Database, content: str, *other_keys: str) -> str:
    """Return the timeline of the file with this digest, which is the digest itself if it is new."""
    if not database.has_row("SELECT 1 FROM recordings WHERE content = ?", [content]):
        for key in (content, *other_keys):
            if known := database.value("SELECT timeline_id FROM file_keys WHERE key = ?", [key]):
                return str(known)
    return content


def identify(database: Database, part: LoggedPart) -> str:
    """Return a file's timeline, and store the keys by which it will be known again."""
    keys = []
    if part.pictures:  # hashed, so that the key can outlast the path when the file is erased
        keys.append(
            hashlib.sha256(f"{part.pictures}{source_name(part.source)}".encode()).hexdigest()
        )
    timeline = timeline_of(database, part.content, *keys)
    database.executemany(
        "REPLACE INTO file_keys (key, timeline_id) VALUES (?, ?)",
        [(key, timeline) for key in (part.content, *keys) if key != timeline],
    )
    return timeline


def digests_of(database: Database, timelines: Iterable[str]) -> set[str]:
    """Return every digest that these timelines' files may have had."""
    query = "SELECT key FROM file_keys WHERE timeline_id IN (SELECT value FROM json_each(?))"
    named = set(timelines)
    return named.union(database.column(query, [json.dumps([*named])]))


def add_source(database: Database, path: Path, timeline: str, span: Interval = WHOLE_FILE) -> None:
    size = None
    with suppress(OSError):
        size = path.stat().st_size
    database.execute(
        "REPLACE INTO sources (timeline_id, path, size, start, end) VALUES (?, ?, ?, ?, ?)",
        [timeline, source_name(path), size, *span],
    )


def forget_empty_sources(database: Database, timelines: Iterable[str]) -> None:
    """Forget where, when and whose a file was once nothing of it is left, as paths hold names."""
    values = [json.dumps([*timelines])]
    database.execute(
        """DELETE FROM sources WHERE timeline_id IN (SELECT value FROM json_each(?))
        AND NOT EXISTS (SELECT 1 FROM records WHERE timeline_id = sources.timeline_id
            AND (boot_id ISNULL OR boot_start < sources.end AND boot_end > sources.start))""",
        values,
    )
    database.execute(
        """UPDATE recordings SET source = '', wearer = NULL, clock = NULL, start = NULL
        WHERE content IN (SELECT value FROM json_each(?))
        AND NOT EXISTS (SELECT 1 FROM records WHERE timeline_id = recordings.content)""",
        values,
    )


def sources_at(database: Database, place: Path) -> list[Source]:
    """Return the files that were ever run from a path, from under a folder, or by a bare name."""
    condition, values = path_condition("path", place)
    rows = database.execute(f"SELECT * FROM sources WHERE {condition}", values)
    return [Source(row["path"], row["timeline_id"], (row["start"], row["end"])) for row in rows]


def copies_among(database: Database, files: Sequence[Path]) -> Iterator[Source]:
    """Yield the files whose content is in the log, wherever it was run from.

    Only files of a size that was logged are read.
    """
    sizes = {row["size"] for row in database.execute("SELECT DISTINCT size FROM sources")}
    for path in files:
        with suppress(OSError):
            if None in sizes or path.stat().st_size in sizes:
                timeline = timeline_of(database, content_digest(path))
                if database.has_row("SELECT 1 FROM sources WHERE timeline_id = ?", [timeline]):
                    yield Source(source_name(path), timeline, WHOLE_FILE)


def filmed_spans(database: Database, videos: Iterable[tuple[Path, str, Interval]]) -> list[Source]:
    """Return those of the camera's own videos, each with its boot and span, that have records."""
    query = "SELECT 1 FROM records WHERE timeline_id = ? AND boot_end > ? AND boot_start < ?"
    return [
        Source(source_name(path), boot, span)
        for path, boot, span in videos
        if database.has_row(query, [boot, *span])
    ]


def named_wearers(database: Database) -> list[str]:
    """Return the wearers that `egolog run --wearer` has named."""
    return database.column("SELECT DISTINCT wearer FROM recordings WHERE wearer NOTNULL")


def files_of(database: Database, wearers: Sequence[str]) -> list[str]:
    """Return the timelines of the files that were run as these wearers'."""
    query = "SELECT content FROM recordings WHERE wearer IN (SELECT value FROM json_each(?))"
    return database.column(query, [json.dumps(wearers)])


def count_files(database: Database, *, undated_only: bool) -> int:
    """Count the files of which the log still holds anything."""
    query = "SELECT content FROM recordings WHERE source != '' AND (start ISNULL OR NOT ?)"
    return len(database.column(query, [undated_only]))
