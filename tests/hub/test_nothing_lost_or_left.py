"""Erasure, handover, withdrawal, restores and clocks, with a real hub process."""

import os
import pty
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from unittest.mock import patch

import av
import pytest

from egolog.log.store import EventLog
from egolog.log.videos import list_videos
from egolog.schema.boots import Anchor, Boot, short, time_against_hub
from egolog.schema.requests import DateBoot, StartTake
from egolog.util.digests import content_digest
from egolog.util.uptime import boot_id, boot_time
from egolog.wearable.daemon_client import perform
from hubbing import Hub, Machine, live, served
from logbook import EGOLOG, KETTLE, MUG, log_run
from wearing import Board, wait_for, worn

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
YESTERDAY = time.time() - DAY


def iso(unix_time):
    return datetime.fromtimestamp(unix_time, UTC).isoformat()


def videos_of(machine):
    return sorted(path.name for path in machine.home.rglob("*.mkv"))


def labels_of(machine, *options):
    return [row["label"] for row in machine.rows("events", *options)]


def film(device, toy, takes=(), **settings):
    """Wear the device for 13 s yesterday, with a take of each label."""
    with device.here(), worn(Board(YESTERDAY), toy.model, **settings) as daemon:
        for label in takes:
            daemon.handle(StartTake(1, ("taught", "objects", label, "place-1")))
            daemon.wait(2)
        daemon.wait(13 - 2 * len(takes))


def test_a_handover_waits_for_clips_that_the_hold_keeps(hub, toy):
    device = hub.pair("a", "pi", "--wearer", "p01", "--hold", f"{boot_time() + 100:.0f}s")
    (device.home / "settings.toml").write_text('upload = ["video"]')
    with (
        device.here(),
        worn(Board(time.time() - boot_time() - 120), toy.model, record="events") as d,
    ):
        d.wait(13)
    hub("hub", "handover", "pi", "p02")
    assert "waits for 1 clip" in device("sync")
    assert hub.events("label") != []  # the events are older than the hold, and the clip may not be
    assert (len(videos_of(device)), videos_of(hub)) == (1, [])


def test_a_handover_waits_for_clips_while_the_hubs_disk_is_full(tmp_path, toy, small_disk):
    with served(small_disk / "hub") as hub:
        device = Machine(tmp_path / "a")
        device("pair", hub.code("pi", "--wearer", "p01"))
        (device.home / "settings.toml").write_text('upload = ["video"]')
        film(device, toy, record="events")
        clips = videos_of(device)
        hub("hub", "handover", "pi", "p02")
        done = device.cli("sync")
        assert (done.returncode, "waits for 1 clip" in done.stdout) == (1, True)
        assert (videos_of(device), hub.devices()["pi"]["wearer"]) == (clips, "p01")
        subprocess.run(["mount", "-o", "remount,size=400m", small_disk], check=True)
        assert "wiped" in device("sync")
        assert (videos_of(device), videos_of(hub)) == ([], clips)


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_quick_erasure_keeps_takes_here_and_on_the_hub_and_says_so(hub, toy):
    device = hub.pair("a", "pi", "--wearer", "p01")
    film(device, toy, ["mug"], record="all")
    device("sync", "--upload", "--upload-clips")
    assert len(videos_of(hub)) == 2
    done = device("erase", "--last", "3d")
    assert "1 video file. NOT erased: 1 training take" in done
    assert "taught/objects/mug" in done
    device("sync")
    assert len(videos_of(hub)) == 1
    assert (videos_of(hub), hub.events("label")) == (videos_of(device), [])
    assert "1 made for training" in device("erase", "--last", "3d", "--yes")
    device("sync")
    assert videos_of(hub) == videos_of(device) == []


@pytest.mark.parametrize(("answer", "left"), [(b"y\n", 0), (b"\n", 1)])
def test_at_a_terminal_one_question_decides_about_takes(toy, egolog_home, answer, left):
    film(device := Machine(egolog_home), toy, ["mug"])
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    words = [*EGOLOG, "erase", "--since", iso(YESTERDAY - 60), "--until", iso(YESTERDAY + 6)]
    done = subprocess.run(words, stdin=terminal, capture_output=True, text=True, timeout=30)
    os.close(keyboard), os.close(terminal)
    assert "1 take" in done.stderr
    assert (len(videos_of(device)), "red" in labels_of(device)) == (left, False)


def test_an_undone_take_leaves_the_hubs_training_folder(hub, toy):
    device = hub.pair("a", "pi", "--wearer", "p01")
    film(device, toy, ["mug", "regretted"])
    device("sync", "--upload")
    device("teach", "--undo")
    device("sync", "--upload")
    assert [path.parts[-3] for path in hub.home.rglob("*.mkv")] == ["mug"]
    assert not list(hub.home.rglob("regretted"))
    assert b"regretted" not in hub.stored_bytes()


def test_a_restore_keeps_edits_and_wiped_logs_and_an_erasure_reaches_what_it_replaced(tmp_path):
    with served(tmp_path / "hub") as hub:
        device, other = (
            hub.pair("a", "pi", "--wearer", "p01"),
            hub.pair("b", "b", "--wearer", "p02"),
        )
        live(device, ["mug", "regretted"], YESTERDAY)
        device("sync")
        hub("hub", "backup", tmp_path / "backup")
        live(device, ["pan"], YESTERDAY + HOUR)
        live(other, ["handed over"], YESTERDAY + 2 * HOUR)
        hub("hub", "handover", "b")
        device("sync"), other("sync")
        with hub.client() as client:
            for name in ("mug", "pan"):
                page = client.get("/search", params={"words": name}).text
                form = {
                    n: page.split(f'name="{n}" value="')[1].split('"')[0] for n in ("line", "id")
                }
                client.submit("/event", **form, action="relabel", label=f"my {name}")
        before = hub.events("id", "label", "wearer")
        assert [label for _, label, _ in before] == ["my mug", "regretted", "my pan", "handed over"]
        hub.kill()
        hub("hub", "restore", tmp_path / "backup")
        hub.start()
        device("sync")
        assert hub.events("id", "label", "wearer") == before
        assert list(hub.home.glob("hub/replaced-*"))
        device("erase", "--since", iso(YESTERDAY + 9), "--until", iso(YESTERDAY + 16))
        device("sync")
        assert b"regretted" not in hub.stored_bytes()


@pytest.mark.parametrize("synced_first", [True, False])
def test_a_withdrawal_reaches_files_that_another_device_ran_under_that_name(hub, synced_first):
    hub.pair("a", "pi", "--wearer", "p30")
    desk = hub.pair("b", "desk")
    with desk.here():
        log_run(MUG, source="Jane Roe/kitchen.mp4", wearer="p30")
        log_run(KETTLE, content="c2", wearer="p31")
    if synced_first:
        desk("sync")
        assert sorted(hub.events("label", "wearer")) == [("kettle", "p31"), ("mug", None)]
        assert "never assigned" in hub.devices()["desk"]["problems"][0]
    hub("hub", "withdraw", "p30", "--yes")
    assert ("mug",) not in hub.events("label")
    desk("sync")
    assert hub.events("label") == [("kettle",)] == [(label,) for label in labels_of(desk)]
    assert not any(word in hub.stored_bytes() + desk.stored_bytes() for word in (b"mug", b"Jane"))


def test_a_withdrawal_reaches_a_device_that_someone_else_wears_by_now(hub):
    device = hub.pair("a", "pi", "--wearer", "p01")
    live(device, ["intimate"], YESTERDAY)
    live(device, ["next"], YESTERDAY + 2 * HOUR)
    hub("hub", "assign", "pi", "p02", "--from", iso(YESTERDAY + HOUR))
    device("sync")
    hub("hub", "withdraw", "p01", "--yes")
    device("sync")
    assert labels_of(device) == ["next"]
    assert b"intimate" not in device.stored_bytes()
    assert "Erased" not in device("sync")


def test_erasing_a_folder_takes_files_whose_copies_were_run_from_elsewhere(egolog_home, tmp_path):
    device, (card, desk) = Machine(egolog_home), (tmp_path / "card", tmp_path / "desk")
    for folder in (card, desk):
        folder.mkdir()
        (folder / "b.mp4").write_bytes(b"only ever run from the desk")
    log_run(MUG, source=card / "a.mp4")
    log_run(MUG, source=desk / "a.mp4")
    log_run(MUG, source=desk / "b.mp4", content=content_digest(desk / "b.mp4"))
    log_run(KETTLE, source=desk / "c.mp4", content="c3")
    assert "footage itself stays" in device("erase", "--source", card, "--yes")
    assert labels_of(device) == ["kettle"]


@pytest.mark.parametrize("reset", [True, False])
def test_after_a_handover_an_erased_file_stays_erased_and_another_counts_once(hub, reset):
    def run_both():
        with device.here():
            log_run(MUG, source="Jane Roe.mp4", wearer="p01")
            log_run(KETTLE, content="c2", wearer="p01")
        device("sync")

    with patch("egolog.sync.session.board_digest", lambda: "one board"):
        device = hub.pair("a", "pi", "--wearer", "p01")
        run_both()
        device("erase", "--source", "Jane Roe.mp4")
        hub("hub", "handover", "pi", "p02")
        device("sync")
        if reset:
            shutil.rmtree(device.home)
            hub.pair("a", "pi")
        run_both()
    assert (hub.events("label"), labels_of(device)) == ([("kettle",)], ["kettle"])
    assert b"Jane" not in hub.stored_bytes() + device.stored_bytes()


def rerun_after_a_handover(hub):
    """Have a file edited on a device with no wearer, and run again once it is p01's."""
    device = hub.pair("a", "pi")
    with device.here():
        log_run(MUG)
        with EventLog.open_for_writing() as log:
            log.correct_event(device.rows("events")[0]["id"], "intimate")
    hub("hub", "handover", "pi", "p01")
    device("sync")
    with device.here():
        log_run(MUG, source="again.mp4")
    device("sync")
    assert sorted(hub.events("label", "wearer")) == [("intimate", None), ("mug", "p01")]
    return device


def test_an_assignment_that_makes_two_runs_one_wearers_keeps_the_edits(hub):
    rerun_after_a_handover(hub)
    hub("hub", "assign", "pi", "p01", "--from", iso(YESTERDAY))
    assert hub.events("label", "wearer") == [("intimate", "p01")]


def test_an_assignment_does_not_give_a_wearer_the_file_that_they_erased(hub):
    device = rerun_after_a_handover(hub)
    device("erase", "--source", "again.mp4")
    device("sync")
    assert hub.events("label", "wearer") == [("intimate", None)]
    hub("hub", "assign", "pi", "p01", "--from", iso(YESTERDAY))
    assert hub.events("label") == []
    assert b"intimate" not in hub.stored_bytes()


def test_paths_go_with_an_erasure_and_with_retention(hub):
    device = hub.pair("a")
    with device.here():
        log_run(MUG, source="Old Name.mp4", start=datetime(2025, 3, 1, tzinfo=UTC), clock="manual")
        log_run(MUG, source="New Name.mp4", content="c2")
    device("sync")
    hub("hub", "retention", "30", "--yes")
    hub("hub", "import", device.home / "log.sqlite")
    assert [name in hub.stored_bytes() for name in (b"Old Name", b"New Name")] == [False, True]
    device("erase", "--all", "--yes")
    with device.here():
        log_run(MUG, source="New Name.mp4", content="c2")
    device("sync")
    assert b" Name.mp4" not in hub.stored_bytes() + device.stored_bytes()


def test_an_erasure_takes_what_the_trainer_made_of_the_footage(toy, egolog_home, tmp_path):
    device = Machine(egolog_home)
    device("train", toy.labels, "-o", tmp_path / "model", "--preset", toy.recipe)
    assert list(egolog_home.glob("cache/entries/*"))
    device("erase", "--source", toy.labels.parent, "--yes")
    assert not list(egolog_home.glob("cache/entries/*"))


def test_an_erasure_by_time_says_that_it_passed_over_undated_files(egolog_home):
    log_run(MUG)
    done = Machine(egolog_home)("erase", "--until", "2025-01-01")
    assert "NOT erased: what was found in 1 undated file" in done


class HubAtAnotherTime(Hub):
    def start(self, shift_s):
        script = (
            "import time; real = time.time; time.time = lambda: real() + %f\n"
            "from egolog.commands.main import main; main()"
        )
        with patch("hubbing.EGOLOG", [sys.executable, "-c", script % shift_s]):
            super().start()


@pytest.mark.parametrize("years", [-3, 4])
def test_a_hub_whose_clock_is_years_off_dates_and_deletes_nothing(tmp_path, years):
    hub = HubAtAnotherTime(tmp_path / "hub")
    hub.start(0)
    try:
        device = hub.pair("a")
        hub("hub", "retention", "30")
        hub.kill()
        hub.start(years * YEAR)
        (device.home / "settings.toml").write_text("keep_days = 0")
        live(device, ["earlier"], YESTERDAY - boot_time())
        live(device, ["present"], boot=boot_id())
        with patch("egolog.log.clock.Clock.reading", lambda _: None):
            assert "hub's clock says" in device("sync") and "hub's clock says" in device("sync")
        assert "hub's clock says" in device("status")
        assert "hub's clock says" in hub.devices()["pi"]["problems"][0]
        assert hub.events("label", "clock") == [("earlier", "ntp"), ("present", "unknown")]
        assert labels_of(device) == ["earlier", "present"]
    finally:
        hub.kill()


@pytest.mark.parametrize(
    ("own", "hub_ahead_s", "is_used"),
    [
        (None, 30 * DAY, True),
        (None, YEAR, False),
        (None, -2 * DAY, False),
        ("rtc", 120, True),
        ("rtc", HOUR, False),
        ("manual", -HOUR, False),
    ],
)
def test_which_times_of_a_hub_are_plausible(own, hub_ahead_s, is_used):
    now = 1.9e9
    boots = [Boot("b", 1, 10, (Anchor(0, now - 10, own),) if own else ())]
    assert (time_against_hub(now + hub_ahead_s, boots, now) is None) == is_used


@pytest.mark.parametrize(("clock", "options"), [("hub", []), ("ntp", ["--force"])])
def test_a_person_overrules_any_clock_for_good(hub, clock, options):
    device = hub.pair("a")
    boots = [live(device, [label]) for label in ("mug", "pan")]

    def date_wrongly():
        for number, boot in enumerate(boots):
            anchor = Anchor(0, YESTERDAY + 4 * YEAR + number * HOUR, clock)
            with device.here():
                perform(DateBoot(boot, anchor))

    date_wrongly()
    assert short(boots[1]) in device("date", "--all")
    device("date", short(boots[1]), iso(YESTERDAY), *options)
    date_wrongly()
    device("sync")
    assert hub.events("label", "clock") == [("pan", "manual"), ("mug", clock)]


def remux(path, **tags):
    """Rewrite a video in place with other metadata, as a tagging tool would."""
    with av.open(path) as old, av.open(draft := path.with_name("draft.mp4"), "w") as new:
        new.metadata.update(tags)
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in filter(lambda packet: packet.size, old.demux(video=0)):
            packet.stream = stream
            new.mux(packet)
    draft.replace(path)


def test_a_file_edited_in_place_counts_once_and_other_footage_at_its_path_counts_too(hub, toy):
    device = hub.pair("a")
    video = shutil.copyfile(toy.video, device.home.with_name("a") / "day.mp4")
    device("run", toy.model, video)
    with device.here(), EventLog.open_for_writing() as log:
        log.correct_event(device.rows("events", "--label", "red")[0]["id"], "crimson")
    before = labels_of(device)
    remux(video, title="Monday")
    device("run", toy.model, video)
    device("sync")
    assert labels_of(device) == [label for (label,) in hub.events("label")] == before
    assert set(hub.events("content")) == {(content_digest(video),)}
    assert "crimson" in hub("hub", "export", "corrections")
    shutil.copyfile(toy.rows[0][0], video)
    device("run", toy.model, video)
    assert len(labels_of(device)) == 2 * len(before)


@pytest.mark.parametrize("record", ["all", "events"])
def test_the_cameras_own_video_replaces_what_it_logged_live(hub, toy, record):
    device = hub.pair("a", "pi", "--wearer", "p01")
    film(device, toy, record=record)
    device("sync")
    with device.here(), EventLog.open_for_writing() as log:
        log.correct_event(device.rows("events", "--label", "red")[0]["id"], "crimson")
        (video,) = list_videos()

    def totals():
        seconds = sum(row["duration_s"] for row in hub.rows("hub", "coverage"))
        return sorted(hub.events("label")), pytest.approx(seconds, abs=0.3)

    device("sync")
    before = totals()
    for path in (shutil.copyfile(video.path, device.home / "renamed.mkv"), video.path):
        assert "4 events" in device("run", toy.model, path)
        device("sync")
        assert totals() == before
    assert sorted(labels_of(device, "--source", video.path)) == sorted(labels_of(device))
    device("erase", "--source", video.path)
    assert labels_of(device) == []


def test_the_cameras_own_video_can_be_erased_or_dated_through_its_file(toy, egolog_home):
    device = Machine(egolog_home)
    with worn(Board(), toy.model, record="all") as daemon:
        daemon.wait(13)
    (video,) = list_videos()
    copy = shutil.copytree(egolog_home, egolog_home.with_name("copy"))
    device("run", toy.model, video.path, "--start", "2026-03-02T08:00Z")
    assert {row["start"][:16] for row in device.rows("events")} == {"2026-03-02T08:00"}
    assert "Erased 4 events" in Machine(copy)("erase", "--source", copy / "video")


def test_a_label_too_long_for_a_hub_blocks_neither_the_rest_nor_an_erasure(hub):
    device = hub.pair("a")
    live(device, ["mug", "pan", "regretted"], YESTERDAY)
    with closing(sqlite3.connect(device.home / "log.sqlite")) as database, database:
        database.execute("UPDATE records SET label = ? WHERE label = 'pan'", ["x" * 1050])
    device("sync")
    device("erase", "--since", iso(YESTERDAY + 19), "--until", iso(YESTERDAY + 26))
    device("sync")
    assert [label[:4] for (label,) in hub.events("label")] == ["mug", "xxxx"]


def test_erasing_syncing_and_editing_go_ahead_while_run_works_through_files(hub, toy):
    device = hub.pair("a")
    with device.here():
        log_run(KETTLE, MUG)
    os.mkfifo(slow := device.home / "slow.mp4")  # `run` waits at this file until it is killed
    words = [*EGOLOG, "run", toy.model, toy.video, slow, "--jobs", "1"]
    with subprocess.Popen(words, env=device.env, stderr=subprocess.DEVNULL) as running:
        try:
            wait_for(lambda: "red" in labels_of(device))
            device("erase", "--source", toy.video)
            with device.here(), EventLog.open_for_writing() as log:
                log.correct_event(device.rows("events", "--label", "mug")[0]["id"], "cup")
            device("sync")
            assert running.poll() is None
        finally:
            running.kill()
    assert hub.events("label") == [("kettle",), ("cup",)]
