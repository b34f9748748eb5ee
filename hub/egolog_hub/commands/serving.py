"""`egolog hub serve` and `invite`."""

import ipaddress
import socket
import sys
from contextlib import suppress
from typing import Annotated

import typer

from egolog.commands.times import parse_duration
from egolog.errors import EgologError
from egolog.schema.sync import Invitation
from egolog.util.names import folder_name
from egolog.util.tables import printable
from egolog.util.wording import spoken_duration
from egolog_hub.store import access, devices
from egolog_hub.store.database import DEFAULT_PORT, LOOPBACK, read_settings, writing

_EVERYWHERE = ("0.0.0.0", "::")


def serve(
    host: Annotated[
        str | None,
        typer.Option(
            help="0.0.0.0 lets other machines reach it. By default as last time; "
            f"at first {LOOPBACK}."
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help=f"By default as last time; at first {DEFAULT_PORT}."),
    ] = None,
) -> None:
    """Take what devices send, and serve the timeline, until Ctrl-C."""
    from egolog_hub import server  # slow to import

    def announce(host: str, port: int, pages: str) -> None:
        reach = " Only this machine can reach it; see --host." if _is_loopback(host) else ""
        print(f"The hub listens on https://{host}:{port}.{reach}")
        print(f"Read the timeline at {pages}", flush=True)

    if host is None:  # or a restart would cut off every paired device
        with writing() as database:
            host = read_settings(database).host
    server.serve(host, port, announce)


def invite(
    name: Annotated[str, typer.Argument(help="What to call the device.")],
    wearer: Annotated[str | None, typer.Option(help="A pseudonym for who wears it.")] = None,
    hold: Annotated[
        float | None,
        typer.Option(
            parser=parse_duration,
            metavar="TIME",
            help="Keep events on the device this long, so that the wearer can erase first.",
        ),
    ] = None,
    expires: Annotated[
        float, typer.Option(parser=parse_duration, metavar="TIME", help="How long the code lasts.")
    ] = "1d",  # type: ignore[assignment]
    address: Annotated[
        str | None, typer.Option(help="The name or IP address at which the device finds the hub.")
    ] = None,
) -> None:
    """Print the line that pairs one device."""
    from egolog_hub.certificate import fingerprint  # slow to import

    name, wearer = folder_name(name), None if wearer is None else folder_name(wearer)
    with writing() as database:
        hub = read_settings(database)
        secret = devices.invite(database, name, wearer, hold, expires)
    hosts = (address,) if address else _addresses(hub.host)
    code = Invitation(hosts, hub.port, fingerprint(hub.certificate), secret).as_code()
    print(f"egolog pair {code}")
    notes = [f"Paste that on the device. It works once, within {spoken_duration(expires)}."]
    if _is_loopback(hub.host):
        notes.append(
            "The hub listens on this machine only, so no other device can reach it: "
            "run `egolog hub serve --host 0.0.0.0`, and invite again."
        )
    print(printable(" ".join(notes)), file=sys.stderr)


def key(
    name: Annotated[str | None, typer.Argument(help="Whose it is. Leave out to list them.")] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Sign its holder out for good.")] = False,
) -> None:
    """Print a new key, which signs a person or a program in to read and correct all diaries."""
    with writing() as database:
        if name is None:
            lines = access.key_names(database)
        elif not revoke:
            lines = [access.make_key(database, folder_name(name))]
        elif access.revoke_key(database, folder_name(name)):
            lines = [f"Revoked the key of {name}."]
        else:
            raise EgologError(f"no key is called {name!r}; `egolog hub key` lists them")
    print(*map(printable, lines), sep="\n")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _addresses(host: str) -> tuple[str, ...]:
    """Return the hosts that a device should try: the address, then names in case that changes."""
    if host not in _EVERYWHERE:
        return (host,)
    name, own = socket.gethostname().partition(".")[0], []
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(("192.0.2.1", 9))  # sends nothing, but picks the interface that leads out
        own.append(probe.getsockname()[0])
    return (*own, f"{name}.local", name)
