"""The `egolog date` command."""

from datetime import datetime
from typing import Annotated

import typer

from egolog.commands.printing import write_rows
from egolog.commands.times import parse_time_of_day
from egolog.errors import EgologError
from egolog.schema.boots import EARLIEST, Anchor, Boot, possible_origins, short
from egolog.schema.records import FOREVER
from egolog.schema.requests import DateBoot
from egolog.util.tables import Format, Row
from egolog.util.wording import spoken_duration
from egolog.wearable.daemon_client import perform
from egolog.wearable.status import boots_now


def date(
    boot: Annotated[str | None, typer.Argument(help="A boot from the list, or `now`.")] = None,
    time: Annotated[
        datetime | None,
        typer.Argument(
            parser=parse_time_of_day, help="When it was switched on; or, for `now`, the time now."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List dated boots too.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Overrule NTP, or the dates of the other boots.")
    ] = False,
) -> None:
    """List the boots whose time is unknown, or date one: `egolog date now 2027-03-01T08:30`."""
    boots = boots_now()
    if boot is None and everything:
        write_rows(("boot", "ran for", "began", "clock"), map(_dated, boots), Format.TABLE)
        return
    if boot is None:
        rows = _undated(boots)
        if rows:
            write_rows(("boot", "ran for", "began after", "began before"), rows, Format.TABLE)
        print(
            "Date one with `egolog date BOOT TIME`."
            if rows
            else "Every boot is dated; --all lists them."
        )
        return
    if time is None:
        raise EgologError(f"give a time too, as in `egolog date {boot} 2027-03-01T08:30`")
    named = boots[-1:] if boot == "now" else [b for b in boots if boot in (b.id, short(b.id))]
    if not named:
        raise EgologError(f"no boot has the id {boot}; `egolog date --all` lists them")
    moment, offset = named[0].seen if boot == "now" else 0.0, time.utcoffset()
    seconds = None if offset is None else round(offset.total_seconds())
    anchor = Anchor(0.0, time.timestamp() - moment, "manual", seconds)
    print(perform(DateBoot(named[0].id, anchor, force)))


def _dated(boot: Boot) -> Row:
    began, anchor = boot.wall_time(0), boot.anchor_at(0)
    shown = began.isoformat(timespec="minutes") if began else None
    return short(boot.id), spoken_duration(boot.seen), shown, anchor.clock if anchor else None


def _undated(boots: list[Boot]) -> list[Row]:
    """Return a row for each undated boot, with the earliest and latest time it can have begun."""

    def shown(time: float) -> str | None:
        known = EARLIEST + sum(boot.seen for boot in boots) < time < FOREVER / 2
        return f"{datetime.fromtimestamp(time):%Y-%m-%dT%H:%M}" if known else None

    return [
        (
            "now" if boot is boots[-1] else short(boot.id),
            spoken_duration(boot.seen),
            *map(shown, ends),
        )
        for boot, ends in zip(boots, possible_origins(boots), strict=True)
        if not boot.anchors
    ]
