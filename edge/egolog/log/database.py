"""Opening the log's SQLite file: its version, its lock, and its failures as one line each."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec

from egolog.errors import EgologError
from egolog.schema.records import Record
from egolog.util.home import home_folder, make_home_folder

LOG_NAME = "log.sqlite"
SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"egol")
OWNER_ONLY = 0o600

_UNC = re.compile("^file://(?!/)")  # SQLite takes a Windows share only as part of the path
_FIELDS = Record.__struct_fields__
_OBJECTS, _CORRECTED = map(_FIELDS.index, ("objects", "corrected"))
_decode_objects = msgspec.json.Decoder(tuple[str, ...]).decode


class LogError(EgologError):
    """The log cannot be used just now, as on a full disk. Nothing was changed."""


class DamagedLogError(LogError):
    pass


@contextmanager
def connect_reader(path: Path | None = None) -> Iterator[sqlite3.Connection | None]:
    """A read-only connection, or None while there is no log."""
    path = path or home_folder() / LOG_NAME
    if not path.exists():
        yield None
        return
    with explained(path), closing(connect(path, "ro", any_thread=True)) as database:
        yield database if _holds_log(database, path) else None


@contextmanager
def hold_log(wait_s: float) -> Iterator[Path]:
    """The log's path, for as long as nobody else may write to it."""
    import filelock  # slow to import, and readers need none

    path = make_home_folder() / LOG_NAME
    try:
        lock = filelock.FileLock(path.with_suffix(".lock"), mode=OWNER_ONLY).acquire(wait_s)
    except filelock.Timeout:
        raise EgologError(
            f"{path}: another egolog is writing to this log; let it finish or stop it "
            "(the service, with `sudo systemctl stop egolog`)"
        ) from None
    with lock:
        yield path


def connect_writer(path: Path, check: bool = True) -> sqlite3.Connection:
    """For the holder of the log alone. Creates the log if there is none."""
    if not path.exists():
        path.touch(OWNER_ONLY)  # SQLite gives its side files the same permissions
    with explained(path), ExitStack() as on_failure:
        database = on_failure.enter_context(closing(connect(path, "rw")))
        _prepare_for_writing(database, path, check)
        on_failure.pop_all()
    return database


def connect(path: Path, mode: str, any_thread: bool = False) -> sqlite3.Connection:
    address = f"{_UNC.sub('file:////', path.absolute().as_uri())}?mode={mode}"
    database = sqlite3.connect(
        address, uri=True, isolation_level=None, check_same_thread=not any_thread
    )
    database.row_factory = sqlite3.Row
    return database


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns the failures of the database at `path` into one line each."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise LogError(f"{path}: {error}; check its permissions and the free space") from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:  # its other subclasses are our own mistakes
            raise
        raise _damaged(path) from error


def read_secret(database: sqlite3.Connection) -> str:
    return str(database.execute("SELECT secret FROM log").fetchone()[0])


def record_from_row(row: sqlite3.Row) -> Record:
    """The record in a row of the `records` table, which starts with its fields."""
    values = [*row[: len(_FIELDS)]]
    values[_OBJECTS] = _decode_objects(values[_OBJECTS])
    values[_CORRECTED] = bool(values[_CORRECTED])
    return Record(**dict(zip(_FIELDS, values, strict=True)))


def source_name(path: Path) -> str:
    """A path as the log spells it: absolute, valid Unicode, and a link under its own name."""
    absolute = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    return str(absolute).encode(errors="backslashreplace").decode()


def _damaged(path: Path) -> DamagedLogError:
    return DamagedLogError(
        f"{path}: the log is damaged; the next `egolog run` sets it aside and saves what it can"
    )


def _holds_log(database: sqlite3.Connection, path: Path) -> bool:
    """False for an empty database. Anything but that or a log of our version is refused."""
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application == version == tables == 0:
        return False
    if application != APPLICATION_ID:
        raise EgologError(f"{path}: not an egolog log; move it aside to start a new log")
    if version > SCHEMA_VERSION:
        raise EgologError(
            f"{path}: written by a newer egolog (log version {version}, "
            f"this one reads {SCHEMA_VERSION}); upgrade egolog"
        )
    return True


def _prepare_for_writing(database: sqlite3.Connection, path: Path, check: bool) -> None:
    exists = _holds_log(database, path)
    if check and database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise _damaged(path)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
        "PRAGMA wal_autocheckpoint = 1000;"
    )
    if not exists:
        tables = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        database.executescript(
            f"BEGIN; {tables} PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
        )
