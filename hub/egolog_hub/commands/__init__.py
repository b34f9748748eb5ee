"""`egolog hub`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from egolog.commands.events import Listings
from egolog.log.queries import Entry, Scope, Selection, select
from egolog_hub.commands import fleet, maintenance, serving
from egolog_hub.commands.exporting import export_commands
from egolog_hub.diaries.on_hub import HubDiaries
from egolog_hub.store.database import reading


@contextmanager
def _read(scope: Scope, selection: Selection) -> Iterator[Iterator[Entry]]:
    with reading() as database:
        yield select(database, scope, selection)


_listings = Listings(_read, ("wearer", "device"))
app = typer.Typer(help="The hub gathers the logs of many wearables.", rich_markup_mode=None)
_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": serving.serve,
    "invite": serving.invite,
    "key": serving.key,
    "devices": fleet.devices,
    "assign": fleet.assign,
    "assignments": fleet.assignments,
    "handover": fleet.handover,
    "deploy": fleet.deploy,
    "revoke": fleet.revoke,
    "events": _listings.events,
    "coverage": _listings.coverage,
    "import": maintenance.import_log,
    "withdraw": maintenance.withdraw,
    "retention": maintenance.retention,
    "backup": maintenance.backup,
    "restore": maintenance.restore,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_command)
app.add_typer(export_commands(HubDiaries()), name="export")
