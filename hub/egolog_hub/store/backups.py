"""Backing the hub up, and restoring it without undoing what people have decided since."""

import shutil
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log.database import OWNER_ONLY, Database, connect, is_intact, replace_statement
from egolog.schema.sync import Changes, Erasure
from egolog.util.atomic_write import atomic_write
from egolog.util.home import make_home_folder
from egolog_hub.store.database import FOLDER, NAME, Writer, hub_folder, read_settings, reading
from egolog_hub.store.events import update_records
from egolog_hub.store.intake import merge
from egolog_hub.store.retention import enforce_retention
from egolog_hub.store.timelines import as_boot
from egolog_hub.store.wearers import withdraw

_REPLACED, _WITHDRAWN = "replaced-", "withdrawn.txt"
_DECISIONS = ("devices", "logs", "assignments", "handovers", "invitations", "keys")


def back_up(path: Path) -> None:
    """Write one consistent file, with the certificate, and with no trace of what was erased."""
    with reading() as database, atomic_write(path) as draft:
        draft.touch(OWNER_ONLY)
        database.execute("VACUUM INTO ?", [str(draft)])


def restore(backup: Path) -> tuple[Path, bool]:
    """Replace the database with a backup.

    Return the folder that the present one is moved to, and whether that one could be read.
    """
    if not backup.is_file():
        raise EgologError(f"{backup}: no such file")
    with reading(backup) as database:
        if not is_intact(database):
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
    """Note a withdrawal where a restore cannot undo it, and delete databases that one replaced."""
    names = sorted({wearer, *_remembered_withdrawals()})
    with atomic_write(hub_folder() / _WITHDRAWN) as draft:
        draft.touch(OWNER_ONLY)
        draft.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
    for folder in hub_folder().glob(f"{_REPLACED}*"):
        shutil.rmtree(folder)


def _remembered_withdrawals() -> list[str]:
    path = hub_folder() / _WITHDRAWN
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def _carry_over(old: Database, new: Database) -> bool:
    """Copy assignments, keys, uploads and erasures, and tell whether both are the same hub."""
    if (settings := read_settings(old)).certificate != read_settings(new).certificate:
        return False
    new.execute("UPDATE hub SET retention_days = ?", [settings.retention_days])
    for table in _DECISIONS:
        new.execute(f"DELETE FROM {table}")
    for table in (*_DECISIONS, "tombstones"):
        for row in old.execute(f"SELECT * FROM {table}"):
            new.execute(replace_statement(table, row.keys()), dict(row))
    new.execute(
        "DELETE FROM records WHERE (log, substr(id, 1, 32)) IN (SELECT log, id FROM tombstones)"
    )
    for row in old.execute("SELECT * FROM timelines WHERE source ISNULL AND seen > 0"):
        boot = replace(as_boot(row), revision=row["revision"])
        merge(new, row["log"], row["device"], Changes(boots=(boot,)))
    for row in old.execute("SELECT * FROM uploads"):
        name = old.value("SELECT id FROM timelines WHERE number = ?", [row["timeline_id"]])
        query = "SELECT number FROM timelines WHERE log = ? AND id = ?"
        renumbered = dict(row) | {"timeline_id": new.value(query, [row["log"], name])}
        new.execute(replace_statement("uploads", row.keys()), renumbered)
    for row in old.execute("SELECT * FROM erasures JOIN timelines ON number = timeline_id"):
        erasure = Erasure(row["id"], row["start"], row["end"])
        merge(new, row["log"], row["device"], Changes(erasures=(erasure,)))
    for timeline_id in map(int, new.column("SELECT number FROM timelines")):
        update_records(new, timeline_id)
    return True
