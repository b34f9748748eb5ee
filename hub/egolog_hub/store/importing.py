"""Importing a device's log file, by the code that a sync uses."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from egolog.errors import EgologError
from egolog.log.log_file import connect_reader, read_secret
from egolog.log.outbox import everything
from egolog.schema.records import device_id
from egolog.util.home import make_home_folder
from egolog_hub.store import devices
from egolog_hub.store.database import FOLDER, Writer
from egolog_hub.store.intake import merge


def import_log(path: Path, name: str | None) -> tuple[str, int]:
    """Merge a log file. Return its device, and the number of records that were new or revised."""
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
                device = known["device"]
            elif name is None:
                raise EgologError(
                    f"{path}: this log is new to the hub; name its device with --device"
                )
            else:
                row = database.execute("SELECT name FROM devices WHERE name = ?", [name]).fetchone()
                device = row["name"] if row else devices.add_device(database, name)
            devices.register_log(database, log, device)
        for changes in everything(source):
            with writer.transaction() as database:
                count += merge(database, log, device, changes, trusted=True)
    return device, count
