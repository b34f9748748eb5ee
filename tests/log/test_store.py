import math
import os
import sqlite3
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest
from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log.queries import EVERYONE, Selection, read_log
from egolog.log.store import EventLog
from egolog.schema.events import Event
from logbook import KETTLE, MUG, TEA, log_run, records, spans, sql


def test_a_rerun_under_another_name_changes_only_the_source():
    log_run(TEA, KETTLE)
    before = sql("SELECT * FROM records")
    log_run(TEA, KETTLE, source="renamed.mp4")
    assert sql("SELECT * FROM records") == before
    assert sql("SELECT * FROM tombstones") == []
    with read_log(EVERYONE, Selection()) as entries:
        assert [entry.source.endswith("renamed.mp4") for entry in entries] == [True, True]


def test_another_file_of_the_same_name_is_another_recording():
    log_run(KETTLE)
    log_run(MUG, content="c2")
    assert [record.label for record in records()] == ["kettle", "mug"]


def test_another_model_revises_the_same_event_and_buries_the_rest():
    log_run(KETTLE, MUG)
    kettle, mug = records()
    log_run(KETTLE, replace(MUG, end=41), model="m2")
    new_kettle, new_mug = records()
    assert (new_kettle.id, new_kettle.revision, new_kettle.model) == (kettle.id, 2, "m2")
    assert new_mug.id != mug.id
    assert sql("SELECT id, revision, reason FROM tombstones") == [(mug.id, 2, "replaced")]
    log_run(KETTLE, MUG)
    assert mug.id not in [record.id for record in records()]


def test_a_failed_replacement_leaves_all_as_it_was():
    log_run(KETTLE)
    before = records()
    with pytest.raises(sqlite3.IntegrityError):
        log_run(MUG, replace(TEA, end=math.nan))
    assert records() == before


def test_numpy_numbers_are_stored_as_numbers():
    log_run(Event("object", "mug", np.float32(0.1), np.float64(2), np.float32(0.7)))
    assert (records()[0].span, records()[0].confidence) == ((0.1, 2.0), 0.7)


def test_a_file_is_undated_until_told_and_then_stays_dated():
    log_run(KETTLE)
    assert (records()[0].clock, records()[0].unix_start) == ("unknown", None)
    start = datetime(2025, 3, 1, tzinfo=UTC)
    log_run(KETTLE, start=start, clock="given", wearer="p01")
    log_run(KETTLE)
    (kettle,) = records()
    assert (kettle.clock, kettle.wearer, kettle.revision) == ("given", "p01", 2)
    assert kettle.unix_start == start.timestamp() + 5
    with pytest.raises(ValueError, match="offset"):
        log_run(KETTLE, start=datetime(2025, 3, 1), clock="given")


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions and byte names")
def test_files_are_owner_only_and_any_file_name_is_taken(egolog_home):
    log_run(KETTLE, source=os.fsdecode(b"caf\xe9.mp4"))
    with EventLog.open_for_writing():
        paths = [egolog_home, *egolog_home.iterdir()]
        assert egolog_home / "log.sqlite-wal" in paths
        assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_a_home_folder_may_have_any_name(tmp_path, monkeypatch):
    monkeypatch.setenv("EGOLOG_HOME", str(tmp_path / "my löG #1 100%"))
    log_run(KETTLE)
    assert spans() == [("kettle", 5, 15)]


def test_one_writer_at_a_time_and_a_killed_one_loses_only_its_open_transaction():
    log_run(KETTLE)
    script = (
        "from egolog.log.store import EventLog\n"
        "with EventLog.open_for_writing(0) as log:\n"
        "    log.writer.database.executescript('BEGIN; DELETE FROM records')\n"
        "    input('holding\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as writer:
        assert writer.stdout.readline() == "holding\n"
        with pytest.raises(EgologError, match="another egolog"), EventLog.open_for_writing(0.05):
            pass
        assert spans() == [("kettle", 5, 15)]
        writer.kill()
    log_run(MUG, content="c2")
    assert len(records()) == 2


def test_a_reader_keeps_its_snapshot_while_the_writer_goes_on():
    log_run(KETTLE, MUG)
    with read_log(EVERYONE, Selection()) as entries:
        log_run()
        assert len(list(entries)) == 2
    assert records() == []


def make_foreign(path):
    path.unlink()
    sql("CREATE TABLE recipes (name)")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: sql("PRAGMA user_version = 99"), "newer egolog"),
        (make_foreign, "not an egolog log"),
    ],
)
def test_a_log_that_cannot_be_trusted_is_refused_and_left_alone(egolog_home, spoil, cause):
    log_run(KETTLE)
    path = egolog_home / "log.sqlite"
    spoil(path)
    before = path.read_bytes()
    for use in (records, log_run):
        with pytest.raises(EgologError, match=cause):
            use()
    assert path.read_bytes() == before
