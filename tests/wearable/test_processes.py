"""Test the real commands beside a real daemon, with a file in place of the camera."""

import io
import os
import random
import signal
import socket
import subprocess
import time

import cv2
import pytest

import toys
from egolog import load_model
from egolog.log.videos import list_videos
from egolog.sources.files import duration
from egolog.util.uptime import boot_time
from egolog.wearable import control_socket
from logbook import EGOLOG, records, sql
from wearing import coverage, running, status, wait_for

KILLS = int(os.environ.get("EGOLOG_TEST_KILLS", 2))


@pytest.fixture
def settings(egolog_home, toy):
    egolog_home.mkdir()
    (egolog_home / "settings.toml").write_text(f'camera = "loop:{toy.video}"')


def test_kills_at_random_moments_lose_and_double_nothing(toy):
    draw, kept, watched = random.Random(0), {}, []
    words = ["run", toy.model, f"loop:{toy.video}", "--record", "all"]
    for turn in range(KILLS):
        if turn % 4 == 3:  # while it starts, and recovers from the kill before
            with subprocess.Popen([*EGOLOG, *words], stderr=subprocess.DEVNULL) as process:
                time.sleep(draw.uniform(0.3, 1.5))
                process.kill()
        else:
            with running(*words):
                started = boot_time()
                time.sleep(draw.uniform(0, 7) if turn else 6)
                kept |= {r.id: r for r in records(kinds=["object", "activity", "coverage"])}
                killed = boot_time()
            if killed - started > 5:
                assert coverage()[-1][2] > killed - 5
            watched.append(killed)
        assert sql("PRAGMA integrity_check") == [("ok",)]
        now = {r.id: r for r in records(kinds=["object", "activity", "coverage"])}
        for name, record in kept.items():
            assert (now[name].label, now[name].boot_start) == (record.label, record.boot_start)
            assert now[name].boot_end >= record.boot_end
        kept = now
    with running(*words) as process:
        time.sleep(0.3)
        process.terminate()
        assert process.wait() == 0
    for label in ("red", "green", "sliding", "lifting"):
        edges = [time for r in records(labels=[label]) for time in r.span]
        assert edges == sorted(edges)
    gaps = [span for span in coverage() if span[0] == "off"]
    assert all(any(start <= kill + 0.3 <= end for _, start, end in gaps) for kill in watched)
    assert records()
    assert duration(list_videos()[0].path) > 3


def test_the_service_from_first_start_to_erasure(toy, settings, tmp_path, monkeypatch):
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    manager.bind(f"\0egolog-test-{os.getpid()}")
    env = os.environ | {"NOTIFY_SOCKET": f"@egolog-test-{os.getpid()}"}
    with manager, running("daemon", until="no model", env=env) as process:
        assert [manager.recv(99), manager.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        assert not status()["camera_on"]
        (tmp_path / "broken").write_bytes(toy.model.read_bytes()[:-9])
        assert "damaged" in toys.refusal("install", tmp_path / "broken")
        assert "installed" in toys.succeed("install", toy.model)
        wait_for(lambda: status()["camera_on"])
        assert status()["model"] == load_model(toy.model).digest

        monkeypatch.setattr("sys.stdin", io.StringIO("\ny\n" * 2 + "\nn\nn\n" * 2))
        assert "Kept 2 takes" in toys.succeed("teach", "cup", "--for", "0.3s", "--no-walk")

        assert "Paused for 1 h 30 min" in toys.succeed("pause", "--for", "1h30m")
        assert (status()["state"], status()["camera_on"]) == ("paused", False)
        assert "paused, for another 1 h 30 min" in toys.succeed("status")
        assert "egolog resume" in toys.cli("record").stderr
        assert "2 video files" in toys.succeed("erase", "--last", "10m", "--yes")
        assert records() == []
        assert toys.succeed("resume") == "Resumed.\n"

        process.send_signal(signal.SIGSTOP)
        with monkeypatch.context() as patch:
            patch.setattr(control_socket, "_REPLY_TIMEOUT_S", 0.2)
            assert "may NOT have been done" in toys.refusal("pause")
        process.send_signal(signal.SIGCONT)
        assert status()["state"] == "paused"
        toys.succeed("resume")
        process.terminate()
        assert process.wait() == 0
    assert status()["state"] == "not running"
    assert "No daemon is running" in toys.succeed("pause")
    with running("daemon", until="paused"):
        assert (status()["frames"], status()["model"]) == (0, load_model(toy.model).digest)


def test_a_second_run_is_refused_and_the_first_keeps_its_socket(toy, monkeypatch):
    monkeypatch.setattr(
        "egolog.log.store.EventLog.open_for_writing.__wrapped__.__defaults__", (0, True)
    )
    with running("run", toy.model, f"loop:{toy.video}"):
        assert "another egolog" in toys.refusal("run", toy.model, toy.video)
        assert status()["state"] == "watching"


def test_record_and_doctor_need_no_daemon(toy, settings, tmp_path):
    (path,) = toys.succeed("record", "--for", "1s").splitlines()
    assert [str(video.path) for video in list_videos(["recordings"])] == [path]
    assert duration(list_videos()[0].path) == pytest.approx(1, abs=0.6)
    done = toys.cli("doctor", toy.model, "--snapshot", tmp_path / "aim.jpg")
    lines = {line.split()[0]: line for line in done.stdout.splitlines()}
    assert list(lines) == ["daemon", "camera", "clock", "disk", "model", "light", "standard"]
    assert all("frames a second" in lines[name] for name in ("camera", "model", "standard"))
    assert cv2.imread(tmp_path / "aim.jpg").shape == (96, 128, 3)
    assert done.returncode == ("PROBLEM" in done.stdout)


def test_a_pause_that_would_miss_the_service_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("egolog.wearable.daemon_client.SERVICE_HOME", tmp_path)
    assert "unset EGOLOG_HOME" in toys.refusal("pause")


@pytest.mark.parametrize("label", ["../up", "a/b", ".hidden", " ", "nul", "what?"])
def test_a_label_that_cannot_be_a_folder_is_refused(label):
    assert "cannot be a folder's name" in toys.refusal("teach", label)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("quiet_hour = []", "quiet_hour"),
        ('quiet_hours = ["10pm-7am"]', "22:00-07:00"),
        ('quiet_hours = "25:00-07:00"', "22:00-07:00"),
        ("record = true", "record"),
        ("rotation = 45", "rotation"),
        ("button_pin = 4\nled_pin = 4", "same pin"),
        ("camera = picamera", "line 1"),
    ],
)
def test_a_wrong_setting_is_named(egolog_home, text, cause):
    egolog_home.mkdir()
    (egolog_home / "settings.toml").write_text(text)
    line = toys.refusal("daemon")
    assert "settings.toml" in line
    assert cause in line
