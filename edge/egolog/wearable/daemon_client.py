"""Carry out a request through the daemon or, if none is running, in this process."""

from contextlib import suppress

from egolog.errors import EgologError
from egolog.log.store import EventLog
from egolog.schema import requests
from egolog.util.home import SERVICE_HOME, home_folder
from egolog.wearable.control_socket import NoDaemonError, ask
from egolog.wearable.request_handler import RequestHandler

_FOR_THE_SERVICE = (requests.Pause, requests.Resume, requests.EraseLast, requests.EraseRange)


def perform(request: requests.OfflineRequest) -> str:
    """Carry out the request and return a sentence that says what was done.

    Raises EgologError if it was not done.
    """
    with suppress(NoDaemonError):
        return ask(request, str)
    controls_camera = isinstance(request, requests.Pause | requests.Resume)
    if (
        isinstance(request, _FOR_THE_SERVICE)
        and SERVICE_HOME.is_dir()
        and home_folder() != SERVICE_HOME
    ):
        raise EgologError(
            f"no daemon is running on {home_folder()}, and nothing was done; "
            f"unset EGOLOG_HOME to reach the service on {SERVICE_HOME}"
        )
    erases = isinstance(request, requests.Erase | requests.Wipe)
    with EventLog.open_for_writing(check=erases) as log:
        done = str(RequestHandler(log.writer).handle(request))
    note = f" No daemon is running on {home_folder()}; this holds for its next start."
    return done + note if controls_camera else done
