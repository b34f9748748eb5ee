"""Backing the hub up, and restoring it without undoing what people have decided since."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from egolog.errors import EgologError
from egolog.log.database import (
    OWNER_ONLY,
    Database,
    LogError,
    is_intact,
    replace_statement,
)
from egolog.util.atomic_write import atomic_write
from egolog.util.home import make_home_folder
from egolog_hub.store.database import (
    FOLDER,
    HUB_FORMAT,
    NAME,
    REPLACED_PREFIX,
    Writer,
    hub_folder,
    note_erasure,
    read_settings,
    reading,
)
from egolog_hub.store.events import erase, update_records
from egolog_hub.store.retention import enforce_retention
from egolog_hub.store.wearers import withdraw

_WITHDRAWN = "withdrawn.txt"
_DECISIONS = ("devices", "logs", "assignments", "handovers", "invitations", "keys")


def back_up(path: Path) -> None:
    """Write one consistent file, with the certificate, and with no trace of what was erased."""
    with reading() as database, atomic_write(path) as draft:
        draft.touch(OWNER_ONLY)
        with HUB_FORMAT.explained(path):  # a full disk is the backup's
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
    folder = make_home_folder(FOLDER)
    with atomic_write(folder / NAME) as draft:
        shutil.copyfile(backup, draft)
        draft.chmod(OWNER_ONLY)
        with closing(Writer(draft)) as writer:
            carried = _carry_over_from(folder / NAME, writer)
            with writer.transaction() as database:
                for wearer in _remembered_withdrawals():
                    withdraw(database, wearer)
                enforce_retention(database)
            writer.rebuild()
        aside = Path(tempfile.mkdtemp(prefix=REPLACED_PREFIX, dir=folder))
        for file in folder.glob(f"{NAME}*"):
            file.rename(aside / file.name)
    return aside, carried


def remember_withdrawal(wearer: str) -> None:
    """Note a withdrawal outside the database, where a restore cannot undo it."""
    names = sorted({wearer, *_remembered_withdrawals()})
    with atomic_write(hub_folder() / _WITHDRAWN) as draft:
        draft.touch(OWNER_ONLY)
        draft.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")


def _remembered_withdrawals() -> list[str]:
    path = hub_folder() / _WITHDRAWN
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def _carry_over_from(present: Path, restored: Writer) -> bool:
    """Copy what no device can send again, if `present` is readable and is the same hub."""
    with ExitStack() as stack:
        try:
            old = stack.enter_context(reading(present))
            with HUB_FORMAT.explained(present):
                if not is_intact(old):
                    return False
        except EgologError as error:
            if type(error) is LogError:  # a passing failure must not cost what people decided
                raise
            return False
        with restored.transaction() as new:
            if read_settings(old).certificate != read_settings(new).certificate:
                return False
            _carry_over(old, new)
    return True


def _carry_over(old: Database, new: Database) -> None:
    hub = old.execute("SELECT retention_days, clock FROM hub").fetchone()
    new.execute("UPDATE hub SET retention_days = :retention_days, clock = :clock", dict(hub))
    for table in _DECISIONS:
        new.execute(f"DELETE FROM {table}")
    for table in (*_DECISIONS, "tombstones", "withdrawn"):
        _copy(old.execute(f"SELECT * FROM {table}"), new, table)
    numbers = _carry_over_timelines(old, new)
    # A wiped device cannot send its log again, so that is taken as it is now.
    wiped = "log IN (SELECT id FROM logs GROUP BY id HAVING count(until) = count(*))"
    for table in ("records", "model_classes"):
        new.execute(f"DELETE FROM {table} WHERE {wiped}")
        _copy(old.execute(f"SELECT * FROM {table} WHERE {wiped}"), new, table, numbers)
    # A withdrawal finds paths and edits by their records, and must know whose a file is now.
    telling = "content NOTNULL OR timeline_id IN (SELECT timeline_id FROM edits)"
    _copy(old.execute(f"SELECT * FROM records WHERE {telling}"), new, "records", numbers)
    new.execute("UPDATE records SET hidden = 0 WHERE hidden")
    new.execute(
        "DELETE FROM records WHERE (log, substr(id, 1, 32)) IN (SELECT log, id FROM tombstones)"
    )
    _copy(old.execute("SELECT * FROM uploads"), new, "uploads", numbers)
    # Edits that are gone since the backup were erased.
    new.execute("DELETE FROM edits")
    _copy(old.execute("SELECT * FROM edits"), new, "edits", numbers)
    for row in old.execute("SELECT * FROM erasures ORDER BY rowid"):
        number, span = numbers[row["timeline_id"]], (row["start"], row["end"])
        terms = {name: row[name] for name in ("keeps_takes", "ordered", "asked_by")}
        erase(new, number, span, **terms)
    for timeline_id in map(int, new.column("SELECT number FROM timelines")):
        update_records(new, timeline_id)
    note_erasure(new)


def _carry_over_timelines(old: Database, new: Database) -> dict[int, int]:
    """Copy all timelines with their dates. Return each one's new number, by its old one."""
    numbers, rows = {}, old.execute("SELECT * FROM timelines ORDER BY number").fetchall()
    for row in rows:
        query = "SELECT number FROM timelines WHERE log = ? AND id = ?"
        copy = dict(row) | {"number": new.value(query, [row["log"], row["id"]]), "sequence": None}
        number = new.execute(replace_statement("timelines", [*copy]), copy).lastrowid
        assert number
        numbers[row["number"]] = number
    new.executemany(
        "UPDATE timelines SET sequence = ? WHERE number = ?",
        [(numbers[row["sequence"]], numbers[row["number"]]) for row in rows if row["sequence"]],
    )
    return numbers


def _copy(
    rows: Iterable[sqlite3.Row], new: Database, table: str, numbers: dict[int, int] | None = None
) -> None:
    """Store rows in the table of the same name, with their timelines' new `numbers`."""
    statement = replace_statement(
        table, new.column("SELECT name FROM pragma_table_info(?)", [table])
    )
    for row in map(dict, rows):
        if numbers and "timeline_id" in row:
            row["timeline_id"] = numbers.get(row["timeline_id"])
        new.execute(statement, row)
