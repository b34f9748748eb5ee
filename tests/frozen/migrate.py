"""Migrate the "log" or the "hub" in the home folder, and die by SIGKILL after so many steps.

A step is one call of SQLite's progress handler. A process that survives prints how many it took.
"""

import os
import signal
import sqlite3
import sys

name, last_step = sys.argv[1], int(sys.argv[2])
steps, real_connect = 0, sqlite3.connect


def step():
    global steps
    steps += 1
    if steps == last_step:
        os.kill(os.getpid(), signal.SIGKILL)


def connect(*arguments, **options):
    database = real_connect(*arguments, **options)
    database.execute("PRAGMA cache_size = 1")  # so uncommitted pages reach the disk
    database.set_authorizer(
        lambda _, pragma, *rest: sqlite3.SQLITE_IGNORE * (pragma == "cache_size")
    )
    database.set_progress_handler(step, 1)
    return database


sqlite3.connect = connect
if name == "log":
    from egolog.log.store import EventLog

    with EventLog.open_for_writing(check=False) as log, log.writer.transaction():
        pass
else:
    from egolog_hub.store.database import writing

    with writing():
        pass
print(steps)
