"""Short ways to fill and read a log, and to call the real command."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from egolog.log.log_file import LOG_NAME
from egolog.log.queries import EVERYONE, Selection, read_log
from egolog.log.store import EventLog
from egolog.schema.events import Coverage, Event
from egolog.util.home import home_folder

EGOLOG = [sys.executable, "-m", "egolog"]
TEA = Event("activity", "making tea", 0, 60, 0.8, ("kettle", "mug"))
KETTLE = Event("object", "kettle", 5, 15, 0.9)
MUG = Event("object", "mug", 30, 40, 0.6)


def log_run(*events, source="kitchen.mp4", content="c1", model="m1", **more):
    more.setdefault("coverage", [Coverage("watching", 0, 100)])
    with EventLog.open_for_writing() as log:
        log.replace_recording(
            source=Path(source), content=content, model=model, events=events, **more
        )


def records(**filters):
    with read_log(EVERYONE, Selection(**filters)) as entries:
        return [entry.record for entry in entries]


def spans(**filters):
    return [(record.label, *record.span) for record in records(**filters)]


def sql(statement):
    with closing(sqlite3.connect(home_folder() / LOG_NAME)) as database:
        return database.execute(statement).fetchall()


def egolog(*words, **options):
    return subprocess.run([*EGOLOG, *words], capture_output=True, encoding="utf-8", **options)
