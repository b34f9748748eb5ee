"""Read the wearable's status from the daemon or, if none is running, from its files."""

from contextlib import suppress

from msgspec.structs import replace

from egolog.config.settings import load_settings
from egolog.log.clock import Clock
from egolog.log.live import PresentBoot, read_boots
from egolog.log.log_file import connect_reader
from egolog.schema.boots import Boot
from egolog.schema.requests import AskStatus, Status
from egolog.sync.pairing import last_outcome
from egolog.wearable.control_socket import NoDaemonError, ask
from egolog.wearable.health import base_status
from egolog.wearable.pause_state import PauseState


def read_status() -> Status:
    return replace(_own_status(), hub=last_outcome())


def _own_status() -> Status:
    with suppress(NoDaemonError):
        return ask(AskStatus(), Status)
    boot = boots_now()[-1]
    left = PauseState().pause_left(boot, boot.seen)
    status = base_status("not running", load_settings().camera, boot, boot.seen, left)
    return replace(status, problems=("it will start paused; see `egolog resume`",) * bool(left))


def boots_now() -> list[Boot]:
    """Return this device's boots, oldest first. The last is the current boot, up to now."""
    clock = Clock()
    with connect_reader() as database:
        boots = read_boots(database)
    present = PresentBoot(boots, clock.boot_id)
    present.anchor(clock.reading())
    return present.among(boots, clock.now())
