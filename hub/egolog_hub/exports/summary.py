"""The daily summary: a row for every wearer, day and label."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from egolog.log import queries
from egolog.log.database import Database
from egolog.log.queries import Scope, TimeRange
from egolog.schema.records import FOREVER
from egolog.util.tables import Row
from egolog_hub.diaries.days import Totals, Zones, daily_totals, days_from, surely_around

SUMMARY_COLUMNS = (
    *("wearer", "device", "date", "kind", "label", "count", "duration_s"),
    *("watched_s", "unfamiliar_s", "models"),
)


def summary_rows(database: Database, scope: Scope, times: TimeRange) -> Iterator[Row]:
    """Yield each person's days in the range, or else from their first day to their last.

    `device` is given only where there is no wearer.
    """
    since = times.since and times.since.date()
    until = times.until and (times.until - datetime.resolution).date()
    start = surely_around(since - timedelta(1), since)[0] if since else 0.0
    end = surely_around(until, until + timedelta(1))[1] if until else FOREVER
    for person in queries.people(database, scope):
        own = scope.only([person])
        vocabulary = queries.vocabulary(database, own)
        records = (entry.record for entry in queries.between(database, own, start, end))
        totals = daily_totals(records, Zones(queries.offset_changes(database, own)), times)
        # A range that is given in another zone can reach into one more local day.
        first = min([*totals, since or date.max])
        last = max([*totals, until or date.min])
        whose = (None, person[1:]) if person.startswith("/") else (person, None)
        for day in days_from(first, last):
            of_day = totals.get(day, Totals())
            coverage = round(of_day.watched_s, 3), round(of_day.unfamiliar_s, 3)
            models = tuple(sorted(of_day.models))
            for key in vocabulary.labels:
                count, seconds = of_day.of(key, vocabulary.by_model) or (None, None)
                seconds = seconds and round(seconds, 3)
                yield *whose, day.isoformat(), *key, count, seconds, *coverage, models
