"""`egolog hub devices`, `assign`, `handover`, `deploy` and `revoke`."""

from datetime import datetime
from typing import Annotated

import typer

from egolog.commands.arguments import ModelArgument
from egolog.commands.printing import FormatOption, write_rows
from egolog.commands.times import parse_time
from egolog.log.queries import EVERYONE
from egolog.util.names import folder_name
from egolog.util.tables import Format, Row, printable
from egolog_hub.overview import DeviceState, device_states
from egolog_hub.store import deployments, wearers
from egolog_hub.store import devices as registry
from egolog_hub.store.database import reading, writing

DeviceArgument = Annotated[str, typer.Argument(help="Its name on the hub.")]
WearerArgument = Annotated[str | None, typer.Argument(help="A pseudonym; leave out for nobody.")]


def devices(output_format: FormatOption = Format.TABLE) -> None:
    """List the devices: wearer, last sync, model and health."""
    columns = "device", "wearer", "last_sync", "state", "model", "problems", "notes"
    with reading() as database:
        write_rows(columns, map(_row, device_states(database, EVERYONE)), output_format)


def _row(device: DeviceState) -> Row:
    synced, status = device.last_sync and _local(device.last_sync), device.status
    state, model = (status.state, (status.model or "")[:12] or None) if status else (None, None)
    return device.name, device.wearer, synced, state, model, (*device.problems,), (*device.notes,)


def _local(time: float) -> str:
    return datetime.fromtimestamp(time).astimezone().isoformat(timespec="seconds")


def assign(
    device: DeviceArgument,
    wearer: WearerArgument = None,
    start: Annotated[
        datetime | None,
        typer.Option(
            "--from",
            parser=parse_time,
            metavar="TIME",
            help="By default now; for a device's first wearer, from the beginning.",
        ),
    ] = None,
) -> None:
    """Say who wears a device from when. To pass one on, use `handover`, which also wipes it."""
    wearer = None if wearer is None else folder_name(wearer)
    with writing() as database:
        device = registry.known_device(database, device)
        if start:
            wearers.assign(database, device, wearer, since := start.timestamp())
        else:
            since = wearers.assign_from_now(database, device, wearer)
        listed = wearers.list_assignments(database, EVERYONE)
    until = min((a.start for a in listed if a.device == device and a.start > since), default=None)
    when = (_local(since) if since else "the beginning") + (
        f" until {_local(until)}" if until else ""
    )
    print(printable(f"{device} is worn by {wearer or 'nobody'} from {when}."))


def assignments(output_format: FormatOption = Format.TABLE) -> None:
    """List who wore each device from when. To mend one, assign again with the same --from."""
    with reading() as database:
        rows = wearers.list_assignments(database, EVERYONE)
    shown = ((device, _local(start) if start else None, wearer) for device, start, wearer in rows)
    write_rows(("device", "from", "wearer"), shown, output_format)


def handover(
    device: DeviceArgument,
    wearer: WearerArgument = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Call off one that waits.")] = False,
) -> None:
    """At its next sync the device pauses, sends its log, and wipes itself for its next wearer.

    It waits for takes, and for clips that are set to upload. Other clips are deleted.
    """
    wearer = None if wearer is None else folder_name(wearer)
    with writing() as database:
        device = registry.known_device(database, device)
        if cancel:
            wearers.cancel_handover(database, device)
            print(printable(f"No handover waits for {device}. If it has paused, resume it there."))
            return
        wearers.order_handover(database, device, wearer)
    print(printable(f"Keep {device} in reach until `egolog hub devices` shows its new wearer."))


def deploy(
    model_file: ModelArgument,
    names: Annotated[list[str], typer.Argument(metavar="DEVICE...", help="Their names.")],
) -> None:
    """Send a model to devices. Each tries it when it syncs, and keeps its own if it fails."""
    from egolog.recognition.model_file import load_model  # slow to import

    load_model(model_file)
    with writing() as database:
        for name in names:
            device = registry.known_device(database, name)
            deployments.deploy(database, model_file.read_bytes(), device)
    print("It goes with the next sync. `egolog hub devices` shows how it fared.")


def revoke(device: DeviceArgument) -> None:
    """Refuse a device's token, as when it is lost. What it sent stays."""
    with writing() as database:
        revoked = registry.revoke(database, registry.known_device(database, device))
    print(printable(f"Revoked {', '.join(revoked)}." if revoked else f"{device} was not paired."))
