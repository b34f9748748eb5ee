"""Retention: how long the hub keeps records and video."""

import time

from egolog.log.database import Database
from egolog.log.edit_tables import EditedRecording
from egolog.log.edits import TimeAxis, histories
from egolog.util.intervals import shifted
from egolog_hub.store.database import note_erasure, read_settings
from egolog_hub.store.timelines import StoredTimeline
from egolog_hub.store.uploads import erase_uploads

# What is undated counts from when it arrived.
_OLDER = "coalesce(unix_end, (SELECT arrived FROM timelines WHERE number = timeline_id)) < ?"


def cutoff_for(days: float | None) -> float:
    return 0.0 if days is None else time.time() - days * 86_400


def retention_cutoff(database: Database) -> float:
    """Return the Unix time before which nothing is kept."""
    return cutoff_for(read_settings(database).retention_days)


def set_retention(database: Database, days: float | None) -> None:
    database.execute("UPDATE hub SET retention_days = ?", [days])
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
    if cutoff := retention_cutoff(database):
        erase_uploads(database, "time < ?", [cutoff])
        query = f"""SELECT DISTINCT timeline_id FROM entries
            WHERE timeline_id IN (SELECT timeline_id FROM edits) AND {_OLDER}
            UNION SELECT timeline_id FROM records WHERE hidden AND {_OLDER}"""
        edited = database.column(query, [cutoff, cutoff])
        for timeline_id in edited:
            _drop_old_edits(database, timeline_id, cutoff)
        if database.execute(f"DELETE FROM records WHERE {_OLDER}", [cutoff]).rowcount or edited:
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
