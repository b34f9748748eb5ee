"""The daily summary: a row for every wearer, day and label."""

import sqlite3
from collections.abc import Iterator, Sequence
from datetime import date

from egolog.schema.records import FOREVER
from egolog.util.tables import Row
from egolog_hub.diaries import queries
from egolog_hub.diaries.days import Totals, Zones, daily_totals, days_from, surely_around

SUMMARY_COLUMNS = "wearer", "device", "date", "kind", "label", "count", "duration_s", "watched_s"


def summary_rows(
    database: sqlite3.Connection, wearers: Sequence[str], since: date | None, until: date | None
) -> Iterator[Row]:
    """From each wearer's first day to their last. `device` is given where there is no wearer."""
    labels, finds = queries.labels(database), queries.finds(database)
    start = surely_around(since, since)[0] if since else 0.0
    end = surely_around(until, until)[1] if until else FOREVER
    for person in queries.people(database):
        if wearers and person not in wearers:
            continue
        records = (entry.record for entry in queries.between(database, person, start, end))
        totals = daily_totals(records, Zones(queries.offset_changes(database, person)))
        first, last = since or min(totals, default=date.max), until or max(totals, default=date.min)
        whose = (None, person[1:]) if person.startswith("/") else (person, None)
        for day in days_from(first, last):
            own = totals.get(day, Totals())
            for key in labels:
                count, seconds = own.of(key, finds) or (None, None)
                seconds = seconds and round(seconds, 3)
                yield *whose, day.isoformat(), *key, count, seconds, round(own.watched_s, 3)
