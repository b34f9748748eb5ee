"""Connections, transactions and migrations, for a device's log and for a hub's database."""

import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from egolog.errors import EgologError
from egolog.schema.records import Record

OWNER_ONLY = 0o600
RECORD_COLUMNS = Record.__struct_fields__

_UNC = re.compile("^file://(?!/)")  # SQLite takes a Windows share only as part of the path
_NO_WAL_INDEX = (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE)
_WAL_HEADER_BYTES = 32
_record_values = itemgetter(*RECORD_COLUMNS)
_decode_objects = msgspec.json.Decoder(tuple[str, ...]).decode


class LogError(EgologError):
    """The database cannot be used just now, as on a full disk. Nothing was changed."""


class DamagedLogError(LogError):
    """The file is corrupt, or is not an SQLite database."""


class Database(sqlite3.Connection):
    """A connection whose rows are read by column name."""

    changed_timelines: set[str]  # those whose edited rows must be computed again

    def value(self, query: str, values: Sequence[object] = ()) -> object:
        """Return the only column of a query's first row, or None if there is no row."""
        row = self.execute(query, values).fetchone()
        return None if row is None else row[0]

    def has_row(self, query: str, values: Sequence[object] = ()) -> bool:
        return self.execute(query, values).fetchone() is not None

    def column(self, query: str, values: Sequence[object] = ()) -> list[str]:
        """Return the only column of all of a query's rows, as text."""
        return [str(value) for (value,) in self.execute(query, values)]


@dataclass(frozen=True)
class FileFormat:
    """One kind of database, and the numbered migrations that lead to its present version."""

    name: str  # as in "log version 2"
    application_id: int
    folder: Path  # of files such as 001_initial.sql
    data_steps: Mapping[int, Callable[[Database], None]]  # run after the SQL of that number
    if_foreign: str
    if_damaged: str

    @cached_property
    def migrations(self) -> dict[int, Path]:
        return {int(path.name[:3]): path for path in sorted(self.folder.glob("[0-9]*.sql"))}

    @property
    def version(self) -> int:
        return max(self.migrations)

    def stored_version(self, database: Database, path: Path) -> int:
        """Return the file's version, or 0 if it is empty. A foreign or newer file is refused."""
        header = database.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) AS objects"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if any(header) and header["application_id"] != self.application_id:
            raise EgologError(f"{path}: {self.if_foreign}")
        if (version := int(header["user_version"])) > self.version:
            raise EgologError(
                f"{path}: written by a newer egolog ({self.name} version {version}, "
                f"this one reads {self.version}); upgrade egolog"
            )
        return version

    def migrate(self, database: Database, path: Path, target: int | None = None) -> None:
        """Run the migrations that the file lacks, up to `target` or else all of them.

        Each is one transaction that also sets the version, so a process that is killed leaves the
        file whole, at the version before or at the version after.
        """
        for number in range(self.stored_version(database, path) + 1, (target or self.version) + 1):
            with database:
                database.executescript(
                    f"BEGIN IMMEDIATE; {self.migrations[number].read_text(encoding='utf-8')}"
                    f"PRAGMA application_id = {self.application_id};"
                    f"PRAGMA user_version = {number};"
                )
                if step := self.data_steps.get(number):
                    step(database)

    @contextmanager
    def reading(self, path: Path) -> Iterator[Database | None]:
        """Yield a read-only connection at the present version, or None for an empty file.

        An older file is left as it is, and a private temporary copy of it is migrated instead.
        """
        with self.explained(path), closing(_connect_reader(path)) as database:
            version = self.stored_version(database, path)
            if version in (0, self.version):
                yield database if version else None
                return
            in_memory = _lacks_scratch_space(path)
            with closing(_connect(":memory:" if in_memory else "", True, in_memory)) as copy:
                database.backup(copy)
                database.close()
                self.migrate(copy, path)
                yield copy

    @contextmanager
    def explained(self, path: Path) -> Iterator[None]:
        """Turn SQLite's failures on the file at `path` into errors of one line each."""
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_IOERR_SHMSIZE:  # a mere "disk I/O error"
                raise LogError(f"{path}: the disk is full; free some space") from error
            raise LogError(f"{path}: {error}; check its permissions and the free space") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # its subclasses are our own mistakes
                raise
            raise self.damaged(path) from error

    def damaged(self, path: Path) -> DamagedLogError:
        return DamagedLogError(f"{path}: {self.if_damaged}")


def stored_bytes(path: Path) -> int:
    """Return the size of a database together with its write-ahead log."""
    total = 0
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError):
            total += path.with_name(path.name + suffix).stat().st_size
    return total


def connect(path: Path, mode: str, any_thread: bool = False) -> Database:
    """Open a file in SQLite's `mode`, which is "ro" or "rw"."""
    return _connect(_address(path, f"mode={mode}"), any_thread, _lacks_scratch_space(path))


def _connect_reader(path: Path) -> Database:
    """Open a file for reading, even on a disk that has no room for its `-shm` file."""
    database = connect(path, "ro", any_thread=True)
    try:
        database.value("PRAGMA user_version")  # the first read opens the side files
    except sqlite3.Error as error:
        database.close()
        if error.sqlite_errorcode not in _NO_WAL_INDEX:
            raise
        _drop_bare_wal_header(path)
        # SQLite then indexes the write-ahead log in memory. Unlike `immutable`, this sees all
        # commits, and takes the locks that keep a writer from changing pages under the reader.
        return _connect(_address(path, "mode=ro&readonly_shm=1"), True, temp_in_memory=True)
    return database


def _drop_bare_wal_header(path: Path) -> None:
    """Have SQLite delete a write-ahead log that a crash left with a header and no page.

    With `readonly_shm` it cannot read past one. An exclusive connection needs no `-shm` file.
    """
    with suppress(OSError, sqlite3.OperationalError):
        if path.with_name(f"{path.name}-wal").stat().st_size == _WAL_HEADER_BYTES:
            with closing(connect(path, "rw")) as database:
                database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version;")


def _lacks_scratch_space(path: Path) -> bool:
    """Tell whether temporary copies and sorts, which often go to the same disk, might not fit."""
    return shutil.disk_usage(path.parent).free < 4 * stored_bytes(path)


def _address(path: Path, options: str) -> str:
    return f"{_UNC.sub('file:////', path.absolute().as_uri())}?{options}"


def _connect(address: str, any_thread: bool, temp_in_memory: bool) -> Database:
    database = sqlite3.connect(
        address, uri=True, isolation_level=None, check_same_thread=not any_thread, factory=Database
    )
    if temp_in_memory:
        database.execute("PRAGMA temp_store = MEMORY")
    database.row_factory = sqlite3.Row
    database.changed_timelines = set()
    return database


@contextmanager
def transaction(database: Database, *, write: bool = True) -> Iterator[None]:
    """Commit the block's changes together, or none of them. A reader sees one snapshot."""
    with database:
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield


def is_intact(database: Database) -> bool:
    return database.value("PRAGMA quick_check(1)") == "ok"


def empty_wal(database: Database) -> bool:
    """Drop old pages from the write-ahead log. Return False while a reader still needs them."""
    return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]


def replace_statement(table: str, columns: Sequence[str]) -> str:
    """Return a REPLACE statement that takes its values from a dictionary, by column name."""
    return f"REPLACE INTO {table} ({', '.join(columns)}) VALUES (:{', :'.join(columns)})"


def record_from_row(row: sqlite3.Row) -> Record:
    fields = dict(zip(RECORD_COLUMNS, _record_values(row), strict=True))
    fields["objects"] = _decode_objects(fields["objects"])
    fields["corrected"] = bool(fields["corrected"])
    return Record(**fields)


def record_to_row(record: Record) -> dict[str, object]:
    row = asdict(record)
    row["objects"] = msgspec.json.encode(record.objects).decode()
    return row
