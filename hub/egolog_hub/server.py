"""The hub's one process."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout

from egolog.errors import EgologError
from egolog.log.queries import EVERYONE
from egolog.util.home import make_home_folder
from egolog.util.ticker import Ticker
from egolog_hub.diaries.on_hub import HubDiaries
from egolog_hub.pages.access import Access, Visitor
from egolog_hub.pages.app import pages_app
from egolog_hub.store.access import holder_of, new_key
from egolog_hub.store.database import FOLDER, Writer, read_settings, reading, set_address
from egolog_hub.store.retention import clock_problem, enforce_retention
from egolog_hub.sync_api import sync_router
from egolog_hub.web import configure, listen, listen_on_loopback, signed_address

_REBUILD_S, _RETENTION_S = 600.0, 6 * 3600.0


@contextmanager
def sole_server() -> Iterator[None]:
    try:
        lock = FileLock(make_home_folder(FOLDER) / "server.lock", mode=0o600).acquire(timeout=0)
    except Timeout:
        raise EgologError("`egolog hub serve` is running on this hub; stop it first") from None
    with lock:
        yield


def serve(host: str, port: int | None, announce: Callable[[str, int, str], None]) -> None:
    """Serve until interrupted. With no `port`, use the one that devices were last told."""
    with sole_server(), closing(Writer()) as writer:
        with writer.transaction() as database:
            hub = read_settings(database)
            listener = listen(host, hub.port if port is None else port)
            port = listener.getsockname()[1]
            set_address(database, host, port)
        access, diaries = Access(new_key(), _key_holder), HubDiaries(writer)
        # A browser would warn of the certificate, so this machine also gets the pages without TLS.
        local, app = listen_on_loopback(port + 1), pages_app(diaries, access)
        plain = uvicorn.Server(configure(pages_app(diaries, access)))
        threading.Thread(target=plain.run, args=[[local]], daemon=True).start()
        app.include_router(sync_router(writer))
        with tempfile.TemporaryDirectory(dir=writer.path.parent) as folder:
            pem = Path(folder, "hub.pem")  # ssl takes a key only from a file
            pem.write_text(hub.certificate, encoding="ascii")
            config = configure(app, ssl_certfile=pem)
        threading.Thread(target=_maintain, args=[writer], daemon=True).start()
        announce(host, port, signed_address(local, access.own_key))
        uvicorn.Server(config).run([listener])


def _key_holder(key: str) -> Visitor | None:
    with reading() as database:
        name = holder_of(database, key)
    return Visitor(name, EVERYONE) if name else None


def _maintain(writer: Writer) -> None:
    """Apply the retention, and rebuild a large file soon after an erasure."""
    retention, logger = Ticker(_RETENTION_S), logging.getLogger("egolog")
    while True:
        try:
            if retention.is_due(time.monotonic()):
                with writer.transaction() as database:
                    enforce_retention(database)
                    if problem := clock_problem(database):
                        logger.warning(problem)
            writer.rebuild()
        except (EgologError, OSError) as error:
            logger.warning(error)
        time.sleep(_REBUILD_S)
