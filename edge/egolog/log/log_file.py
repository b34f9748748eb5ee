"""Finding, locking and opening the log in the home folder."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from egolog.errors import EgologError
from egolog.log.database import OWNER_ONLY, Database, FileFormat, connect, is_intact
from egolog.log.old_corrections import convert_corrections
from egolog.util.home import home_folder, make_home_folder

LOG_NAME = "log.sqlite"


def _convert_corrections(database: Database) -> None:
    database.executemany(
        "INSERT OR IGNORE INTO model_classes (model, kind, label, declared) VALUES (?, ?, ?, 0)",
        [(found.model, found.kind, found.label) for _, found in convert_corrections(database)],
    )


LOG_FORMAT = FileFormat(
    name="log",
    application_id=int.from_bytes(b"egol"),
    folder=Path(__file__).with_name("migrations"),
    data_steps={2: _convert_corrections},
    if_foreign="not an egolog log; move it aside to start a new log",
    if_damaged="the log is damaged; the next `egolog run` sets it aside and saves what it can",
)


@contextmanager
def connect_reader(path: Path | None = None) -> Iterator[Database | None]:
    """Yield a read-only connection, or None while there is no log."""
    path = path or home_folder() / LOG_NAME
    if not path.exists():
        yield None
        return
    with LOG_FORMAT.reading(path) as database:
        yield database


@contextmanager
def lock_log(wait_s: float) -> Iterator[Path]:
    """Keep all other writers out, and yield the log's path."""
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


def connect_writer(path: Path, check: bool = True, version: int | None = None) -> Database:
    """Open the log for the holder of its lock, creating or migrating it if needed.

    With `check`, the whole file is first searched for damage. With `version`, migrations stop
    there.
    """
    if not path.exists():
        path.touch(OWNER_ONLY)  # SQLite gives its side files the same permissions
    with LOG_FORMAT.explained(path), ExitStack() as on_failure:
        database = on_failure.enter_context(closing(connect(path, "rw")))
        LOG_FORMAT.stored_version(database, path)  # a file that is refused must stay untouched
        if check and not is_intact(database):
            raise LOG_FORMAT.damaged(path)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            # The disk may fill while this is open, and an erasure must not need temporary files.
            "PRAGMA wal_autocheckpoint = 1000; PRAGMA temp_store = MEMORY;"
        )
        LOG_FORMAT.migrate(database, path, version)
        on_failure.pop_all()
    return database


def read_secret(database: Database) -> str:
    """Return the secret that proves to a hub whose log this is."""
    return str(database.value("SELECT secret FROM log"))


def source_name(path: Path) -> str:
    """Return a path as the log spells it: absolute, valid Unicode, and a link by its own name."""
    absolute = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    return str(absolute).encode(errors="backslashreplace").decode()
