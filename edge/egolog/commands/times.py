"""Parse times and durations as people type them."""

import re
from contextlib import suppress
from datetime import date, datetime, time

import typer

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) *"
_LONGEST_S = 3650 * _UNITS["d"]
_YEARS = range(1971, 3000)


def parse_duration(text: str) -> float:
    """Return the seconds in a text such as "1h30m". A bare number is ambiguous, and is refused."""
    spelt = text.strip().lower()
    if re.fullmatch(f"(?:{_PART})+", spelt):
        seconds = sum(float(count) * _UNITS[unit[0]] for count, unit in re.findall(_PART, spelt))
        if 0 < seconds <= _LONGEST_S:
            return seconds
    raise typer.BadParameter(f"{text!r} is not a length of time like 45s, 10m or 1h30m")


def parse_time(text: str, time_of_a_bare_date: time = time.min) -> datetime:
    """Parse an ISO date or time. A date alone is given `time_of_a_bare_date`."""
    moment = None
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        moment = datetime.combine(date.fromisoformat(text), time_of_a_bare_date)
    if moment is None or moment.year not in _YEARS:
        raise typer.BadParameter(f"{text!r} is not a time like 2025-03-01 or 2025-03-01T08:30")
    return moment


def parse_time_of_day(text: str) -> datetime:
    """Parse an ISO time, and refuse a date that has no time of day."""
    if (moment := parse_time(text)) != parse_end_time(text):
        raise typer.BadParameter(f"{text!r} needs a time of day too, as in {text}T08:30")
    return moment


def parse_end_time(text: str) -> datetime:
    """Parse an ISO date or time. A date alone means the end of that day."""
    return parse_time(text, time.max)
