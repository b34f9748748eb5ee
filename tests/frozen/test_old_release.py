"""Release 0.1.0 and today's code, side by side. EGOLOG_TEST_HISTORIES sets the number of seeds."""

import os
import random
import shutil
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

import pytest

from egolog.log.salvage import logs_set_aside
from egolog.log.store import EventLog
from frozen import steps as new
from hubbing import Hub, Machine

HISTORIES = int(os.environ.get("EGOLOG_TEST_HISTORIES", "40"))
BOOT = "11111111-1111-4111-8111-111111111111"
KITCHEN = [
    ("activity", "making tea", 0, 60, "kettle", "mug"),
    ("object", "kettle", 5, 15),
    ("object", "mug", 30, 40),
    ("object", "pan", 70, 80),
    ("object", "diary", 100, 110),
]


def events(code, home, *prefix):
    return code.rows(home, *prefix, "events")


def said(rows):
    """Return what the rows say happened, by timeline."""
    diary = defaultdict(list)
    for row in rows:
        names = ("start", "end", "kind", "label", "corrected", "confidence", "wearer")
        told = (*(row[name] for name in names), sorted(row["objects"]))
        diary[row["content"] or row["boot_id"]].append(told)
    return {timeline: sorted(own) for timeline, own in diary.items()}


def ids(rows):
    return {row["label"]: row["id"] for row in rows}


def labels(rows):
    return sorted(row["label"] for row in rows)


def differences(before, after):
    """Return the rows that were lost and gained, as a failure is slow to explain long lists."""
    before, after = Counter(map(str, before)), Counter(map(str, after))
    return [f"-{row}" for row in before - after] + [f"+{row}" for row in after - before]


def version(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def undo_all(home):
    with Machine(home).here(), EventLog.open_for_writing() as log:
        for edit_id in log.writer.database.column("SELECT id FROM edits"):
            log.undo_edit(edit_id)


@pytest.fixture
def hub(tmp_path):
    hub = Hub(tmp_path / "hub")
    yield hub
    if hub.process:
        hub.kill()


def test_an_old_device_syncs_with_a_new_hub_and_is_then_upgraded(old, hub, tmp_path):
    device = Machine(tmp_path / "device")
    home = device.home
    hub.start()
    old.command(home, "pair", hub.code("pi", "--wearer", "p01"))
    old.run(home, {"c1": KITCHEN})
    old.wear(home, BOOT, [("object", "pen", 0, 10)])
    old.command(home, "sync")
    found = ids(events(new, hub.home, "hub"))
    assert len(found) == 6
    changes = {"kettle": "jug", "mug": None, "pan": "pan", "pen": "brush"}
    old.correct(home, [(found[label], given) for label, given in changes.items()])
    old.erase(home, [("c1", 95, 115)])
    old.wear(home, BOOT, [("object", "pen", 0, 20)])
    old.command(home, "sync")
    before = events(new, hub.home, "hub")
    assert labels(before) == ["brush", "jug", "making tea", "pan"]
    assert [{**row, "wearer": "p01", "device": "pi"} for row in events(old, home)] == before
    assert version(home / "log.sqlite") == 1

    device("sync")
    assert version(home / "log.sqlite") > 1
    assert events(new, hub.home, "hub") == before
    assert hub.diary() == device.diary()
    new.run(home, {"c1": KITCHEN}, "m2")
    device("sync")
    assert said(events(new, hub.home, "hub")) == said(before)
    undo_all(home)
    device("sync")
    assert labels(events(new, hub.home, "hub")) == ["kettle", "making tea", "mug", "pan", "pen"]


def test_a_new_devices_edits_wait_until_the_hub_is_upgraded(old, hub, tmp_path):
    device, upgraded = Machine(tmp_path / "device"), hub.env
    hub.env = hub.env | {"PYTHONPATH": old.path}
    hub.start()
    device("pair", old.command(hub.home, "hub", "invite", "pi", "--wearer", "p01").split()[-1])
    new.run(device.home, {"c1": KITCHEN})
    found = ids(events(new, device.home))
    new.correct(device.home, [(found["kettle"], "jug"), (found["mug"], None)])
    new.erase(device.home, [("c1", 95, 115)])
    with device.here(), EventLog.open_for_writing() as log:
        log.add_event("c1", "object", "spoon", 120, 130)
    device("sync")
    assert labels(events(old, hub.home, "hub")) == ["kettle", "making tea", "mug", "pan"]
    assert version(hub.home / "hub" / "hub.sqlite") == 1

    hub.kill()
    hub.env = upgraded
    hub.start()
    device("sync")
    assert labels(events(new, hub.home, "hub")) == ["jug", "making tea", "pan", "spoon"]
    assert said(events(new, hub.home, "hub")) == said(events(new, device.home))
    assert ids(events(new, hub.home, "hub")) == ids(events(new, device.home))


def footage(rng):
    """Return objects and activities that may overlap, or a still. Each label comes twice."""
    if rng.random() < 0.2:
        return [("object", label, 0, 0) for label in rng.sample("abcd", 3)]
    found = []
    for kind, names in (("object", "abcd"), ("activity", "wx")):
        for label in names:
            times = sorted(rng.sample(range(200), 4))
            for start, end in (times[:2], times[2:]):
                held = {e[1] for e in found if e[0] == "object" and e[2] < end and start < e[3]}
                found.append((kind, label, start, end, *sorted(held if kind != "object" else ())))
    return found


def some_corrections(rng, rows, turn):
    """Choose one event of each timeline to confirm, delete or give a label of this turn."""
    timelines = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["start"], row["end"], row["label"])):
        timelines[row["content"] or row["boot_id"]].append(row)
    for _, own in sorted(timelines.items()):
        again = [row for row in own if row["corrected"]]
        row = rng.choice(again if again and rng.random() < 0.5 else own)
        yield row["id"], rng.choice([None, row["label"], f"new {turn}", f"new {turn}"])


@pytest.mark.parametrize("place", ["device", "hub"])
def test_random_corrections_mean_what_they_did_before_and_after_a_rerun(old, place, tmp_path):
    rng, prefix = random.Random(0), ["hub"] if place == "hub" else []
    files = {f"c{number}": footage(rng) for number in range(HISTORIES)}
    device, home = tmp_path / "old" / "device", tmp_path / "old" / place
    correct = old.correct_on_hub if prefix else old.correct

    def deliver(code, root):
        if prefix:
            code.command(
                root / "hub", "hub", "import", root / "device/log.sqlite", "--device", "pi"
            )

    old.run(device, files)
    for turn in range(4):
        worn = [("object", label, 40 * n, 40 * n + 10 + 5 * turn) for n, label in enumerate("abcd")]
        old.wear(device, BOOT, worn)
        if turn == 2:
            starts = {content: rng.randrange(1, 190) for content in files if rng.random() < 0.4}
            old.erase(device, [(content, start, start + 10) for content, start in starts.items()])
        deliver(old, device.parent)
        if turn < 3:
            correct(home, list(some_corrections(rng, events(old, home, *prefix), turn)))
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    migrated = events(new, tmp_path / "new" / place, *prefix)
    assert differences(events(old, home, *prefix), migrated) == []

    diaries = []
    for code, root in ((old, tmp_path / "old"), (new, tmp_path / "new")):
        code.run(root / "device", files, "m2")
        code.wear(root / "device", BOOT, [(*event[:3], event[3] + 5) for event in worn])
        deliver(code, root)
        diary = said(events(code, root / place, *prefix))
        diaries.append([(timeline, *event) for timeline, own in diary.items() for event in own])
    assert differences(*diaries) == []


SPOON = [("object", "spoon", 0, 60), ("object", "coffee", 20, 30)]
STILL = [("object", label, 0, 0) for label in "abc"]


@pytest.mark.parametrize(
    ("found", "corrections", "after_rerun"),
    [
        (SPOON, [("spoon", "coffee")], ["coffee"]),
        # The release went on hiding a label that was given and taken back. That was a fault.
        (SPOON, [("spoon", "coffee"), ("spoon", "spoon")], ["coffee", "spoon"]),
        (SPOON, [("spoon", "coffee"), ("spoon", "fork")], ["coffee", "fork"]),
        (SPOON, [("spoon", "fork"), ("spoon", None)], ["coffee"]),
        (STILL, [("a", None), ("b", "x")], ["c", "x"]),
        (STILL, [("a", None), ("b", "b"), ("b", "x")], ["c", "x"]),
        (STILL, [("a", "x"), ("b", "y")], ["c", "x", "y"]),
        (STILL, [("a", "a"), ("b", "y"), ("c", None)], ["a", "y"]),
    ],
)
def test_old_corrections_can_be_undone(old, egolog_home, found, corrections, after_rerun):
    old.run(egolog_home, {"c1": found})
    before = events(old, egolog_home)
    named = ids(before)
    old.correct(egolog_home, [(named[label], given) for label, given in corrections])
    shutil.copytree(egolog_home, at_once := egolog_home.with_name("at once"))
    undo_all(at_once)
    restored = events(new, at_once)  # what the release destroyed comes back only with a rerun
    assert len(restored) == len(events(old, egolog_home))
    assert set(labels(restored)) <= set(named)
    assert not any(row["corrected"] for row in restored)
    new.run(egolog_home, {"c1": found}, "m2")
    assert labels(events(new, egolog_home)) == after_rerun
    undo_all(egolog_home)
    assert said(events(new, egolog_home)) == said(before)


def test_a_damaged_old_log_is_salvaged_with_its_corrections(old, egolog_home):
    many = [("object", f"thing {n:04}", n / 10, n / 10 + 1) for n in range(500)]
    old.run(egolog_home, {"c1": KITCHEN, "c2": many})
    found = ids(events(old, egolog_home))
    old.correct(egolog_home, [(found["kettle"], "jug"), (found["mug"], None)])
    old.erase(egolog_home, [("c1", 95, 115)])
    before, path = said(events(old, egolog_home)), egolog_home / "log.sqlite"
    content = path.read_bytes()
    pages = (content[first : first + 4096] for first in range(0, len(content), 4096))
    path.write_bytes(b"".join(bytes(4096) if b"thing 0250" in page else page for page in pages))
    new.run(egolog_home, {"c1": KITCHEN}, "m2")
    after = said(events(new, egolog_home))
    assert len(logs_set_aside()) == 1
    assert after["c1"] == before["c1"]
    assert 400 < len(after["c2"]) < 500
    undo_all(egolog_home)
    assert labels(new.rows(egolog_home, "events", "--source", "c1.mp4")) == sorted(
        event[1] for event in KITCHEN[:-1]
    )
