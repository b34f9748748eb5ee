"""Retention: how long the hub keeps records and video."""

import sqlite3
import time

from egolog_hub.database import note_erasure
from egolog_hub.uploads import erase_uploads

# What is undated counts from when it arrived.
_OLDER = "coalesce(unix_end, (SELECT arrived FROM timelines WHERE number = line)) < ?"


def cutoff_for(days: float | None) -> float:
    return 0.0 if days is None else time.time() - days * 86_400


def retention_cutoff(database: sqlite3.Connection) -> float:
    """The Unix time before which nothing is kept."""
    return cutoff_for(database.execute("SELECT retention_days FROM hub").fetchone()[0])


def count_older(database: sqlite3.Connection, cutoff: float) -> int:
    """Records and video files."""
    return int(
        database.execute(
            f"""SELECT (SELECT count(*) FROM records WHERE {_OLDER})
            + (SELECT count(*) FROM uploads WHERE path NOTNULL AND time < ?)""",
            [cutoff, cutoff],
        ).fetchone()[0]
    )


def enforce_retention(database: sqlite3.Connection) -> None:
    if cutoff := retention_cutoff(database):
        erase_uploads(database, "time < ?", [cutoff])
        # Without its records, a correction would be exported as a deletion.
        lines = f"SELECT line FROM records WHERE {_OLDER}"
        database.execute(f"DELETE FROM masks WHERE kind NOTNULL AND line IN ({lines})", [cutoff])
        if database.execute(f"DELETE FROM records WHERE {_OLDER}", [cutoff]).rowcount:
            note_erasure(database)
