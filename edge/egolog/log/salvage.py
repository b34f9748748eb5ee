"""A damaged log is moved aside whole, and what can still be read of it starts the next one."""

import logging
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from egolog.log.database import (
    OWNER_ONLY,
    DamagedLogError,
    Database,
    connect,
    record_from_row,
    transaction,
)
from egolog.log.edit_tables import edit_from_row, refresh_whole_diary
from egolog.log.log_file import LOG_FORMAT, connect_writer, read_secret
from egolog.schema.validation import is_valid_edit, is_valid_record
from egolog.util.home import home_folder, make_home_folder
from egolog.util.uptime import boot_id, boot_time

_FOLDER, _SECRET_SUFFIX = "set-aside", ".secret"
# Without receipts, all rows go to the hub again. The edited rows are computed again.
_COPIED_TABLES = """
    SELECT name FROM sqlite_schema WHERE type = 'table'
    AND name NOT IN ('receipts', 'edited_records')
"""
_MOST_FAILURES = 2000  # in a row; with ever longer jumps they span 100,000 rows
# An erasure finds records by their timeline, so each must have one. Of each group, SQLite takes
# the other columns from the row that has the maximum.
_LOST_BOOTS = """
    INSERT OR IGNORE INTO boots (id, number, seen, anchors, revision, board)
    SELECT boot_id, rowid - (1 << 40), max(boot_end), iif(unix_start ISNULL, '[]', json_array(
        json_object('time', 0, 'origin', unix_start - boot_start, 'clock', clock)
    )), 0, '' FROM records WHERE boot_id NOTNULL GROUP BY boot_id
"""
_LOST_RECORDINGS = """
    INSERT OR IGNORE INTO recordings (content, source, wearer, clock, start)
    SELECT content, content, wearer, nullif(clock, 'unknown'),
        strftime('%Y-%m-%dT%H:%M:%f+00:00', unix_start - source_start, 'unixepoch')
    FROM records WHERE content NOTNULL GROUP BY content
"""


class SetAside(NamedTuple):
    """A damaged log. It holds nothing later than `time` of the boot, if that is known."""

    folder: Path
    boot_id: str
    time: float


def connect_or_replace(path: Path, check: bool = True) -> Database:
    try:
        database = connect_writer(path, check)
    except DamagedLogError:
        database = replace_damaged(path)
    keep_secret(database, path)
    return database


def keep_secret(database: Database, path: Path) -> None:
    """Copy the secret beside the log, so that a successor can speak for what a hub has of it."""
    secret, copy = read_secret(database).encode(), path.with_suffix(_SECRET_SUFFIX)
    with suppress(OSError):
        if not copy.exists() or copy.read_bytes() != secret:
            copy.touch(OWNER_ONLY)
            copy.write_bytes(secret)


def replace_damaged(path: Path) -> Database:
    """Set the log aside, and return a writer's connection to a new one with its readable rows."""
    moment = f"{boot_id()}_{boot_time() + 1:.0f}_" if sys.platform == "linux" else "_0_"
    folder = Path(tempfile.mkdtemp(prefix=moment, dir=make_home_folder(_FOLDER)))
    for file in sorted(path.parent.glob(f"{path.name}*"), reverse=True):  # side files first
        if file.name.removeprefix(path.name) in ("", "-wal", "-shm"):
            file.rename(folder / file.name)
    with LOG_FORMAT.explained(path), closing(connect(folder / path.name, "ro")) as damaged:
        # Rows are copied at the version that they have, and then migrated as usual.
        database = connect_writer(path, version=_version_of(damaged))
        with transaction(database):
            _copy_readable(damaged, database, path)
        LOG_FORMAT.migrate(database, path)
        with transaction(database):
            _drop_garbled(database, "edits", _is_valid_edit_row)
            refresh_whole_diary(database)
        saved = database.value("SELECT count(*) FROM records")
    logging.getLogger("egolog").warning(
        f"{path} was damaged, and is now in {folder}; a new log goes on with the {saved} "
        "records that could be read"
    )
    return database


def logs_set_aside() -> list[SetAside]:
    found = []
    for folder in sorted((home_folder() / _FOLDER).glob("*_*_*")):
        boot, time, _ = folder.name.split("_", 2)
        found.append(SetAside(folder, boot, float(time) if time.isdecimal() else float("inf")))
    return found


def _version_of(damaged: Database) -> int | None:
    with suppress(sqlite3.DatabaseError):
        damaged.execute("PRAGMA writable_schema = ON")  # or a file that was cut short is refused
        version = damaged.execute("PRAGMA user_version").fetchone()["user_version"]
        return version if version in LOG_FORMAT.migrations else None
    return None


def _copy_readable(damaged: Database, database: Database, path: Path) -> None:
    with suppress(OSError, ValueError):
        if secret := bytes.fromhex(path.with_suffix(_SECRET_SUFFIX).read_text("ascii")):
            database.execute("UPDATE log SET secret = ?", [secret.hex()])
    for table in database.column(_COPIED_TABLES):
        query = "SELECT name FROM pragma_table_info(?) WHERE name NOT IN ('sent', 'hidden')"
        names = database.column(query, [table])
        columns = ", ".join(names)
        insert = f"INSERT INTO {table} ({columns}) VALUES (:{', :'.join(names)})"
        for row in _readable_rows(damaged, f"SELECT rowid AS rowid, {columns} FROM {table}"):
            with suppress(sqlite3.IntegrityError):  # garbled
                database.execute(insert, dict(row))
    _drop_garbled(database, "records", lambda row: is_valid_record(record_from_row(row)))
    database.execute(_LOST_BOOTS)
    database.execute(_LOST_RECORDINGS)
    database.execute("DELETE FROM log WHERE rowid < (SELECT max(rowid) FROM log)")


def _is_valid_edit_row(row: sqlite3.Row) -> bool:
    return is_valid_edit(edit_from_row(row, row["timeline_id"]))


def _drop_garbled(database: Database, table: str, is_valid: Callable[[sqlite3.Row], bool]) -> None:
    """Delete the rows that make no sense, which a hub would refuse."""
    garbled = []
    for row in database.execute(f"SELECT *, rowid FROM {table}"):
        with suppress(msgspec.DecodeError):
            if is_valid(row):
                continue
        garbled.append([row["rowid"]])
    database.executemany(f"DELETE FROM {table} WHERE rowid = ?", garbled)


def _readable_rows(damaged: Database, select: str) -> Iterator[sqlite3.Row]:
    """Read one row at a time, so that a bad page costs little more than its own rows."""
    position = failures = 0
    while failures < _MOST_FAILURES:
        try:
            row = damaged.execute(
                f"{select} WHERE rowid > ? ORDER BY rowid LIMIT 1", [position]
            ).fetchone()
        except sqlite3.DatabaseError:
            position, failures = position + 1 + failures // 20, failures + 1
            continue
        if row is None:
            return
        position, failures = max(row["rowid"], position + 1), 0
        yield row
