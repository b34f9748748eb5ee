"""A real hub process on loopback, and devices that are home folders."""

import os
import re
import sqlite3
import subprocess
import uuid
from contextlib import closing, contextmanager
from datetime import datetime
from unittest.mock import patch

import httpx
from msgspec.structs import replace

import toys
from egolog.log.live import LiveLog
from egolog.log.store import EventLog
from egolog.schema.boots import Anchor
from egolog.schema.events import Coverage, Event
from egolog.schema.records import found_record
from egolog_hub.pages.access import form_token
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
        self.address = self.process.stdout.readline().split()[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    @contextmanager
    def client(self):
        with signed_in(self.address) as client:
            yield client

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
        present = LiveLog(log.writer, boot)
        present.anchor(origin and Anchor(0, origin, "ntp"))
        items = [*found, Coverage("watching", start, times.stop)]
        records = [replace(found_record(x, "m1", boot_id=boot), id=uuid.uuid4().hex) for x in items]
        present.write(records, times.stop)
    return boot


@contextmanager
def signed_in(address):
    """A client with the printed address's cookie, which posts forms as the pages would."""
    with httpx.Client(
        base_url=address.partition("/?")[0], follow_redirects=True, trust_env=False
    ) as c:
        c.get(address).raise_for_status()
        token = form_token(address.partition("=")[2])
        c.submit = lambda path, **fields: c.post(path, data={"token": token, **fields})
        yield c


@contextmanager
def viewed(machine):
    """The address that a real `egolog view` prints."""
    words = [*EGOLOG, "view", "--port", "0"]
    with subprocess.Popen(words, env=machine.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def worn_at(device, *spans):
    """Log (kind, label, ISO start with its offset, seconds) spans as one boot. Gives its id."""
    boot, times = str(uuid.uuid4()), [datetime.fromisoformat(span[2]) for span in spans]
    origin, records = min(times).timestamp(), []
    for (kind, label, _, seconds, *objects), time in zip(spans, times, strict=True):
        start = time.timestamp() - origin
        item = (
            Coverage(label, start, start + seconds)
            if kind == "coverage"
            else Event(kind, label, start, start + seconds, 0.9, tuple(objects))
        )
        record = replace(found_record(item, "m1", boot_id=boot), id=uuid.uuid4().hex)
        records.append(record.dated("ntp", origin, int(time.utcoffset().total_seconds())))
    with device.here(), EventLog.open_for_writing(30) as log:
        present = LiveLog(log.writer, boot)
        present.anchor(Anchor(0, origin, "ntp"))
        present.write(records, max(record.boot_end for record in records))
    return boot
