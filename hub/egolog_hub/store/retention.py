"""Retention: how long the hub keeps records and video."""

import time
from datetime import date

from egolog.log.database import Database
from egolog.log.edit_tables import EditedRecording
from egolog.log.edits import TimeAxis, histories
from egolog.schema.boots import EARLIEST, LONGEST_OFF_S
from egolog.util.intervals import shifted
from egolog_hub.store.database import note_erasure, read_settings
from egolog_hub.store.events import forget_if_empty
from egolog_hub.store.timelines import StoredTimeline
from egolog_hub.store.uploads import erase_uploads

# What is undated counts from when it arrived.
_OLDER = "coalesce(unix_end, (SELECT arrived FROM timelines WHERE number = timeline_id)) < ?"


def cutoff_for(days: float | None, now: float) -> float:
    return 0.0 if days is None else now - days * 86_400


def plausible_time(database: Database) -> float:
    """Return the time or, if the clock has leapt far ahead, the last time before the leap.

    A wrong clock must not make everything seem too old to keep.
    """
    now, last = time.time(), database.execute("SELECT clock FROM hub").fetchone()["clock"]
    return float(last) if last and last >= EARLIEST and now - last > LONGEST_OFF_S else now


def clock_problem(database: Database) -> str | None:
    """Return a sentence that says why the retention is suspended, if it is."""
    days, last = read_settings(database).retention_days, plausible_time(database)
    if days is None or time.time() - last <= LONGEST_OFF_S:
        return None
    return (
        f"This machine's clock has leapt ahead from {date.fromtimestamp(last)}, so retention has "
        f"stopped there. If the clock is right, run `egolog hub retention {days:.0f}`."
    )


def retention_cutoff(database: Database) -> float:
    """Return the Unix time before which nothing is kept."""
    return cutoff_for(read_settings(database).retention_days, plausible_time(database))


def set_retention(database: Database, days: float | None) -> None:
    """Store how long records are kept, and apply it. This also vouches for the hub's clock."""
    database.execute("UPDATE hub SET retention_days = ?, clock = ?", [days, time.time()])
    enforce_retention(database)


def count_older(database: Database, cutoff: float) -> int:
    """Count the records and video files from before a Unix time."""
    return int(
        database.execute(
            f"""SELECT (SELECT count(*) FROM records WHERE {_OLDER})
            + (SELECT count(*) FROM uploads WHERE path NOTNULL AND time < ?) AS older""",
            [cutoff, cutoff],
        ).fetchone()["older"]
    )


def enforce_retention(database: Database) -> None:
    database.execute("UPDATE hub SET clock = ?", [plausible_time(database)])
    if cutoff := retention_cutoff(database):
        videos = erase_uploads(database, "time < ?", [cutoff])
        query = f"""SELECT DISTINCT timeline_id FROM entries
            WHERE timeline_id IN (SELECT timeline_id FROM edits) AND {_OLDER}
            UNION SELECT timeline_id FROM records WHERE hidden AND {_OLDER}"""
        edited = database.column(query, [cutoff, cutoff])
        for timeline_id in edited:
            _drop_old_edits(database, timeline_id, cutoff)
        query = f"DELETE FROM records WHERE {_OLDER} RETURNING timeline_id"
        emptied = set(database.column(query, [cutoff]))
        for timeline_id in emptied:
            forget_if_empty(database, int(timeline_id))
        if emptied or edited or videos:
            note_erasure(database)


def _drop_old_edits(database: Database, timeline_id: str, cutoff: float) -> None:
    """Delete the whole history of each event that ended before the cutoff."""
    recording = EditedRecording(database, timeline_id)
    axis = TimeAxis(recording.found, recording.offsets)
    arrived = StoredTimeline(database, int(timeline_id)).arrived
    for history in histories(recording.edits).values():
        spans = (shifted(c.span, recording.offsets[e.timeline]) for e in history for c in e.claims)
        if all((axis.place(span).unix_end or arrived) < cutoff for span in spans):
            recording.delete(history)
