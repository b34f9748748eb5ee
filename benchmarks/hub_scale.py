"""A hub with many devices and synthetic events: intake over TLS, pages, and an export's memory.

uv run python benchmarks/hub_scale.py [--devices 200] [--events 5000000]

The devices take turns, a batch each, from one process. Linux only.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx

from egolog.schema.boots import Anchor, Boot
from egolog.schema.records import Record
from egolog.schema.sync import MOST_ROWS, Batch, Caller, Changes, Invitation, Join
from egolog.sync.link import Link
from egolog.sync.pairing import Pairing
from egolog_hub.certificate import fingerprint
from egolog_hub.store.database import LOOPBACK, read_settings, writing
from egolog_hub.store.devices import invite

FIRST_DAY = datetime(2026, 3, 1, 7, tzinfo=UTC).timestamp()
EVENTS_A_DAY, DAY_S, WORN_S = 1000, 86_400, 14 * 3600
LABELS = [("object", f"object {n}") for n in range(20)] + [
    ("activity", f"task {n}") for n in range(8)
]
MODEL = "0" * 64


def join(number: int) -> tuple[Pairing, Caller]:
    with writing() as database:
        hub = read_settings(database)
        secret = invite(database, f"pi{number}", f"p{number}", 0, 600)
    invitation = Invitation((LOOPBACK,), hub.port, fingerprint(hub.certificate), secret)
    pairing, caller = Pairing(invitation, os.urandom(32).hex()), Caller(uuid.uuid4().hex, "")
    with closing(Link(pairing)) as link:
        link.call("join", Join(secret, pairing.token, caller), str)
    return pairing, caller


def days_of(days: range, draw: random.Random) -> Changes:
    """A boot a day, and a stretch of coverage for every twenty events."""
    boots, records = [], []
    for day in days:
        origin, boot = FIRST_DAY + day * DAY_S, str(uuid.uuid4())
        boots.append(Boot(boot, day, WORN_S, (Anchor(0, origin, "ntp", 0),), 1))
        gap = WORN_S / EVENTS_A_DAY
        spans = [(*draw.choice(LABELS), n * gap, draw.uniform(2, 40)) for n in range(EVENTS_A_DAY)]
        spans += [("coverage", "watching", n * gap, 20 * gap) for n in range(0, EVENTS_A_DAY, 20)]
        records += [
            Record(
                id=f"{draw.getrandbits(128):032x}",
                revision=1,
                kind=kind,
                label=label,
                confidence=0.8,
                model=MODEL,
                boot_id=boot,
                boot_start=start,
                boot_end=start + length,
                clock="ntp",
                unix_start=origin + start,
                unix_end=origin + start + length,
                utc_offset=0,
            )
            for kind, label, start, length in spans
        ]
    assert len(records) <= MOST_ROWS
    return Changes(boots=tuple(boots), records=tuple(records))


def measure_intake(devices: int, days: int) -> None:
    """Each batch has a connection of its own, and the clock also runs while it is made."""
    draw, members = random.Random(0), [join(number) for number in range(devices)]
    rates, started = [], time.monotonic()
    for day in range(days):
        round_started = time.monotonic()
        for pairing, caller in members:
            with closing(Link(pairing)) as link:
                batch = Batch(caller, draw.getrandbits(63), days_of(range(day, day + 1), draw))
                link.call("batch", batch, type(None))
        rates.append(devices * EVENTS_A_DAY / (time.monotonic() - round_started))
    total = devices * days * EVENTS_A_DAY
    rate = total / (time.monotonic() - started)
    print(
        f"intake  {total} events at {rate:.0f} a second; the slowest round {min(rates):.0f}",
        flush=True,
    )


def measure_pages(client: httpx.Client, devices: int, days: int) -> None:
    draw = random.Random(1)
    for path, count in (("/day", 50), ("/week", 10), ("/search", 10), ("/", 3), ("/devices", 3)):
        times = []
        for _ in range(count):
            day = datetime.fromtimestamp(FIRST_DAY + draw.randrange(days) * DAY_S, UTC).date()
            query = {"who": f"p{draw.randrange(devices)}", "date": str(day), "words": "object 1"}
            times.append(
                1000 * client.get(path, params=query).raise_for_status().elapsed.total_seconds()
            )
        print(
            f"{path:8}median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms",
            flush=True,
        )


def measure_export(client: httpx.Client, path: str, process: int) -> None:
    def resident_mb() -> float:
        return (
            int(Path(f"/proc/{process}/statm").read_text().split()[1])
            * os.sysconf("SC_PAGESIZE")
            / 1e6
        )

    before, started, rows, most = resident_mb(), time.monotonic(), -1, 0.0
    with client.stream("GET", path) as response:
        for chunk in response.raise_for_status().iter_bytes():
            rows, most = rows + chunk.count(b"\n"), max(most, resident_mb())
    seconds = time.monotonic() - started
    print(
        f"{path}  {rows} rows in {seconds:.0f} s; memory {before:.0f} MB, at most {most:.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=200)
    parser.add_argument("--events", type=int, default=5_000_000)
    arguments = parser.parse_args()
    days = max(arguments.events // arguments.devices // EVENTS_A_DAY, 1)
    with tempfile.TemporaryDirectory() as home:
        os.environ["EGOLOG_HOME"] = home
        words = [sys.executable, "-m", "egolog", "hub", "serve", "--port", "0"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as hub:
            try:
                address = [hub.stdout.readline() for _ in range(2)][1].split()[-1]
                measure_intake(arguments.devices, days)
                print(f"file    {Path(home, 'hub', 'hub.sqlite').stat().st_size / 1e9:.2f} GB")
                base, _, key = address.partition("/?key=")
                headers = {"Authorization": f"Bearer {key}"}
                with httpx.Client(
                    base_url=base, headers=headers, timeout=600, trust_env=False
                ) as client:
                    measure_pages(client, arguments.devices, days)
                    for path in ("/api/events.csv", "/api/summary.csv"):
                        measure_export(client, path, hub.pid)
            finally:
                hub.terminate()


if __name__ == "__main__":
    main()
