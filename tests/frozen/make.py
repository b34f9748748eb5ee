"""Freeze a model, a device log and a hub database, from the folder that `egolog demo` left."""

import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace

import egolog
from egolog.log.editing import make_edit
from egolog.log.live import LiveLog
from egolog.log.queries import EVERYONE
from egolog.log.store import EventLog
from egolog.schema.boots import Anchor
from egolog.schema.edits import EditRequest
from egolog.schema.records import found_record
from egolog_hub.store.database import writing
from hubbing import served

FEW_WORDS = ("--set", "channels.surf.words=[8,8]", "--set", "channels.colour.words=[8,8]")
LISTINGS = {
    "log": ("events", "coverage", "export summary"),
    "hub": ("hub events", "hub coverage", "hub export summary", "hub assignments"),
}
START = "2026-03-02T09:00:00+01:00"
BOOTS = {
    "11111111-1111-4111-8111-111111111111": "2026-03-03T08:30:00+00:00",
    "22222222-2222-4222-8222-222222222222": None,  # never dated
}
PRESENT_BOOT = "33333333-3333-4333-8333-333333333333"  # in place of this machine's


def freeze(demo, target):
    target.mkdir(exist_ok=True)
    if any(target.iterdir()):
        sys.exit(f"{target}: it is frozen already; name a new folder")
    model = target / "model.safetensors"
    with tempfile.TemporaryDirectory() as scratch, served(Path(scratch, "hub")) as hub:
        device = hub.pair("device", "pi-1", "--wearer", "p01")
        device("train", demo / "labels.csv", "-o", model, "--preset", "light", *FEW_WORDS)
        fill_log(device, model, demo)
        with (
            patch("egolog.log.clock.boot_id", return_value=PRESENT_BOOT),
            patch("egolog.sync.session.boot_id", return_value=PRESENT_BOOT),
        ):
            device("sync")
        change_hub(hub, model)
        machines = {"log": device, "hub": hub}
        expected = {
            name: {words: machines[name].rows(*words.split()) for words in listings}
            for name, listings in LISTINGS.items()
        }
        copy(device.home / "log.sqlite", target)
        copy(hub.home / "hub" / "hub.sqlite", target, keep_only_the_public_key)
    expected["model"] = {"digest": egolog.load_model(model).digest}
    text = json.dumps(expected).replace("[{", "[\n{").replace("}, {", "},\n{")  # a row a line
    (target / "expected.json").write_text(text + "\n", encoding="utf-8")


def fill_log(device, model, demo):
    device("run", model, demo / "new.mp4", "--start", START, "--wearer", "p01")
    first, second, *_, last = device.rows("events", "--kind", "object")
    author = patch("egolog.log.store.local_author", return_value="p01")  # not this login
    with device.here(), author, EventLog.open_for_writing() as log:
        with log.writer.transaction():  # in place of a path on this machine
            log.writer.database.execute("UPDATE recordings SET source = '/footage/new.mp4'")
        log.correct_event(first["id"], "banana")
        log.correct_event(second["id"], None)
        log.erase_span(last["content"], last["source_start"] - 0.5, last["source_end"] + 0.5)
        for number, (boot, began) in enumerate(BOOTS.items(), 1):
            live = LiveLog(log.writer, boot)
            live.anchor(began and Anchor(0, datetime.fromisoformat(began).timestamp(), "ntp"))
            records = worn(egolog.load_model(model), demo / f"take-{number}.mp4", boot)
            live.write(records, max(record.boot_end for record in records))


def worn(model, video, boot):
    """What a live camera would have logged."""
    found = [x for f in egolog.recognise_file(model, video) for x in (*f.events, *f.coverage)]
    records = [found_record(item, model.digest, boot_id=boot) for item in found]
    return [replace(record, id=os.urandom(16).hex()) for record in records]


def change_hub(hub, model):
    with hub.here(), writing() as database:
        query = "SELECT timeline_id, id FROM records WHERE kind = 'object' AND clock = 'ntp'"
        timeline_id, event_id = map(str, database.execute(query).fetchone())
        request = EditRequest(action="relabel", timeline_id=timeline_id, author="reader")
        make_edit(database, EVERYONE, replace(request, event_id=event_id, label="banana"))
    hub("hub", "key", "reader")
    hub("hub", "deploy", model, "pi-1")


def keep_only_the_public_key(database):
    query = "substr(certificate, 1, instr(certificate, '-----BEGIN PRIVATE') - 1)"
    database.execute(f"UPDATE hub SET certificate = {query}, port = 8470")


def copy(path, folder, change=lambda database: None):
    """As one file, with nothing left in its free pages."""
    with (
        closing(sqlite3.connect(path)) as source,
        closing(sqlite3.connect(folder / path.name, isolation_level=None)) as database,
    ):
        source.backup(database)
        change(database)
        database.execute("VACUUM")


if __name__ == "__main__":
    os.environ["TZ"] = "UTC"
    time.tzset()
    freeze(*map(Path, sys.argv[1:]))
