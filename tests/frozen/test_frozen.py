"""Today's code opens what each release stored. If this fails, add a migration."""

import hashlib
import html
import json
import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import egolog
import toys
from egolog.log.edit_tables import EditedRecording
from egolog.log.editing import undo_edit
from egolog.log.live import read_boots
from egolog.log.queries import EVERYONE
from egolog.log.store import EventLog
from egolog_hub.certificate import make_certificate
from egolog_hub.store.database import reading, writing
from egolog_trainer.demo.take import Take
from hubbing import Hub, Machine, served, signed_in, viewed

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
assert RELEASES, "without them, every test here would be skipped"
PLACES = {"log": "log.sqlite", "hub": "hub/hub.sqlite"}
KILLS = int(os.environ.get("EGOLOG_TEST_KILLS", "4"))  # of each database's migration


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    expected = json.loads((release / "expected.json").read_text(encoding="utf-8"))
    if release.name == "0.1.0":  # it put a label that p01 typed into another's summary too
        summary = expected["log"]["export summary"]
        (leaked,) = (row for row in summary if row["label"] == "banana" and row["wearer"] != "p01")
        summary.remove(leaked)
    return expected


@pytest.fixture
def machine(release, egolog_home):
    """The home folder, with copies of the release's log and hub."""
    (egolog_home / "hub").mkdir(parents=True)
    for place in map(Path, PLACES.values()):
        shutil.copyfile(release / place.name, egolog_home / place)
    return Machine(egolog_home)


def query(path, statement):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(statement).fetchall()


def assert_listings(machine, listings):
    """Later releases may add columns."""
    for words, rows in listings.items():
        found = machine.rows(*words.split())
        assert [{name: row[name] for name in rows[0]} for row in found] == rows, words


def open_for_writing(machine):
    with machine.here(), EventLog.open_for_writing(), writing():
        pass


@pytest.mark.parametrize("name", PLACES)
def test_every_record_is_exported_as_it_was(name, machine, expected, time_zone):
    time_zone("UTC")
    events, coverage, *_ = expected[name].values()
    ids = query(machine.home / PLACES[name], "SELECT id FROM records")
    assert sorted(ids) == sorted((row["id"],) for row in events + coverage)
    assert_listings(machine, expected[name])
    open_for_writing(machine)
    assert_listings(machine, expected[name])


@pytest.mark.parametrize("name", PLACES)
def test_an_old_file_has_the_tables_of_a_new_one(name, machine, tmp_path):
    def layout(machine):
        open_for_writing(machine)
        rows = query(machine.home / PLACES[name], "SELECT name, sql FROM sqlite_schema")
        return {part: re.sub(r"--.*|\s", "", sql or "") for part, sql in rows}

    assert layout(machine) == layout(Machine(tmp_path / "new"))


def test_the_logs_corrections_and_erasure_hold_on_a_rerun_until_undone(machine, expected):
    def labels():
        return [row["label"] for row in machine.rows("events", "--source", "new.mp4")]

    content = next(row["content"] for row in expected["log"]["events"] if row["content"])
    with EventLog.open_for_writing() as log:
        database = log.writer.database
        clocks = [[a.clock for a in boot.anchors] for boot in read_boots(database)]
        edits = sorted(EditedRecording(database, content).edits, key=lambda edit: edit.before.start)
        (erased,) = database.execute("SELECT start, end FROM erasures")
        claims = [claim for edit in edits for claim in edit.claims]
        found = [egolog.Event("object", claim.label, *claim.span, 0.9) for claim in claims]
        log.replace_recording(
            source=Path("new.mp4"),
            content=content,
            model="another",
            events=[*found, egolog.Event("object", "mug", *erased, 0.9)],
            coverage=[],
        )
        assert clocks[:2] == [["ntp"], []]
        assert [edit.action for edit in edits] == ["relabel", "delete"]
        assert labels() == ["banana"]
        for edit in edits:
            log.undo_edit(edit.id)
    assert sorted(labels()) == sorted(event.label for event in found)


def test_the_hubs_correction_can_be_undone(machine, expected):
    (before,) = (r for r in expected["hub"]["hub events"] if r["corrected"] and r["boot_id"])
    with writing() as database:
        timeline_id, edit_id = database.execute(
            "SELECT timeline_id, id FROM edits WHERE event_id = ?", [before["id"]]
        ).fetchone()
        edit = undo_edit(database, EVERYONE, str(timeline_id), edit_id, "reader")
    (after,) = (row for row in machine.rows("hub", "events") if row["id"] == before["id"])
    assert (after["label"], after["corrected"]) == (edit.before.label, 0)
    assert after["label"] in {row["label"] for row in expected["log"]["events"]} - {"banana"}
    assert after["revision"] > before["revision"]


def stored(machine):
    """Return the bytes of both databases, with whatever waits in their write-ahead logs."""
    files = (machine.home / f"{place}{end}" for place in PLACES.values() for end in ("", "-wal"))
    return [file.read_bytes() if file.exists() else b"" for file in files]


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("events", "banana"),
        ("coverage", "watching"),
        ("export summary", "banana"),
        ("export corrections", "file,start"),  # the footage is not here
        ("status", "not running"),
        ("hub events", "banana"),
        ("hub export corrections", "file,start"),  # the footage is not here
        ("hub devices", "pi-1"),
    ],
)
def test_reading_leaves_the_files_as_they_are(words, shown, machine):
    before = stored(machine)
    assert shown in machine(*words.split())
    assert stored(machine) == before


def test_a_backup_leaves_the_hub_as_it_is_and_can_be_restored(machine, tmp_path):
    before, other = stored(machine), Hub(tmp_path / "other")
    machine("hub", "backup", tmp_path / "backup")
    assert stored(machine) == before
    other("hub", "restore", tmp_path / "backup")
    assert other.diary() == machine.diary("hub")


def test_an_edit_from_a_page_that_was_read_before_the_migration(machine, expected):
    before = stored(machine)
    event = next(row for row in expected["log"]["events"] if row["corrected"])
    with viewed(machine) as address, signed_in(address) as client:
        for path in ("/", "/search?words=banana", "/export", "/week?who=p01&date=2026-03-02"):
            client.get(path).raise_for_status()
        day = client.get("/day", params={"who": "p01", "date": "2026-03-02"}).text
        page = client.get("/event", params={"line": event["content"], "id": event["id"]}).text
        assert "banana" in day
        assert stored(machine) == before
        form = next(form for form in page.split("<form") if 'value="relabel"' in form)
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)
        fields = {name: html.unescape(value) for name, value in hidden}
        assert fields["seen"]
        client.submit("/event", **fields, action="relabel", label="pear").raise_for_status()
    assert [row["id"] for row in machine.rows("events", "--label", "pear")] == [event["id"]]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGKILL")
@pytest.mark.parametrize("name", PLACES)
def test_a_migration_that_is_killed_loses_nothing(name, machine, expected, tmp_path, time_zone):
    def migrated(last_step):
        copy = Machine(shutil.copytree(machine.home, tmp_path / str(last_step)))
        words = [sys.executable, Path(__file__).with_name("migrate.py"), name, str(last_step)]
        return copy, subprocess.run(words, env=copy.env, stdout=subprocess.PIPE)

    def dump(machine):
        """Return every row, without the random marks of those that are not yet sent."""
        with closing(sqlite3.connect(machine.home / PLACES[name])) as database:
            return sorted(re.sub(r"-\d{10,}\)", ")", line) for line in database.iterdump())

    time_zone("UTC")
    whole, done = migrated(0)
    for last_step in random.Random(0).sample(range(1, int(done.stdout)), KILLS):
        killed, done = migrated(last_step)
        assert done.returncode == -signal.SIGKILL, last_step
        assert_listings(killed, expected[name])
        open_for_writing(killed)
        assert query(killed.home / PLACES[name], "PRAGMA integrity_check") == [("ok",)]
        assert dump(killed) == dump(whole), last_step


def test_the_documented_python_names_are_still_there(release):
    model = egolog.load_model(release / "model.safetensors")
    recogniser = egolog.Recogniser(model)
    for tenth in range(20):
        recogniser.push(np.zeros((90, 160, 3), np.uint8), tenth / 10)
    assert [span.state for span in recogniser.ongoing().coverage] == ["dark"]
    assert [span.state for span in recogniser.flush().coverage] == ["dark"]
    with pytest.raises(egolog.EgologError):
        list(egolog.recognise_file(model, release / "expected.json"))


def test_a_new_hub_imports_the_whole_log(machine, tmp_path):
    hub = Hub(tmp_path / "new")
    before = stored(machine)
    hub("hub", "import", machine.home / PLACES["log"], "--device", "pi-1")
    assert stored(machine) == before
    assert hub.diary() == machine.diary()


def test_the_hub_serves_and_keeps_its_correction_device_key_and_model(machine, release, expected):
    machine("hub", "import", machine.home / PLACES["log"])
    assert_listings(machine, {"hub events": expected["hub"]["hub events"]})
    assert machine("hub", "key").split() == ["reader"]
    with reading() as database:
        (waiting,) = database.execute("SELECT * FROM deployments JOIN models USING (sha256)")
    assert waiting["content"] == (release / "model.safetensors").read_bytes()
    assert waiting["sha256"] == hashlib.sha256(waiting["content"]).hexdigest()
    with writing() as database:
        database.execute("UPDATE hub SET certificate = ?", [make_certificate()])
    with served(machine.home) as hub, hub.client() as client:
        assert hub.devices()["pi-1"]["wearer"] == "p01"
        assert "pi-1" in client.get("/devices").text
        assert "banana" in client.get("/day", params={"who": "p01", "date": "2026-03-03"}).text


@pytest.mark.parametrize(("name", "words"), [("log", "events"), ("hub", "hub events")])
def test_a_newer_version_is_refused_and_left_alone(name, words, machine):
    path = machine.home / PLACES[name]
    query(path, "PRAGMA user_version = 99")
    before = path.read_bytes()
    assert re.search("newer egolog.*version 99.*upgrade", machine.refusal(*words.split()))
    with pytest.raises(egolog.EgologError, match="newer egolog"):
        open_for_writing(machine)
    assert path.read_bytes() == before


def test_the_model_finds_what_happens_in_a_new_take(release, expected):
    model = egolog.load_model(release / "model.safetensors")
    assert model.digest == expected["model"]["digest"]
    take = Take(0)
    pairs = ((frame.image, frame.time) for frame in take.frames())
    events = toys.push_all(egolog.Recogniser(model), pairs).events
    toys.assert_events(events, [(s.start, s.end, s.kind, s.label) for s in take.spans], slack=1.0)
