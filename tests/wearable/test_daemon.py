import os
import shutil
import subprocess
from unittest.mock import patch

import numpy as np
import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

import egolog
import toys
from egolog.log.salvage import logs_set_aside
from egolog.schema.requests import EraseLast, Pause, Resume
from egolog.wearable import health
from logbook import records, spans, sql
from wearing import NOON, PICTURES, Board, coverage, near, worn

RED, GREEN = ("red", 1, 5), ("green", 7, 11)


def objects():
    return spans(kinds=["object"])


def test_live_events_are_those_of_the_recogniser_and_no_picture_is_stored(toy, egolog_home):
    with worn(Board(), toy.model) as daemon:
        daemon.wait(12)
    found = toys.push_all(egolog.Recogniser(egolog.load_model(toy.model)), toys.frames(seed=9))
    assert sorted(spans()) == near(
        *sorted((e.label, e.start, e.end) for e in found.events), slack=0.21
    )
    assert objects() == near(RED, GREEN)
    assert [r.objects for r in records(kinds=["activity"])] == [("red",), ("green",)]
    assert coverage() == near(("watching", 0, 12))
    assert {path.stem for path in egolog_home.rglob("*")} <= {"log", "reserve"}


def test_an_open_event_grows_on_disk_under_one_id_and_is_never_5_s_behind(toy):
    board, seen = Board(), []
    red = [image for image, _ in toys.frames([(0, 30, "red", "sliding")], seconds=30)]
    board.scene = red.__getitem__
    with worn(board, toy.model, crash=True) as daemon:
        daemon.wait(5)
        for _ in range(100):
            daemon.wait(0.2)
            (event,) = records(kinds=["object"])
            assert board.now() - event.boot_end < 5
            seen.append((event.id, event.revision))
    assert len({name for name, _ in seen}) == 1
    assert seen[-1][1] > seen[0][1] + 10


def test_coverage_shows_the_gap_after_a_crash_and_between_dated_boots(toy):
    board = Board(NOON)
    with worn(board, toy.model, crash=True) as daemon:
        daemon.wait(10)
    board.tick = 600
    with worn(board, toy.model) as daemon:
        daemon.wait(4)
    assert coverage() == near(("watching", 0, 7), ("off", 7, 60), ("watching", 60, 64), slack=1.5)
    board = Board(NOON + 3600)
    board.tick = 200
    with worn(board, toy.model) as daemon:
        daemon.wait(4)
    *_, off, _ = records(kinds=["coverage"])
    assert (off.label, off.unix_start - NOON, off.unix_end - NOON) == near(("off", 64, 3620))[0]


@pytest.mark.parametrize("fault", ["silent", "unplugged"])
def test_a_stalled_camera_becomes_a_gap_and_is_reopened(toy, fault):
    board = Board()
    with worn(board, toy.model) as daemon:
        daemon.wait(4)
        board.camera_state = fault
        daemon.wait(30)
        assert (daemon.status().state, len(daemon.status().problems)) == ("stalled", 1)
        assert 3 < board.openings < 12
        board.camera_state = "working"
        daemon.wait(26)
        assert (daemon.status().state, daemon.status().problems) == ("watching", ())
    before, gap, after = coverage()
    assert (before, gap[0], after[::2]) == (
        *near(("watching", 0, 4)),
        "stalled",
        *near(("watching", 60)),
    )
    assert 34 <= gap[2] <= 45
    assert objects()[0] == near(("red", 1, 4))[0]
    assert board.cameras_open == 0


def test_a_pause_stops_the_camera_and_outlasts_a_reboot(toy):
    board = Board()
    with worn(board, toy.model, crash=True) as daemon:
        daemon.wait(4)
        daemon.handle(Pause())
        assert board.cameras_open == 0
        daemon.wait(20)
    assert coverage() == near(("watching", 0, 4), ("paused", 4, 23), slack=1.5)
    board = Board()
    with worn(board, toy.model) as daemon:
        daemon.wait(6)
        assert (board.openings, daemon.status().state) == (0, "paused")
        daemon.handle(Resume())
        daemon.wait(6)
    assert objects() == near(("red", 1, 4), GREEN)


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [(NOON, NOON + 40, 24), (NOON, NOON + 9999, 0), (None, NOON, 60), (NOON, None, 60)],
)
def test_time_off_shortens_a_timed_pause_only_if_both_boots_are_dated(toy, first, second, left):
    with worn(Board(first), toy.model) as daemon:
        daemon.handle(Pause(60))
    with worn(board := Board(second), toy.model) as daemon:
        while not board.openings:
            daemon.wait(1)
        assert board.now() == pytest.approx(left, abs=1.5)
        daemon.wait(6)
    with worn(board := Board(), toy.model) as daemon:
        daemon.wait(1)
        assert board.openings == 1


def test_a_pause_file_emptied_by_a_power_cut_still_pauses(toy, egolog_home):
    egolog_home.mkdir()
    (egolog_home / "paused").touch()
    with worn(board := Board(), toy.model) as daemon:
        daemon.wait(2)
    assert board.openings == 0


def test_quiet_hours_are_local_and_hold_whenever_the_time_is_unknown(toy, time_zone):
    time_zone("Australia/Brisbane")
    board = Board()
    with worn(board, toy.model, quiet_hours=("22:00-22:01",)) as daemon:
        daemon.wait(9)
        assert (board.openings, daemon.status().state) == (0, "quiet hours")
        assert "egolog date" in daemon.status().problems[0]
        board.origin, board.synchronised = NOON - 30, True
        daemon.wait(91)
    expected = ("paused", 0, 10), ("watching", 10, 28), ("paused", 28, 92), ("watching", 92, 100)
    assert coverage() == near(*expected)


def test_the_button_toggles_the_pause_and_the_led_follows_the_camera(toy, monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", pins := MockFactory())
    with worn(board := Board(), toy.model, button_pin=17, led_pin=27) as daemon:
        for lit in (True, False, True):
            daemon.wait(0.5)
            assert (pins.pin(27).state, board.cameras_open) == (lit, lit)
            pins.pin(17).drive_low()
            pins.pin(17).drive_high()


def test_a_still_or_dark_scene_is_hardly_analysed_and_events_keep_their_times(toy):
    board = Board()
    noise = np.random.default_rng(0).integers(0, 12, (600, *PICTURES[0].shape), np.uint8)
    board.scene = lambda tick: (
        PICTURES[0] if tick < 600 else noise[tick - 600] if tick < 1200 else PICTURES[tick % 120]
    )
    with worn(board, toy.model) as daemon:
        daemon.wait(120)
        assert daemon.status().analysed_steps < 30
        assert daemon.status().analysed_steps + daemon.status().held_steps == 600
        daemon.wait(12)
    assert coverage() == near(("watching", 0, 60), ("dark", 60, 120), ("watching", 120, 132))
    assert objects() == near(("red", 121, 125), ("green", 127, 131))


@pytest.mark.parametrize(("celsius", "stride"), [(62, 2), (75, 3)])
def test_heat_lowers_the_rate_and_the_events_stay(toy, celsius, stride):
    with patch.object(health, "temperature_c", lambda: celsius), worn(Board(), toy.model) as daemon:
        daemon.wait(12)
        assert daemon.status().analysed_steps <= 60 / stride + 1
    assert objects() == near(RED, GREEN, slack=1)


def test_the_rate_recovers_only_once_the_board_is_clearly_cooler():
    strides, stride = [], 1
    for celsius in (59, 60, 58, 70, 68, 66, 56, None):
        strides.append(stride := health.stride_for(celsius, 60, stride))
    assert strides == [1, 2, 2, 3, 3, 2, 1, 1]


def test_logging_goes_on_in_a_new_log_when_the_old_one_is_destroyed(toy, egolog_home):
    with worn(Board(), toy.model) as daemon:
        daemon.wait(6)
        sql("PRAGMA wal_checkpoint(TRUNCATE)")
        with (egolog_home / "log.sqlite").open("r+b") as file:
            file.write(bytes(40_000))
        daemon.wait(18)
    assert len(logs_set_aside()) == 1
    assert objects()[-3:] == near(GREEN, ("red", 13, 17), ("green", 19, 23))


@pytest.fixture
def small_disk(egolog_home):
    egolog_home.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=300m,mode=700", "tmpfs", egolog_home]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small filesystem needs root")
    yield egolog_home
    subprocess.run(["umount", "--lazy", egolog_home], check=True)


def fill(disk):
    with (disk / "other").open("ab") as file:
        if free := shutil.disk_usage(disk).free:
            os.posix_fallocate(file.fileno(), file.tell(), free)


def test_a_full_disk_is_survived_and_nothing_is_lost(toy, small_disk):
    with worn(Board(), toy.model, record="all") as daemon:
        daemon.wait(3)
        for _ in range(22):  # as old video gives way, it is filled again
            fill(small_disk)
            daemon.wait(1)
        assert ["full" in problem for problem in daemon.status().problems] == [True, True]
        assert len(objects()) < 4
        (small_disk / "other").unlink()
        daemon.wait(11)
        assert (daemon.status().problems, daemon.status().recording) == ((), True)
    assert len(objects()) == 6
    assert coverage() == near(("watching", 0, 36))


def test_the_daemon_starts_on_a_full_disk(toy, small_disk):
    with worn(Board(), toy.model) as daemon:
        daemon.wait(1)
    fill(small_disk)
    with worn(Board(), toy.model) as daemon:
        daemon.wait(12)
    assert objects() == near(RED, GREEN)


def test_the_wearer_can_pause_and_erase_on_a_full_disk(toy, small_disk):
    with worn(Board(), toy.model) as daemon:
        daemon.wait(12)
        fill(small_disk)
        daemon.handle(Pause(5))
        daemon.handle(EraseLast(60))
    assert spans() == []
    assert (small_disk / "paused").exists()
