"""A real hub process on loopback, and devices that are home folders."""

import os
import re
import sqlite3
import subprocess
import uuid
from contextlib import closing, contextmanager
from unittest.mock import patch

from msgspec.structs import replace

import toys
from egolog.log.live import LiveLog
from egolog.log.store import EventLog
from egolog.schema.boots import Anchor
from egolog.schema.events import Coverage, Event
from egolog.schema.records import found_record
from logbook import EGOLOG

COMPARED = ("id", "revision", "kind", "label", "state", "start", "end", "clock", "objects")
COMPARED += ("confidence", "model", "source", "source_start", "boot_id", "boot_start", "boot_end")


class Machine:
    def __init__(self, home):
        self.home, self.env = home, os.environ | {"EGOLOG_HOME": str(home)}

    @contextmanager
    def here(self):
        with patch.dict(os.environ, EGOLOG_HOME=str(self.home)):
            yield

    def __call__(self, *words):
        with self.here():
            return toys.succeed(*words)

    def cli(self, *words):
        with self.here():
            return toys.cli(*words)

    def refusal(self, *words):
        with self.here():
            return toys.refusal(*words)

    def rows(self, *words):
        with self.here():
            return toys.rows_of(*words)

    def diary(self, *prefix):
        """All events and coverage, in the columns that a device and a hub share."""
        rows = self.rows(*prefix, "events") + self.rows(*prefix, "coverage")
        return sorted(tuple(str(row.get(name)) for name in COMPARED) for row in rows)

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.home.rglob("*") if path.is_file())


class Hub(Machine):
    process = None

    def start(self):
        """On a free port the first time, and on the same one after that."""
        words = [*EGOLOG, "hub", "serve", *([] if self.process else ["--port", "0"])]
        self.process = subprocess.Popen(words, env=self.env, stdout=subprocess.PIPE, text=True)
        self.port = int(re.search(r"https://\S+:(\d+)", self.process.stdout.readline())[1])

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def code(self, name, *options):
        return self("hub", "invite", name, *options).split()[-1]

    def pair(self, folder, name="pi", *options):
        device = Machine(self.home.with_name(folder))
        device("pair", self.code(name, *options))
        return device

    def diary(self):
        return super().diary("hub")

    def events(self, *columns):
        return [tuple(row[name] for name in columns) for row in self.rows("hub", "events")]

    def devices(self):
        return {row["device"]: row for row in self.rows("hub", "devices")}

    def dump(self):
        """Every row, but for each device's latest report."""
        with closing(sqlite3.connect(self.home / "hub" / "hub.sqlite")) as database:
            return [line for line in database.iterdump() if 'INTO "reports"' not in line]


@contextmanager
def served(home):
    hub = Hub(home)
    hub.start()
    try:
        yield hub
    finally:
        hub.kill()


def live(device, labels, origin=None, boot=None, start=0):
    """Log a boot in which each label is handled for 5 s in every 10. Gives the boot's id."""
    boot = boot or str(uuid.uuid4())
    times = range(start, start + 10 * len(labels), 10)
    found = [Event("object", label, t, t + 5, 0.9) for label, t in zip(labels, times, strict=True)]
    with device.here(), EventLog.open_for_writing(30) as log:
        present = LiveLog(log.ledger, boot)
        present.anchor(origin and Anchor(0, origin, "ntp"))
        items = [*found, Coverage("watching", start, times.stop)]
        records = [replace(found_record(x, "m1", boot_id=boot), id=uuid.uuid4().hex) for x in items]
        present.write(records, times.stop)
    return boot
