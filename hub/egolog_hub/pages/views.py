"""What a page shows of a day, a week, or a recording or boot on its own seconds."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from egolog.log import queries
from egolog.log.database import Database
from egolog.log.queries import ClassKey, Entry, Scope
from egolog.util.intervals import Interval, merged, overlaps
from egolog_hub.diaries.days import (
    WATCHING,
    OverlapMerger,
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
    """A chart of lanes, and the list of events under it."""

    lanes: list[chart.Lane]
    ticks: list[chart.Tick]
    events: list[Entry]  # in view, in order
    counts: Counter[str]  # of the events that began in view, by kind
    states: list[str]  # of the coverage in view
    watched_s: float  # in view
    of_day: bool  # its times are times of day, not seconds into a timeline
    axis: Interval


@dataclass(frozen=True)
class Day:
    sheet: Sheet | None
    offsets: list[int]
    earlier: date | None  # the nearest days with anything to show
    later: date | None


@dataclass(frozen=True)
class Week:
    totals: dict[date, Totals]  # for each of its days
    keys: list[ClassKey]
    classes: dict[str, set[ClassKey]]  # what each model looks for


def day_view(database: Database, scope: Scope, day: date, zoom: Interval | None) -> Day:
    around = surely_around(day, day)
    entries = list(queries.between(database, scope, *around))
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
    began = [
        ((entry.record.unix_start or 0, entry.record.unix_end or 0), entry) for entry in entries
    ]
    sheet = None
    if placed:
        axis = zoom or _waking_hours(placed, stretches)
        sheet = _sheet(placed, _count(began, zoom, day), stretches, axis, of_day=True)
    start, end = (bounds[0][0], bounds[-1][1]) if bounds else (sum(around) / 2,) * 2
    earlier = queries.nearest(database, scope, start, later=False)
    later = queries.nearest(database, scope, end, later=True)
    offsets = list(dict.fromkeys(piece.offset for piece in pieces)) if placed else []
    return Day(sheet, offsets, *(local_day(e.record) if e else None for e in (earlier, later)))


def timeline_view(entries: Sequence[Entry], zoom: Interval | None) -> Sheet:
    placed = [(entry.record.span, entry) for entry in entries]
    start, end = _busy_span(placed)
    axis, stretches = zoom or (start, max(end, start + 1)), [Stretch(-math.inf, math.inf, 0)]
    return _sheet(placed, _count(placed, zoom), stretches, axis, of_day=False)


def week_view(database: Database, scope: Scope, day: date) -> Week:
    monday = day - timedelta(day.weekday())
    days = days_from(monday, monday + timedelta(6))
    records = [
        e.record for e in queries.between(database, scope, *surely_around(days[0], days[-1]))
    ]
    totals = daily_totals(records, Zones.of(records))
    own = {day: totals.get(day, Totals()) for day in days}
    keys = {key for one in own.values() for key in one.seconds if key[0] != "coverage"}
    ordered = sorted(keys, key=lambda key: (key[0], key[1].casefold()))
    return Week(own, ordered, queries.vocabulary(database, scope).by_model)


def _count(
    placed: Sequence[tuple[Interval, Entry]], zoom: Interval | None, day: date | None = None
) -> Counter[str]:
    """Count the events of each kind that began on the day and in the zoom, as the summary does."""
    merger, counts = OverlapMerger(), Counter[str]()
    since, until = zoom or (-math.inf, math.inf)
    for span, entry in placed:
        is_new = merger.add(entry.record, *span)[0]
        if is_new and since <= span[0] < until and day in (None, local_day(entry.record)):
            counts[entry.record.kind] += 1
    return counts


def _sheet(
    placed: Sequence[tuple[Interval, Entry]],
    counts: Counter[str],
    stretches: Sequence[Stretch],
    axis: Interval,
    *,
    of_day: bool,
) -> Sheet:
    shown = [(span, entry) for span, entry in placed if overlaps(span, axis)]
    coverage = [(span, e.record.label) for span, e in shown if e.record.kind == "coverage"]
    watched = merged(span for span, state in coverage if state == WATCHING[1])
    return Sheet(
        chart.lanes(shown, axis),
        chart.ticks(stretches, axis, of_day=of_day),
        list(dict.fromkeys(entry for _, entry in shown if entry.record.kind != "coverage")),
        counts,
        sorted({state for _, state in coverage}, key=lambda state: (state != WATCHING[1], state)),
        sum(min(end, axis[1]) - max(start, axis[0]) for start, end in watched),
        of_day,
        axis,
    )


def _waking_hours(
    placed: Sequence[tuple[Interval, Entry]], stretches: Sequence[Stretch]
) -> Interval:
    """Return the span from the first thing seen to the last, widened to round times."""
    start, end = _busy_span(placed)
    step, offset = _HOUR_S if end - start > _HOUR_S else 60, stretches[0].offset
    first, last = math.floor((start + offset) / step), math.ceil((end + offset) / step)
    return first * step - offset, max(last, first + 1) * step - offset


def _busy_span(placed: Sequence[tuple[Interval, Entry]]) -> Interval:
    busy = [span for span, e in placed if (e.record.kind, e.record.label) not in _IDLE]
    spans = busy or [span for span, _ in placed]
    return min(start for start, _ in spans), max(end for _, end in spans)
