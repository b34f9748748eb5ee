"""What a page shows of a day, a week, or a recording or boot on its own seconds."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from egolog.log.masks import Span, overlaps
from egolog.log.reading import Entry
from egolog.util.intervals import merged
from egolog_hub.diaries import queries
from egolog_hub.diaries.days import (
    WATCHING,
    Key,
    Totals,
    Zones,
    daily_totals,
    days_from,
    local_day,
    surely_around,
)
from egolog_hub.pages import chart
from egolog_hub.pages.chart import Stretch

MOST_LISTED = 300
_HOUR_S = 3600
_IDLE = {("coverage", "off"), ("coverage", "paused")}


@dataclass(frozen=True)
class Sheet:
    lanes: list[chart.Lane]
    ticks: list[chart.Tick]
    events: list[Entry]  # in view, in order
    states: list[str]  # of the coverage in view
    watched_s: float  # in view
    of_day: bool  # its times are times of day, not seconds into a timeline
    axis: Span


@dataclass(frozen=True)
class Day:
    sheet: Sheet | None
    offsets: list[int]
    earlier: date | None  # the nearest days with anything to show
    later: date | None


@dataclass(frozen=True)
class Week:
    totals: dict[date, Totals]  # for each of its days
    keys: list[Key]
    finds: set[tuple[str, str, str]]  # by which models


def day_sheet(database: sqlite3.Connection, person: str, day: date, zoom: Span | None) -> Day:
    around = surely_around(day, day)
    entries = list(queries.between(database, person, *around))
    pieces = Zones.of(entry.record for entry in entries).pieces_of(day) if entries else []
    bounds = merged((piece.start, piece.end) for piece in pieces)
    # Flying west over midnight, a date comes round twice, with some of the next in between.
    placed = [
        ((max(span[0], start), min(span[1], end)), entry)
        for start, end in bounds
        for entry in entries
        if overlaps(
            span := (entry.record.unix_start or 0, entry.record.unix_end or 0), (start, end)
        )
    ]
    stretches = [Stretch(piece.start, piece.end, piece.offset) for piece in pieces]
    sheet = (
        _sheet(placed, stretches, zoom or _waking_hours(placed, stretches), True)
        if placed
        else None
    )
    start, end = (bounds[0][0], bounds[-1][1]) if bounds else (sum(around) / 2,) * 2
    earlier = queries.nearest(database, person, start, later=False)
    later = queries.nearest(database, person, end, later=True)
    offsets = list(dict.fromkeys(piece.offset for piece in pieces)) if placed else []
    return Day(sheet, offsets, *(local_day(e.record) if e else None for e in (earlier, later)))


def timeline_sheet(entries: Sequence[Entry], zoom: Span | None) -> Sheet:
    placed = [(entry.record.span, entry) for entry in entries]
    start, end = _busy_span(placed)
    return _sheet(
        placed, [Stretch(-math.inf, math.inf, 0)], zoom or (start, max(end, start + 1)), False
    )


def week_sheet(database: sqlite3.Connection, person: str, day: date) -> Week:
    monday = day - timedelta(day.weekday())
    days = days_from(monday, monday + timedelta(6))
    records = [
        e.record for e in queries.between(database, person, *surely_around(days[0], days[-1]))
    ]
    totals = daily_totals(records, Zones.of(records))
    own = {day: totals.get(day, Totals()) for day in days}
    keys = {key for one in own.values() for key in one.seconds if key[0] != "coverage"}
    ordered = sorted(keys, key=lambda key: (key[0], key[1].casefold()))
    return Week(own, ordered, queries.finds(database, person))


def _sheet(
    placed: Sequence[tuple[Span, Entry]], stretches: Sequence[Stretch], axis: Span, of_day: bool
) -> Sheet:
    shown = [(span, entry) for span, entry in placed if overlaps(span, axis)]
    coverage = [(span, e.record.label) for span, e in shown if e.record.kind == "coverage"]
    watched = merged(span for span, state in coverage if state == WATCHING[1])
    return Sheet(
        chart.lanes(shown, axis),
        chart.ticks(stretches, axis, of_day=of_day),
        list(dict.fromkeys(entry for _, entry in shown if entry.record.kind != "coverage")),
        sorted({state for _, state in coverage}, key=lambda state: (state != WATCHING[1], state)),
        sum(min(end, axis[1]) - max(start, axis[0]) for start, end in watched),
        of_day,
        axis,
    )


def _waking_hours(placed: Sequence[tuple[Span, Entry]], stretches: Sequence[Stretch]) -> Span:
    """From the first thing seen to the last, widened to round times."""
    start, end = _busy_span(placed)
    step, offset = _HOUR_S if end - start > _HOUR_S else 60, stretches[0].offset
    first, last = math.floor((start + offset) / step), math.ceil((end + offset) / step)
    return first * step - offset, max(last, first + 1) * step - offset


def _busy_span(placed: Sequence[tuple[Span, Entry]]) -> Span:
    busy = [span for span, e in placed if (e.record.kind, e.record.label) not in _IDLE]
    spans = busy or [span for span, _ in placed]
    return min(start for start, _ in spans), max(end for _, end in spans)
