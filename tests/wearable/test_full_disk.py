"""Test the real commands on a disk with no byte free, which is filled again before each one."""

import json
import math
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from msgspec.structs import replace

from egolog.log.database import LogError
from egolog.log.log_file import connect_reader
from egolog.log.store import EventLog
from egolog.schema.boots import Boot
from egolog.schema.events import Event
from egolog.wearable.pause_state import PauseState
from egolog.wearable.status import boots_now
from logbook import KETTLE, egolog, log_run, records
from wearing import running

OLD_RELEASE = Path(__file__).parents[1] / "frozen" / "0.1.0"
CRASH = """
import os, logbook
from egolog.log.log_file import connect_reader
with connect_reader():  # keeps the writer from emptying the write-ahead log
    logbook.log_run(logbook.MUG, content="c2", source="late.mp4")
    os._exit(0)
"""


class Disk:
    def __init__(self, folder):
        self.folder = folder

    def fill(self, leaving=0):
        with (self.folder / "other").open("ab", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            assert shutil.disk_usage(self.folder).free == 0
            file.truncate(file.tell() - leaving)

    def succeed(self, *words):
        self.fill()
        done = egolog(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refuse(self, *words, leaving=0):
        """Return the one line with which the command ends, after any lines of progress."""
        self.fill(leaving)
        done = egolog(*words)
        said = [line for line in done.stderr.splitlines() if not line.endswith(")")]
        assert (done.returncode, len(said)) == (1, 1), done.stderr
        return said[0]

    def holds(self, text):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return any(text.encode() in path.read_bytes() for path in files if path.name != "other")


@pytest.fixture
def disk(egolog_home, monkeypatch):
    """A small filesystem that holds the home folder and the temporary files."""
    egolog_home.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=40m,mode=700", "tmpfs", egolog_home]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small filesystem needs root")
    for name in ("TMPDIR", "SQLITE_TMPDIR"):
        monkeypatch.setenv(name, str(egolog_home))
    yield Disk(egolog_home)
    subprocess.run(["umount", "--lazy", egolog_home], check=True)


def log_secrets(files, events=1):
    for n in range(files):
        found = [Event("object", f"secret-{n}", t, t + 0.5, 0.9) for t in range(events)]
        log_run(*found, source=f"{n}.mp4", content=f"c{n}")


def copy_old_release(home):
    (home / "hub").mkdir()
    shutil.copy(OLD_RELEASE / "log.sqlite", home)
    shutil.copy(OLD_RELEASE / "hub.sqlite", home / "hub")


def test_readers_need_no_room(disk):
    log_run(KETTLE)
    (disk.folder / "reserve").unlink()
    assert "kettle" in disk.succeed("events")
    assert "watching" in disk.succeed("coverage")
    for words in (["status"], ["date"], ["export", "summary"]):
        disk.succeed(*words)


def crash_after_a_commit(home):
    log_run(KETTLE)
    subprocess.run([sys.executable, "-c", CRASH], cwd=Path(__file__).parents[1], check=True)
    assert b"late.mp4" not in (home / "log.sqlite").read_bytes()
    (home / "log.sqlite-shm").unlink()  # or its blocks would be used again


def test_readers_pass_a_write_ahead_log_that_ends_after_its_header(disk):
    crash_after_a_commit(disk.folder)
    os.truncate(disk.folder / "log.sqlite-wal", 32)
    assert "kettle" in disk.succeed("events")


def test_readers_see_what_a_crash_left_in_the_write_ahead_log(disk):
    crash_after_a_commit(disk.folder)
    assert "mug" in disk.succeed("events")
    disk.succeed("erase", "--source", "late.mp4")
    assert [record.label for record in records()] == ["kettle"]


def test_a_reader_without_room_keeps_its_snapshot_while_the_log_is_erased(disk):
    log_secrets(1)
    disk.fill()
    with connect_reader() as database:
        database.execute("BEGIN")
        before = database.column("SELECT label FROM records")
        assert "traces" in disk.refuse("erase", "--all", "--yes")
        database.execute("PRAGMA shrink_memory")
        assert database.column("SELECT label FROM records") == before
    disk.succeed("erase", "--all", "--yes")
    assert not disk.holds("secret-0")


def test_an_old_release_is_read_and_paused_without_a_migration(disk):
    copy_old_release(disk.folder)
    for words in (["events"], ["hub", "events"]):
        assert "mug" in disk.succeed(*words)
    assert "pi-1" in disk.succeed("hub", "devices")
    disk.succeed("pause")
    assert PauseState().pause_left(Boot("another", 9), 1e6) == math.inf
    assert "disk is full" in disk.refuse("erase", "--all", "--yes")  # it never had a reserve
    assert "disk is full" in disk.refuse("hub", "withdraw", "p01", "--yes")
    assert "disk is full" in disk.refuse("hub", "backup", disk.folder / "backup.sqlite")
    for name in ("log.sqlite", "hub/hub.sqlite"):
        assert (disk.folder / name).read_bytes() == (OLD_RELEASE / Path(name).name).read_bytes()


def test_an_old_release_is_erased_with_the_reserve_that_its_daemon_left(disk):
    copy_old_release(disk.folder)
    (disk.folder / "reserve").write_bytes(bytes(8_000_000))
    disk.succeed("erase", "--all", "--yes")
    assert records() == []


def test_a_timed_pause_keeps_its_length_in_a_home_with_no_log(disk):
    for minutes in (5, 30):
        disk.succeed("pause", "--for", f"{minutes}m")
        left = json.loads(disk.succeed("status", "--json"))["pause_left_s"]
        assert left == pytest.approx(60 * minutes, abs=20)
    rebooted = replace(boots_now()[-1], id="another", anchors=())
    assert PauseState().pause_left(rebooted, 0) == 1800
    disk.succeed("resume")
    assert not list(disk.folder.glob("paused*"))


def erase_in_turn(disk, files):
    for n in range(files):
        assert disk.holds(f"secret-{n}")
        disk.succeed("pause")
        disk.succeed("erase", "--source", f"{n}.mp4")
        assert not disk.holds(f"secret-{n}")
        disk.succeed("resume")


def test_the_controls_work_again_and_again(disk):
    log_secrets(4, events=20)
    erase_in_turn(disk, 3)
    assert {record.label for record in records()} == {"secret-3"}


def test_the_controls_work_again_and_again_beside_a_daemon(toy, disk):
    (disk.folder / "settings.toml").write_text(f'camera = "loop:{toy.video}"')
    log_secrets(3, events=20)
    disk.fill()
    with running("daemon", until="no model"):
        erase_in_turn(disk, 3)


def test_the_reserve_grows_with_the_log(disk):
    log_secrets(2, events=8000)
    assert (disk.folder / "log.sqlite").stat().st_size > 3_500_000
    disk.succeed("erase", "--source", "0.mp4")
    disk.succeed("erase", "--all", "--yes")
    assert not disk.holds("secret-")


def test_other_writes_cannot_use_up_the_room_for_an_erasure(disk):
    log_secrets(1)
    disk.fill()
    with pytest.raises(LogError, match="full"), EventLog.open_for_writing() as log:
        for n in range(1000):
            log.replace_recording(
                source=Path("more.mp4"), content=f"m{n}", model="m", events=[KETTLE], coverage=[]
            )
    disk.succeed("erase", "--all", "--yes")
    assert not disk.holds("secret-0")


@pytest.mark.parametrize("leaving", [0, 300_000])
def test_training_names_the_full_disk_in_one_line(toy, disk, tmp_path, leaving):
    words = ["train", toy.labels, "-o", tmp_path / "new.safetensors", "--preset", toy.recipe]
    said = disk.refuse(*words, leaving=leaving)
    assert str(disk.folder) in said
    assert "No space left" in said
