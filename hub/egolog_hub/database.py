"""The hub's SQLite file. The server and commands take turns to write, under a lock."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from egolog.errors import EgologError
from egolog.log.database import OWNER_ONLY, DamagedLogError, LogError, connect, explained
from egolog.util.home import home_folder, make_home_folder

FOLDER, NAME = "hub", "hub.sqlite"
SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"egoh")
LOOPBACK, DEFAULT_PORT = "127.0.0.1", 8470

_WAIT_S = 60.0


def hub_folder() -> Path:
    return home_folder() / FOLDER


@contextmanager
def reading(path: Path | None = None) -> Iterator[sqlite3.Connection]:
    path = path or hub_folder() / NAME
    if not path.exists():
        raise EgologError(f"{path}: there is no hub here; start one with `egolog hub serve`")
    with _explained(path), closing(connect(path, "ro", any_thread=True)) as database:
        _require_hub(database, path)
        yield database


class Writer:
    """One connection for any number of threads. Creates the hub if there is none."""

    def __init__(self) -> None:
        from filelock import FileLock  # slow to import, and readers need none

        self.path = make_home_folder(FOLDER) / NAME
        self._threads = threading.Lock()
        self._processes = FileLock(self.path.with_suffix(".lock"), _WAIT_S, OWNER_ONLY)
        with self._turn():
            if not self.path.exists():
                self.path.touch(OWNER_ONLY)
            self._database = connect(self.path, "rw", any_thread=True)
            if self._database.execute("SELECT 1 FROM sqlite_schema").fetchone() is None:
                self._create()
            _require_hub(self._database, self.path)
            self._database.executescript(
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -65536;"
                "PRAGMA wal_autocheckpoint = 10000;"
            )

    def close(self) -> None:
        with self._turn():
            self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """If it erased anything, the write-ahead log is emptied of the old pages afterwards."""
        with self._turn():
            with self._database as database:
                database.execute("BEGIN IMMEDIATE")
                before = _erasures(database)
                yield database
                erased = _erasures(database) > before
            if erased:
                self._empty_log()

    def rebuild(self) -> bool:
        """Leave no trace of what was erased. False while a reader still holds old pages."""
        with self._turn():
            if not _erasures(self._database):
                return True
            self._database.execute("VACUUM")
            if clean := self._empty_log():
                self._database.execute("UPDATE hub SET erasures = 0")
            return clean

    def _empty_log(self) -> bool:
        return not self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    @contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            with self._threads, self._processes, _explained(self.path):
                yield
        except TimeoutError:
            raise LogError(f"{self.path}: busy with another command; try again") from None

    def _create(self) -> None:
        from egolog_hub.certificate import make_certificate  # slow to import

        tables = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        self._database.executescript(
            f"PRAGMA journal_mode = WAL; BEGIN; {tables} PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {SCHEMA_VERSION};"
        )
        self._database.execute(
            "INSERT INTO hub (certificate, host, port) VALUES (?, ?, ?)",
            [make_certificate(), LOOPBACK, DEFAULT_PORT],
        )
        self._database.commit()


@contextmanager
def writing() -> Iterator[sqlite3.Connection]:
    """One transaction, for a command."""
    with closing(Writer()) as writer, writer.transaction() as database:
        yield database


def note_erasure(database: sqlite3.Connection) -> None:
    database.execute("UPDATE hub SET erasures = erasures + 1")


def _erasures(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT erasures FROM hub").fetchone()[0])


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        with explained(path):
            yield
    except DamagedLogError:
        raise DamagedLogError(
            f"{path}: damaged, or no database; see `egolog hub restore`"
        ) from None


def _require_hub(database: sqlite3.Connection, path: Path) -> None:
    query = "SELECT * FROM pragma_application_id, pragma_user_version"
    application, version = database.execute(query).fetchone()
    if application != APPLICATION_ID:
        raise EgologError(f"{path}: not the database of an egolog hub")
    if version > SCHEMA_VERSION:
        raise EgologError(f"{path}: written by a newer egolog (hub version {version}); upgrade")
