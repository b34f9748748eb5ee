"""Setting up FastAPI and uvicorn, for the hub and for `egolog view`."""

import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.telemetry import TelemetryConfig

from egolog.errors import EgologError
from egolog_hub.store.database import LOOPBACK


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


def make_app() -> FastAPI:
    """Make an app with no telemetry, and without the API pages, which load from a CDN."""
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


def listen_on_loopback(preferred: int) -> socket.socket:
    """Listen on that port if it is free, and otherwise on any."""
    try:
        return listen(LOOPBACK, preferred)
    except (EgologError, OverflowError):
        return listen(LOOPBACK, 0)


def signed_address(listener: socket.socket, key: str) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}/?key={key}"
