"""What a user does, in terms that both release 0.1.0 and today's code understand.

Tests call these functions directly for today's code. As a program, with the release on the path,
this module answers calls of them, one line of JSON each.
"""

import json
import sys
import uuid
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

import egolog
import egolog_hub
from egolog.log.live import LiveLog
from egolog.log.store import EventLog
from egolog.schema.boots import Anchor
from egolog.schema.events import Coverage, Event
from egolog.schema.records import found_record
from hubbing import Machine

START = datetime.fromisoformat("2026-03-02T09:00:00+01:00")


def imported(home):
    return [egolog.__file__, egolog_hub.__file__]


def command(home, *words):
    return Machine(Path(home))(*words)


def rows(home, *words):
    return Machine(Path(home)).rows(*words)


def run(home, files, model="m1"):
    """Log the events of each file, which `files` has by its content."""
    with Machine(Path(home)).here(), EventLog.open_for_writing() as log:
        for content, events in files.items():
            log.replace_recording(
                source=Path(f"/footage/{content}.mp4"),
                content=content,
                model=model,
                events=[Event(*event[:4], 0.9, tuple(event[4:])) for event in events],
                coverage=[Coverage("watching", 0, 200)],
                start=START,
                clock="manual",
                wearer="p01",
            )


def wear(home, boot, events):
    """Log a camera's events. One that is given again with a later end grows."""
    with Machine(Path(home)).here(), EventLog.open_for_writing() as log:
        live = LiveLog(getattr(log, "writer", None) or log.ledger, boot)
        live.anchor(Anchor(0, START.timestamp() + 86400, "ntp"))
        records = [
            replace(
                found_record(item, "m1", boot_id=boot),
                id=uuid.uuid5(uuid.UUID(boot), str(number)).hex,
            )
            for number, item in enumerate(
                [Coverage("watching", 0, 200), *(Event(*event, 0.9) for event in events)]
            )
        ]
        live.write(records, 200)


def correct(home, corrections):
    with Machine(Path(home)).here(), EventLog.open_for_writing() as log:
        for event_id, label in corrections:
            log.correct_event(event_id, label)


def erase(home, spans):
    with Machine(Path(home)).here(), EventLog.open_for_writing() as log:
        for content, start, end in spans:
            log.erase_span(content, start, end)


def correct_on_hub(home, corrections):
    """Only the release has these names."""
    from egolog_hub import corrections as old
    from egolog_hub import database as old_database

    with Machine(Path(home)).here(), old_database.writing() as database:
        for event_id, label in corrections:
            query = "SELECT line, id FROM records WHERE id = ?"
            old.correct(database, *database.execute(query, [event_id]).fetchone(), label)


if __name__ == "__main__":
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(globals()[name](*arguments)), flush=True)
