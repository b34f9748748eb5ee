"""The hub's SQLite file. The server and commands take turns to write to it, under a lock."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from egolog.errors import EgologError
from egolog.log.database import (
    OWNER_ONLY,
    Database,
    FileFormat,
    LogError,
    connect,
    empty_wal,
    transaction,
)
from egolog.log.edit_tables import refresh_diary, track_changes
from egolog.log.old_corrections import convert_corrections
from egolog.util.home import home_folder, make_home_folder

FOLDER, NAME = "hub", "hub.sqlite"
LOOPBACK, DEFAULT_PORT = "127.0.0.1", 8470

REPLACED_PREFIX = "replaced-"  # of the folders that a restore moves the database to

_WAIT_S = 60.0
_QUICK_REBUILD_BYTES = 100_000_000  # a larger file would keep all other writers waiting


class HubSettings(NamedTuple):
    certificate: str  # PEM, with its private key
    host: str  # where it last listened
    port: int
    retention_days: float | None


def _create_hub(database: Database) -> None:
    from egolog_hub.certificate import make_certificate  # slow to import

    database.execute(
        "INSERT INTO hub (certificate, host, port) VALUES (?, ?, ?)",
        [make_certificate(), LOOPBACK, DEFAULT_PORT],
    )


def _convert_corrections(database: Database) -> None:
    database.executemany(
        """INSERT OR IGNORE INTO model_classes (model, kind, label, log, declared)
        SELECT ?, ?, ?, log, 0 FROM timelines WHERE number = ?""",
        [(r.model, r.kind, r.label, timeline) for timeline, r in convert_corrections(database)],
    )


HUB_FORMAT = FileFormat(
    name="hub",
    application_id=int.from_bytes(b"egoh"),
    folder=Path(__file__).with_name("migrations"),
    data_steps={1: _create_hub, 2: _convert_corrections},
    if_foreign="not the database of an egolog hub",
    if_damaged="damaged, or no database; see `egolog hub restore`",
)


def hub_folder() -> Path:
    return home_folder() / FOLDER


@contextmanager
def reading(path: Path | None = None) -> Iterator[Database]:
    """Yield a read-only connection to the hub's database, or to a copy of it at `path`."""
    path = path or hub_folder() / NAME
    if not path.exists():
        raise EgologError(f"{path}: there is no hub here; start one with `egolog hub serve`")
    with HUB_FORMAT.reading(path) as database:
        if database is None:
            raise EgologError(f"{path}: {HUB_FORMAT.if_foreign}")
        yield database


class Writer:
    """One connection for any number of threads. It creates or migrates the database if needed."""

    def __init__(self, path: Path | None = None) -> None:
        from filelock import FileLock  # slow to import, and readers need none

        self.path = path or make_home_folder(FOLDER) / NAME
        self._threads = threading.Lock()
        self._processes = FileLock(self.path.with_suffix(".lock"), _WAIT_S, OWNER_ONLY)
        with self._locked(), ExitStack() as on_failure:
            if not self.path.exists():
                self.path.touch(OWNER_ONLY)
            database = on_failure.enter_context(closing(connect(self.path, "rw", any_thread=True)))
            HUB_FORMAT.stored_version(database, self.path)  # a refused file must stay untouched
            database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                "PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 10000;"
            )
            HUB_FORMAT.migrate(database, self.path)
            track_changes(database)
            self._database = database
            on_failure.pop_all()

    def close(self) -> None:
        with self._locked():
            self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[Database]:
        """Yield the connection. After an erasure, its traces are removed from the files."""
        with self._locked():
            with transaction(database := self._database):
                before = _erasure_count(database)
                yield database
                refresh_diary(database)
                erased = _erasure_count(database) > before
            if erased:
                # They hold what was just erased, and may be too damaged to edit.
                for folder in self.path.parent.glob(f"{REPLACED_PREFIX}*"):
                    shutil.rmtree(folder, ignore_errors=True)
                if empty_wal(database) and self.path.stat().st_size <= _QUICK_REBUILD_BYTES:
                    with suppress(sqlite3.OperationalError):  # no room; `rebuild` tries again
                        self._rebuild()

    def rebuild(self) -> bool:
        """Remove all traces of what was erased. Return False while a reader holds old pages."""
        with self._locked():
            return not _erasure_count(self._database) or self._rebuild()

    def _rebuild(self) -> bool:
        self._database.execute("VACUUM")
        if clean := empty_wal(self._database):
            self._database.execute("UPDATE hub SET erasures = 0")
        return clean

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with self._threads, self._processes, HUB_FORMAT.explained(self.path):
                yield
        except TimeoutError:
            raise LogError(f"{self.path}: busy with another command; try again") from None


@contextmanager
def writing() -> Iterator[Database]:
    """Open the database for a command's one transaction."""
    with closing(Writer()) as writer, writer.transaction() as database:
        yield database


def read_settings(database: Database) -> HubSettings:
    row = database.execute(f"SELECT {', '.join(HubSettings._fields)} FROM hub").fetchone()
    return HubSettings(**row)


def set_address(database: Database, host: str, port: int) -> None:
    database.execute("UPDATE hub SET host = ?, port = ?", [host, port])


def note_erasure(database: Database, log: str | None = None) -> None:
    """Call this after destroying rows of one log, or of any.

    It drops the labels that no record needs any more, and has the file rebuilt.
    """
    own, values = ("log = ?1", [log]) if log else ("TRUE", [])
    database.execute(
        f"""DELETE FROM model_classes WHERE {own} AND iif(declared,
            (log, model) NOT IN (SELECT DISTINCT log, model FROM records WHERE {own}),
            (log, model, kind, label)
                NOT IN (SELECT DISTINCT log, model, kind, label FROM records WHERE {own}))""",
        values,
    )
    database.execute("UPDATE hub SET erasures = erasures + 1")


def _erasure_count(database: Database) -> int:
    return int(database.execute("SELECT erasures FROM hub").fetchone()["erasures"])
