"""A damaged log is moved aside whole, and what can still be read of it starts the next one."""

import logging
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from egolog.log.database import DamagedLogError, connect, connect_writer, explained
from egolog.schema.home import home_folder, make_home_folder
from egolog.schema.uptime import boot_id, boot_time

_FOLDER = "set-aside"
_TABLES = ("log", "recordings", "boots", "masks", "tombstones", "records")
_MOST_FAILURES = 2000  # in a row; with ever longer jumps they span 100,000 rows


class SetAside(NamedTuple):
    """A damaged log. It holds nothing later than `time` of the boot, if that is known."""

    folder: Path
    boot_id: str
    time: float


def connect_or_replace(path: Path) -> sqlite3.Connection:
    try:
        return connect_writer(path)
    except DamagedLogError:
        return replace_damaged(path)


def replace_damaged(path: Path) -> sqlite3.Connection:
    moment = f"{boot_id()}_{boot_time() + 1:.0f}_" if sys.platform == "linux" else "_0_"
    folder = Path(tempfile.mkdtemp(prefix=moment, dir=make_home_folder(_FOLDER)))
    for file in sorted(path.parent.glob(f"{path.name}*"), reverse=True):  # side files first
        if file.name.removeprefix(path.name) in ("", "-wal", "-shm"):
            file.rename(folder / file.name)
    database = connect_writer(path)
    with explained(path), closing(connect(folder / path.name, "ro")) as damaged, database:
        database.execute("BEGIN")
        for table in _TABLES:
            _copy(damaged, database, table)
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
    names = [row[0] for row in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
    columns = ", ".join(names)
    insert = f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(names))})"
    for row in _readable_rows(damaged, f"SELECT rowid, {columns} FROM {table}"):
        with suppress(sqlite3.IntegrityError):  # garbled
            database.execute(insert, row[1:])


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
