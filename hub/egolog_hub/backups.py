"""Backing the hub up, and restoring it without undoing what people have decided since."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log.database import OWNER_ONLY, connect
from egolog.schema.sync import Changes, Erasure
from egolog.util.atomic_write import atomic_write
from egolog.util.home import make_home_folder
from egolog_hub.database import FOLDER, NAME, Writer, hub_folder, reading
from egolog_hub.intake import merge
from egolog_hub.records import resettle
from egolog_hub.retention import enforce_retention
from egolog_hub.timelines import as_boot
from egolog_hub.wearers import withdraw

_REPLACED, _WITHDRAWN = "replaced-", "withdrawn.txt"
_DECISIONS = ("devices", "logs", "assignments", "handovers", "invitations", "keys")


def back_up(path: Path) -> None:
    """One consistent file, with the certificate, and with no trace of what was erased."""
    with reading() as database, atomic_write(path) as draft:
        draft.touch(OWNER_ONLY)
        database.execute("VACUUM INTO ?", [str(draft)])


def restore(backup: Path) -> tuple[Path, bool]:
    """Gives the folder that the present database is moved to, and whether that could be read."""
    if not backup.is_file():
        raise EgologError(f"{backup}: no such file")
    with reading(backup) as database:
        if database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise EgologError(f"{backup}: damaged; restore another backup")
    folder, carried = make_home_folder(FOLDER), False
    with atomic_write(folder / NAME) as draft:
        shutil.copyfile(backup, draft)
        draft.chmod(OWNER_ONLY)
        with closing(connect(draft, "rw")) as database:
            database.execute("PRAGMA journal_mode = WAL")
        aside = Path(tempfile.mkdtemp(prefix=_REPLACED, dir=folder))
        for file in folder.glob(f"{NAME}*"):
            file.rename(aside / file.name)
    with closing(Writer()) as writer:
        with suppress(EgologError), reading(aside / NAME) as old, writer.transaction() as database:
            carried = _carry_over(old, database)
        with writer.transaction() as database:
            for wearer in _remembered_withdrawals():
                withdraw(database, wearer)
            enforce_retention(database)
        writer.rebuild()
    return aside, carried


def remember_withdrawal(wearer: str) -> None:
    """Outside the database, so that it outlasts a restore. What a restore replaced goes too."""
    names = sorted({wearer, *_remembered_withdrawals()})
    with atomic_write(hub_folder() / _WITHDRAWN) as draft:
        draft.touch(OWNER_ONLY)
        draft.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
    for folder in hub_folder().glob(f"{_REPLACED}*"):
        shutil.rmtree(folder)


def _remembered_withdrawals() -> list[str]:
    path = hub_folder() / _WITHDRAWN
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def _carry_over(old: sqlite3.Connection, new: sqlite3.Connection) -> bool:
    """Who wears what, who may sign in, what was uploaded and erased; if both are the same hub."""
    hubs = [database.execute("SELECT * FROM hub").fetchone() for database in (old, new)]
    if hubs[0]["certificate"] != hubs[1]["certificate"]:
        return False
    new.execute("UPDATE hub SET retention_days = ?", [hubs[0]["retention_days"]])
    for table in _DECISIONS:
        new.execute(f"DELETE FROM {table}")
    for table in (*_DECISIONS, "tombstones"):
        for row in old.execute(f"SELECT * FROM {table}"):
            new.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    new.execute(
        """DELETE FROM records WHERE NOT pinned
        AND (log, substr(id, 1, 32)) IN (SELECT log, id FROM tombstones)"""
    )
    for row in old.execute("SELECT * FROM timelines WHERE source ISNULL AND seen > 0"):
        boot = replace(as_boot(row), revision=row["revision"])
        merge(new, row["log"], row["device"], Changes(boots=(boot,)))
    for row in old.execute(
        "SELECT uploads.*, id FROM uploads LEFT JOIN timelines ON number = line"
    ):
        line = "(SELECT number FROM timelines WHERE log = ?1 AND id = ?3)"
        new.execute(
            f"REPLACE INTO uploads VALUES (?1, ?2, {line}, ?4, ?5, ?6, ?7, ?8, ?9)",
            [*row[:2], row["id"], *row[3:9]],
        )
    masks = "SELECT * FROM masks JOIN timelines ON number = line WHERE kind ISNULL"
    for mask in old.execute(masks):
        erasure = Erasure(mask["id"], mask["start"], mask["end"])
        merge(new, mask["log"], mask["device"], Changes(erasures=(erasure,)))
    for (line,) in new.execute("SELECT number FROM timelines").fetchall():
        resettle(new, line)
    return True
