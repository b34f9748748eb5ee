"""The options that say when and where footage was filmed."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from egolog.commands.times import parse_time_of_day
from egolog.errors import EgologError
from egolog.sources.dates import in_zone

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.ASCII | re.IGNORECASE)


def parse_zone(text: str) -> tzinfo:
    if match := _OFFSET.fullmatch(text.strip()):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(text.strip())
    raise typer.BadParameter(f"{text!r} is not a zone like Europe/Berlin, or an offset like +01:00")


StartOption = Annotated[
    datetime | None,
    typer.Option(
        parser=parse_time_of_day,
        metavar="TIME",
        help="When the one recording began, such as 2025-03-01T08:30.",
    ),
]
ZoneOption = Annotated[
    tzinfo | None,
    typer.Option(
        "--timezone",
        parser=parse_zone,
        metavar="ZONE",
        help="Where it was filmed, for footage that does not say: Europe/Berlin, or +01:00.",
    ),
]


def with_offset(start: datetime, zone: tzinfo | None) -> datetime:
    """Without an offset or a zone, a time is local to this machine, as in the other commands."""
    if zone is None:
        return start if start.tzinfo else start.astimezone()
    if placed := in_zone(start, zone):
        return placed
    raise EgologError(
        f"--start {start:%Y-%m-%dT%H:%M} falls in a change of clocks in {zone}; add its UTC offset"
    )
