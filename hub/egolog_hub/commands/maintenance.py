"""`egolog hub import`, `withdraw`, `retention`, `backup` and `restore`."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.arguments import YesOption, confirm, require_writable
from egolog.errors import EgologError
from egolog.util.names import folder_name
from egolog.util.tables import printable
from egolog.util.wording import counted
from egolog_hub.store import backups, importing, wearers
from egolog_hub.store.database import NAME, Writer, hub_folder, read_settings, reading
from egolog_hub.store.retention import clock_problem, count_older, cutoff_for, set_retention

_LONGEST_DAYS = 15_000


def import_log(
    log: Annotated[Path, typer.Argument(help="A device's log.sqlite, with any -wal beside it.")],
    device: Annotated[str | None, typer.Option(help="Whose it is, if the log is new here.")] = None,
) -> None:
    """Merge a device's log file, as a sync would."""
    name, count = importing.import_log(log, None if device is None else folder_name(device))
    print(printable(f"Took {counted(count, 'new or revised record')} from {name}."))


def withdraw(
    wearer: Annotated[str, typer.Argument(help="The pseudonym.")], yes: YesOption = False
) -> None:
    """Erase all of a wearer's records and video, for good, and wipe the device that they wear."""
    wearer = folder_name(wearer)
    with reading() as database:
        if not wearers.is_known(database, wearer):
            raise EgologError(f"no wearer is called {wearer!r}; see `egolog hub devices`")
    confirm(f"Erase all that the hub has of {wearer}?", yes)
    with closing(Writer()) as writer:
        backups.remember_withdrawal(wearer)
        with writer.transaction() as database:
            wearers.withdraw(database, wearer)
            wiping, passed_on = wearers.wipe_devices_of(database, wearer)
        _rebuild(writer)
    notes = [
        f"Erased {wearer}.",
        *(f"{device} will be wiped at its next sync." for device in wiping),
        *(f"{device} erases their part at its next sync." for device in passed_on),
        "A device that ran files under that name erases them at its next sync.",
        "Older backups, and exports, still hold it.",
    ]
    print(printable(" ".join(notes)))


def retention(
    days: Annotated[str | None, typer.Argument(help="A number of days, or `forever`.")] = None,
    yes: YesOption = False,
) -> None:
    """Show or set how long the hub keeps records and video. What is older goes at once."""
    if days is not None:
        if days != "forever" and not (days.isdecimal() and 1 <= int(days) <= _LONGEST_DAYS):
            raise EgologError(
                f"{days!r} is not a number of days from 1 to {_LONGEST_DAYS}, or forever"
            )
        limit = None if days == "forever" else int(days)
        with closing(Writer()) as writer:
            with reading() as database:
                older = count_older(database, cutoff_for(limit, time.time()))
            if older:
                confirm(f"Erase {older} records and video files that are older?", yes)
            with writer.transaction() as database:
                set_retention(database, limit)
            _rebuild(writer)
    with reading() as database:
        kept = read_settings(database).retention_days
        if problem := clock_problem(database):
            print(problem)
    print(f"The hub keeps records and video for {counted(round(kept), 'day') if kept else 'ever'}.")


def _rebuild(writer: Writer) -> None:
    if not writer.rebuild():
        raise EgologError(
            "erased, but a running export keeps traces on the disk; repeat this after it"
        )


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Copy the hub into one file, while it serves. Uploaded video is not in it."""
    require_writable(file, hub_folder().glob(f"{NAME}*"))
    backups.back_up(file)
    print(printable(f"Wrote {file}. It holds everyone's events and the hub's key; keep it safe."))


def restore(file: Annotated[Path, typer.Argument(help="From `egolog hub backup`.")]) -> None:
    """Replace the hub with a backup. Devices then send again what it lacks."""
    from egolog_hub.server import sole_server  # slow to import

    with sole_server():
        aside, carried = backups.restore(file)
    notes = [f"Restored {file}."]
    if not carried:
        notes.append(
            "Devices, wearers and keys are as they were then: check `egolog hub devices`, and "
            "repeat any later revoking or assigning. Video that was uploaded since is unknown to "
            "it, and to erasures, until it is uploaded again."
        )
    if any(aside.iterdir()):
        notes.append(f"The database that it replaces is in {aside}, until the next erasure.")
    print(printable(" ".join(notes)))
