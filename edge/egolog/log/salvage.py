"""A damaged log is moved aside whole, and what can still be read of it starts the next one."""

import logging
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from egolog.log.database import (
    OWNER_ONLY,
    DamagedLogError,
    connect,
    connect_writer,
    explained,
    read_secret,
    record_from_row,
)
from egolog.schema.validation import is_sound
from egolog.util.home import home_folder, make_home_folder
from egolog.util.uptime import boot_id, boot_time

_FOLDER, _SECRET_SUFFIX = "set-aside", ".secret"
_TABLES = ("log", "recordings", "boots", "masks", "tombstones", "records")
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


def connect_or_replace(path: Path, check: bool = True) -> sqlite3.Connection:
    try:
        database = connect_writer(path, check)
    except DamagedLogError:
        database = replace_damaged(path)
    keep_secret(database, path)
    return database


def keep_secret(database: sqlite3.Connection, path: Path) -> None:
    """A copy beside the log lets its successor still speak for the records that a hub has."""
    secret, copy = read_secret(database).encode(), path.with_suffix(_SECRET_SUFFIX)
    with suppress(OSError):
        if not copy.exists() or copy.read_bytes() != secret:
            copy.touch(OWNER_ONLY)
            copy.write_bytes(secret)


def replace_damaged(path: Path) -> sqlite3.Connection:
    moment = f"{boot_id()}_{boot_time() + 1:.0f}_" if sys.platform == "linux" else "_0_"
    folder = Path(tempfile.mkdtemp(prefix=moment, dir=make_home_folder(_FOLDER)))
    for file in sorted(path.parent.glob(f"{path.name}*"), reverse=True):  # side files first
        if file.name.removeprefix(path.name) in ("", "-wal", "-shm"):
            file.rename(folder / file.name)
    database = connect_writer(path)
    with explained(path), closing(connect(folder / path.name, "ro")) as damaged, database:
        database.execute("BEGIN")
        with suppress(OSError, ValueError):
            if secret := bytes.fromhex(path.with_suffix(_SECRET_SUFFIX).read_text("ascii")):
                database.execute("UPDATE log SET secret = ?", [secret.hex()])
        for table in _TABLES:
            _copy(damaged, database, table)
        _drop_garbled(database)
        database.execute(_LOST_BOOTS)
        database.execute(_LOST_RECORDINGS)
        database.execute("DELETE FROM log WHERE rowid < (SELECT max(rowid) FROM log)")
        [saved] = database.execute("SELECT count(*) FROM records").fetchone()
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


def _copy(damaged: sqlite3.Connection, database: sqlite3.Connection, table: str) -> None:
    # Without their receipts, all rows go to the hub again.
    query = "SELECT name FROM pragma_table_info(?) WHERE name != 'sent'"
    names = [row[0] for row in database.execute(query, [table])]
    columns = ", ".join(names)
    insert = f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(names))})"
    for row in _readable_rows(damaged, f"SELECT rowid, {columns} FROM {table}"):
        with suppress(sqlite3.IntegrityError):  # garbled
            database.execute(insert, row[1:])


def _drop_garbled(database: sqlite3.Connection) -> None:
    """A hub would refuse such a record, and every batch that held it."""
    garbled = []
    for row in database.execute("SELECT *, rowid FROM records"):
        with suppress(msgspec.DecodeError):
            if is_sound(record_from_row(row)):
                continue
        garbled.append([row["rowid"]])
    database.executemany("DELETE FROM records WHERE rowid = ?", garbled)


def _readable_rows(damaged: sqlite3.Connection, select: str) -> Iterator[sqlite3.Row]:
    """One row at a time, so that a bad page costs little more than its own rows."""
    damaged.execute("PRAGMA writable_schema = ON")  # or a file that was cut short is refused whole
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
        position, failures = max(row[0], position + 1), 0
        yield row
