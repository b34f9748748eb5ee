"""The hub's one process."""

import logging
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.telemetry import TelemetryConfig
from filelock import FileLock, Timeout

from egolog.schema.errors import EgologError
from egolog.schema.home import make_home_folder
from egolog_hub.database import FOLDER, Writer
from egolog_hub.retention import enforce_retention
from egolog_hub.sync_api import sync_router

_CHORES_S = 6 * 3600.0


@contextmanager
def sole_server() -> Iterator[None]:
    try:
        lock = FileLock(make_home_folder(FOLDER) / "server.lock", mode=0o600).acquire(timeout=0)
    except Timeout:
        raise EgologError("`egolog hub serve` is running on this hub; stop it first") from None
    with lock:
        yield


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        raise EgologError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another with --port"
        ) from None
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(host: str, port: int | None, announce: Callable[[str, int], None]) -> None:
    """Until interrupted. The port, unless given, is the one that devices were last told."""
    with sole_server(), closing(Writer()) as writer:
        with writer.transaction() as database:
            hub = database.execute("SELECT * FROM hub").fetchone()
            listener = listen(host, hub["port"] if port is None else port)
            port = listener.getsockname()[1]
            database.execute("UPDATE hub SET host = ?, port = ?", [host, port])
        app = make_app()
        app.include_router(sync_router(writer))
        with tempfile.TemporaryDirectory(dir=writer.path.parent) as folder:
            pem = Path(folder, "hub.pem")  # ssl takes a key only from a file
            pem.write_text(hub["certificate"], encoding="ascii")
            config = configure(app, ssl_certfile=pem)
        threading.Thread(target=_do_chores, args=[writer], daemon=True).start()
        announce(host, port)
        uvicorn.Server(config).run([listener])


def make_app() -> FastAPI:
    """With no API pages, which load from a CDN, and no telemetry, whatever the environment says."""
    silent: TelemetryConfig = {
        "tracing": False,
        "metrics": False,
        "logs": False,
        "auto_configure": False,
    }
    return FastAPI(openapi_url=None, telemetry=silent)


def configure(app: FastAPI, ssl_certfile: Path | None = None) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        ssl_certfile=ssl_certfile,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        timeout_graceful_shutdown=5,
    )
    config.load()
    return config


def _do_chores(writer: Writer) -> None:
    while True:
        try:
            with writer.transaction() as database:
                enforce_retention(database)
            writer.rebuild()
        except (EgologError, OSError) as error:
            logging.getLogger("egolog").warning(error)
        threading.Event().wait(_CHORES_S)
