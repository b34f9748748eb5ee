"""Record takes for a command, through the running daemon or else a temporary one.

A take is a recording of a set length that a user asked for, as with `egolog teach`.
"""

import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from egolog.config.settings import load_settings
from egolog.errors import EgologError
from egolog.schema.requests import AskStatus, AskTake, StartTake, Status, TakeReport
from egolog.sources.live.opening import camera_opener
from egolog.wearable.control_socket import NoDaemonError, ask

_POLL_S = 0.1


@contextmanager
def ensure_daemon(source: str | None) -> Iterator[None]:
    """Make sure that a daemon is running on `source`, or by default on the settings' camera."""
    try:
        camera = ask(AskStatus(), Status).camera
    except NoDaemonError:
        camera = None
    if camera is None:
        with _own_daemon(source):
            yield
    elif source in (None, camera):
        yield
    else:
        raise EgologError(f"the daemon is running with {camera}; leave out --source")


def record_take(take: StartTake, announcement: str = "") -> tuple[TakeReport, bool]:
    """Start a take and wait for it. Return its report, and whether Ctrl-C ended it early."""
    with suppress(KeyboardInterrupt):
        ask(take, type(None))
        if announcement:
            print(announcement, file=sys.stderr)
        while (report := ask(AskTake(), TakeReport)).running:
            time.sleep(_POLL_S)
        return report, False
    return ask(AskTake(stop=True), TakeReport), True


@contextmanager
def _own_daemon(source: str | None) -> Iterator[None]:
    """Run a daemon on a thread of this process for the length of the block.

    It has no model, so it logs no events, but `pause` and `erase` reach it like any other.
    """
    from egolog.wearable.daemon import open_daemon  # a client has no need of numba

    settings = load_settings()
    settings = replace(settings, camera=source or settings.camera)
    opener = camera_opener(settings.camera, rotation=settings.rotation, rate=settings.rate)
    listening, stop = threading.Event(), threading.Event()

    def serve() -> None:
        with open_daemon(settings, opener) as daemon:
            listening.set()
            while not stop.is_set():  # past the end of a file, to give the take's report
                daemon.run(stop)

    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(serve)
        served.add_done_callback(lambda _: listening.set())
        try:
            listening.wait()
            if not served.done():
                yield
        finally:
            stop.set()
            served.result()
