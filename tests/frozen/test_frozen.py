"""Today's code opens what each release stored. If this fails, add a migration."""

import hashlib
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import egolog
import toys
from egolog.log.live import read_boots
from egolog.log.store import EventLog
from egolog_hub.certificate import make_certificate
from egolog_hub.store.database import reading, writing
from egolog_trainer.demo.take import Take
from hubbing import Hub, Machine, served

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
assert RELEASES, "without them, every test here would be skipped"
PLACES = {"log": "log.sqlite", "hub": "hub/hub.sqlite"}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text(encoding="utf-8"))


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
    stored = query(machine.home / PLACES[name], "SELECT id FROM records")
    assert sorted(stored) == sorted((row["id"],) for row in events + coverage)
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


def test_the_logs_corrections_and_erasure_still_hold(machine, expected):
    events = [row for row in expected["log"]["events"] if row["content"]]
    with EventLog.open_for_writing() as log:
        clocks = [[a.clock for a in boot.anchors] for boot in read_boots(log.writer.database)]
        masked = "SELECT coalesce(label, 'mug'), start, end FROM masks"
        found = [egolog.Event("object", *row, 0.9) for row in log.writer.database.execute(masked)]
        log.replace_recording(
            source=Path("new.mp4"),
            content=events[0]["content"],
            model="another",
            events=found,
            coverage=[],
        )
    assert clocks[:2] == [["ntp"], []]
    assert len(found) >= 3
    assert [row["label"] for row in machine.rows("events", "--source", "new.mp4")] == ["banana"]


def test_a_new_hub_imports_the_whole_log(machine, tmp_path):
    hub = Hub(tmp_path / "new")
    hub("hub", "import", machine.home / PLACES["log"], "--device", "pi-1")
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
