"""The `egolog daemon` command, which also serves `egolog run` with a camera."""

import signal
import sys
import threading
from pathlib import Path

from msgspec.structs import replace

from egolog.config.settings import MODEL_NAME, RecordMode, load_settings
from egolog.errors import EgologError
from egolog.sources.live.opening import camera_opener
from egolog.util.home import home_folder
from egolog.util.tables import printable


def daemon() -> None:
    """Run the installed model on the camera in the settings, until stopped.

    With no model it waits with the camera off, ready for `teach`, `record` and `install`.
    """
    serve(None, None, None)


def serve(model_file: Path | None, camera: str | None, record: RecordMode | None) -> None:
    """Run the daemon until it is stopped. An argument that is None comes from the home folder."""
    from egolog.wearable.daemon import open_daemon

    settings = load_settings()
    settings = replace(settings, camera=camera or settings.camera, record=record or settings.record)
    opener = camera_opener(settings.camera, rotation=settings.rotation, rate=settings.rate)
    stop, installed = threading.Event(), home_folder() / MODEL_NAME
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: stop.set())
    with open_daemon(settings, opener) as running:
        if model_file:
            running.use_model(model_file)
        elif installed.exists():
            try:
                running.use_model(installed)
            except EgologError as error:  # keep running, so another can be installed
                running.model_problem = str(error)
        opening = f"{settings.camera}: {running.status().state}; Ctrl-C stops"
        print(printable(opening), file=sys.stderr, flush=True)
        running.run(stop)
        status = running.status()
    print(f"Saw {status.frames} frames, and dropped {status.dropped_frames}. See `egolog events`.")
