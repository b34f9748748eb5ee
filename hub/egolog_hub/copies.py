"""Whole files in and out: a backup of the hub, restoring one, and importing a device's log."""

import shutil
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from egolog.log.database import OWNER_ONLY, connect, connect_reader, read_secret
from egolog.log.outbox import everything
from egolog.schema.drafts import replacing
from egolog.schema.errors import EgologError
from egolog.schema.home import make_home_folder
from egolog.schema.records import device_id
from egolog_hub import devices
from egolog_hub.database import FOLDER, NAME, Writer, hub_folder, reading
from egolog_hub.intake import merge
from egolog_hub.wearers import withdraw


def back_up(path: Path) -> None:
    """One consistent file, with the certificate, and with no trace of what was erased."""
    with reading() as database, replacing(path) as draft:
        draft.touch(OWNER_ONLY)
        database.execute("VACUUM INTO ?", [str(draft)])


def restore(backup: Path) -> Path:
    """Gives the folder to which the present database is moved. Its withdrawals are kept."""
    if not backup.is_file():
        raise EgologError(f"{backup}: no such file")
    with reading(backup) as database:
        if database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise EgologError(f"{backup}: damaged; restore another backup")
    withdrawn = []
    with suppress(EgologError), reading() as database:
        withdrawn = [row[0] for row in database.execute("SELECT wearer FROM withdrawn")]
    folder = make_home_folder(FOLDER)
    with replacing(folder / NAME) as draft:
        shutil.copyfile(backup, draft)
        draft.chmod(OWNER_ONLY)
        with closing(connect(draft, "rw")) as database:
            database.execute("PRAGMA journal_mode = WAL")
        aside = Path(tempfile.mkdtemp(prefix="replaced-", dir=folder))
        for file in hub_folder().glob(f"{NAME}*"):
            file.rename(aside / file.name)
    with closing(Writer()) as writer:
        with writer.transaction() as database:
            for wearer in withdrawn:
                withdraw(database, wearer)
        writer.rebuild()
    return aside


def import_log(path: Path, name: str | None) -> tuple[str, int]:
    """Gives the device, and the number of records that were new or revised."""
    if not path.is_file():
        raise EgologError(f"{path}: no such file; name a device's log.sqlite")
    # Even reading a log needs a writable folder, and a card may be mounted read-only.
    with tempfile.TemporaryDirectory(dir=make_home_folder(FOLDER)) as scratch:
        copy = Path(scratch, "log")
        for suffix in ("", "-wal"):
            if (file := path.with_name(path.name + suffix)).exists():
                shutil.copyfile(file, f"{copy}{suffix}")
        try:
            return _import(copy, name)
        except EgologError as error:
            raise EgologError(str(error).replace(str(copy), str(path))) from None


def _import(path: Path, name: str | None) -> tuple[str, int]:
    with connect_reader(path) as source, closing(Writer()) as writer:
        if source is None:
            raise EgologError(f"{path}: an empty log")
        log, count = device_id(read_secret(source)), 0
        with writer.transaction() as database:
            query = "SELECT device FROM logs WHERE id = ? ORDER BY device = ? DESC, rowid"
            if known := database.execute(query, [log, name]).fetchone():
                device = known[0]
            elif name is None:
                raise EgologError(
                    f"{path}: this log is new to the hub; name its device with --device"
                )
            else:
                row = database.execute("SELECT name FROM devices WHERE name = ?", [name]).fetchone()
                device = row[0] if row else devices.add_device(database, name)
            devices.register_log(database, log, device)
        for changes in everything(source):
            with writer.transaction() as database:
                count += merge(database, log, device, changes)
    return device, count
