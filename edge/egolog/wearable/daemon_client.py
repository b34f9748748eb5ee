"""Carry out a request through the daemon or, if none is running, in this process."""

from contextlib import suppress

from egolog.errors import EgologError
from egolog.log.clock import Clock
from egolog.log.log_file import lock_log
from egolog.log.store import EventLog
from egolog.schema import requests
from egolog.schema.boots import Boot
from egolog.util.home import SERVICE_HOME, home_folder
from egolog.wearable.control_socket import NoDaemonError, ask
from egolog.wearable.pause_state import PauseState
from egolog.wearable.request_handler import RequestHandler
from egolog.wearable.status import boots_now

_FOR_THE_SERVICE = (requests.Pause, requests.Resume, requests.EraseLast, requests.EraseRange)
_LOCK_WAIT_S = 5.0


def perform(request: requests.OfflineRequest) -> str:
    """Carry out the request and return a sentence that says what was done.

    Raises EgologError if it was not done.
    """
    with suppress(NoDaemonError):
        return ask(request, str)
    if (
        isinstance(request, _FOR_THE_SERVICE)
        and SERVICE_HOME.is_dir()
        and home_folder() != SERVICE_HOME
    ):
        raise EgologError(
            f"no daemon is running on {home_folder()}, and nothing was done; "
            f"unset EGOLOG_HOME to reach the service on {SERVICE_HOME}"
        )
    if isinstance(request, requests.Pause | requests.Resume):
        return _pause_or_resume(request)
    erases = isinstance(request, requests.Erase | requests.Wipe)
    with EventLog.open_for_writing(check=erases) as log:
        return str(RequestHandler(log.writer).handle(request))


def _pause_or_resume(request: requests.Pause | requests.Resume) -> str:
    """Change the pause without writing to the log, whose state must never stand in the way."""
    with lock_log(_LOCK_WAIT_S):  # or a daemon that is just starting could miss the change
        clock = Clock()
        boot = Boot(clock.boot_id, 0)  # undated, which can only make a pause last longer
        with suppress(EgologError):
            boot = boots_now()[-1]
        done = PauseState().handle(request, boot, clock.now())
    return f"{done} No daemon is running on {home_folder()}; this holds for its next start."
