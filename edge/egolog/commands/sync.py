"""The `egolog pair` and `egolog sync` commands."""

from typing import Annotated

import typer

from egolog.commands.printing import report_error
from egolog.log.videos import RECORD_FOLDER, RUN_FOLDER, TEACH_FOLDER
from egolog.schema.sync import Invitation
from egolog.sync.pairing import note_outcome
from egolog.sync.session import Outcome, join
from egolog.util.tables import printable
from egolog.util.wording import counted
from egolog.wearable.syncing import THIS_DEVICE, sync_forever, sync_once


def pair(code: Annotated[str, typer.Argument(help="From `egolog hub invite`.")]) -> None:
    """Join a hub. Syncing then sends it this device's events, and no video unless asked."""
    name = join(Invitation.from_code(code), THIS_DEVICE)
    note_outcome(f"paired as {name}; not yet synced")
    print(printable(f"Paired as {name}. `egolog sync` sends the log."))


def sync(
    upload: Annotated[
        bool, typer.Option("--upload", help="Also send the takes of `teach` and `record`.")
    ] = False,
    clips: Annotated[
        bool, typer.Option("--upload-clips", help="Also send the video that `run` kept.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on syncing whenever the hub is in reach.")
    ] = False,
) -> None:
    """Send what is new to the hub, and take a model that waits there."""
    folders = [RECORD_FOLDER, TEACH_FOLDER] * upload + [RUN_FOLDER] * clips
    if watch:
        for result in sync_forever(folders):
            _print_notes(result) if isinstance(result, Outcome) else report_error(result)
    outcome = Outcome()
    try:
        sync_once(outcome, folders)
        sent = [counted(outcome.records, "record")]
        sent += [counted(outcome.edits, "edit")] * bool(outcome.edits)
        sent += [counted(outcome.files, "video file")] * bool(folders or outcome.files)
        held = f" The hold keeps {counted(outcome.held, 'event')} here." if outcome.held else ""
        print(printable(f"Sent {' and '.join(sent)} as {outcome.name}.{held}"))
    finally:
        _print_notes(outcome)
    if outcome.failed or outcome.lost:
        raise typer.Exit(1)


def _print_notes(outcome: Outcome) -> None:
    for note in outcome.notes:
        print(printable(note), flush=True)
    if outcome.lost:
        print(
            f"The hub has lost {counted(outcome.lost, 'record')} that it once confirmed, and that "
            "this device no longer keeps. Restore a newer backup of the hub, if there is one.",
            flush=True,
        )
