"""`egolog view` and `egolog export`, on this machine's own log."""

from typing import Annotated

import typer

from egolog_hub.commands.exporting import export_commands
from egolog_hub.diaries.local import LocalDiaries
from egolog_hub.store.access import new_key
from egolog_hub.store.database import LOOPBACK

_USUAL_PORT = 8480

exports = export_commands(LocalDiaries())


def view(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help=f"By default {_USUAL_PORT}, or any free one."),
    ] = None,
) -> None:
    """Serve the log's timeline to this machine's browser, until Ctrl-C."""
    import uvicorn  # slow to import

    from egolog_hub import web
    from egolog_hub.pages.access import Access
    from egolog_hub.pages.app import pages_app

    listener = web.listen_on_loopback(_USUAL_PORT) if port is None else web.listen(LOOPBACK, port)
    own_key = new_key()
    app = pages_app(LocalDiaries(), Access(own_key))
    print(f"Read the timeline at {web.signed_address(listener, own_key)}", flush=True)
    uvicorn.Server(web.configure(app)).run([listener])
