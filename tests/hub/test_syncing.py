import shutil
import time
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from egolog.schema.boots import short
from egolog.util.uptime import boot_id, boot_time
from hubbing import Machine, live, served
from logbook import KETTLE, MUG, TEA, log_run
from wearing import Board, worn

HOUR, DAY = 3600, 86400
NOW = time.time() - boot_time()  # when this machine's own boot began


def iso(unix_time):
    return datetime.fromtimestamp(unix_time, UTC).isoformat()


def on_board(serial):
    return patch("egolog.util.uptime._SERIAL", SimpleNamespace(read_bytes=serial.encode))


def test_the_hub_agrees_with_the_device_and_repeats_change_no_row(hub):
    device = hub.pair("a", "pi", "--wearer", "p01")
    live(device, ["mug"] * 2100, NOW - 2 * DAY)
    with device.here():
        log_run(TEA, KETTLE, MUG)
    assert "Sent 2105 records as pi" in device("sync")
    assert hub.diary() == device.diary()
    assert set(hub.events("wearer", "device")) == {("p01", "pi")}
    before = hub.dump()
    for _ in range(100):
        assert "Sent 0 records" in device("sync")
    assert hub.dump() == before
    with device.here():
        log_run(TEA, KETTLE, model="m2")
    device("sync")
    assert hub.diary() == device.diary()
    assert "synced as pi" in device("status")


def test_an_event_that_grows_is_updated(hub, toy):
    device, ends = hub.pair("a"), []
    with device.here(), worn(Board(NOW - DAY), toy.model, crash=True) as daemon:
        for seconds in (4.6, 4):
            daemon.wait(seconds)
            with (
                patch(
                    "egolog.wearable.daemon_client.ask", lambda request, _: daemon.handle(request)
                ),
                patch("egolog.wearable.status._own_status", daemon.status),
                patch("egolog.sync.session.boot_id", lambda: daemon.status().boot_id),
            ):
                device("sync")
            ends += [row for row in hub.events("label", "id", "boot_end") if row[0] == "red"]
    assert ends[0][:2] == ends[1][:2]
    assert ends[0][2] < ends[1][2] - 1


def test_offline_boots_keep_their_own_times_and_only_the_present_one_is_anchored(hub):
    device = hub.pair("a")
    live(device, ["first"], NOW - 3 * DAY)
    second = live(device, ["second"])
    live(device, ["third"], NOW - DAY)
    live(device, ["present"], boot=boot_id())
    device("sync")
    rows = {row["label"]: row for row in hub.rows("hub", "events")}
    starts = {
        k: r["start"] and datetime.fromisoformat(r["start"]).timestamp() for k, r in rows.items()
    }
    expected = {"first": NOW - 3 * DAY, "third": NOW - DAY, "present": NOW}
    assert starts.pop("second") is None
    assert starts == pytest.approx(expected, abs=2, rel=0)
    assert rows["present"]["clock"] in ("hub", "ntp")
    device("date", short(second), iso(NOW - 2 * DAY))
    device("sync")
    assert hub.diary() == device.diary()
    assert hub.events("label", "clock")[1] == ("second", "manual")


def test_two_devices_with_one_name_stay_apart_even_in_one_boot(hub):
    first, second = hub.pair("a", "Pi", "--wearer", "p01"), hub.pair("b", "pi", "--wearer", "p02")
    for device, label in ((first, "mug"), (second, "pan")):
        live(device, [label], boot=boot_id())
        device("sync")
    events = sorted(hub.events("label", "device", "wearer"))  # they began at the same moment
    assert events == [("mug", "Pi", "p01"), ("pan", "pi-2", "p02")]
    second("erase", "--all", "--yes")
    second("sync")
    assert hub.events("label") == [("mug",)]


@pytest.mark.parametrize("other_board", [True, False])
def test_a_cloned_card_loses_and_doubles_nothing(hub, other_board):
    with on_board("one"):
        original = hub.pair("a", "pi", "--wearer", "p01")
        live(original, ["shared"], NOW - 3 * DAY)
        original("sync")
    live(original, ["shared, unsent"], NOW - 2 * DAY)
    clone = Machine(shutil.copytree(original.home, original.home.with_name("b")))
    for turn in range(2):
        for device, label, board in ((original, "own", "one"), (clone, "clone's", "two")):
            live(device, [label], NOW - DAY + 100 * turn + len(label))
            with on_board(board if other_board else "one"):
                device("sync")
    assert hub.diary() == sorted({*original.diary(), *clone.diary()})
    whose = ("pi-2", None) if other_board else ("pi", "p01")
    assert hub.events("label", "device", "wearer").count(("clone's", *whose)) == 2


def test_a_reset_device_keeps_its_name_and_its_old_events_keep_their_wearer(hub):
    with on_board("one"):
        for wearer in ("p01", "p02"):
            device = hub.pair("a", "pi", "--wearer", wearer)
            live(device, [wearer], NOW - DAY)  # the second one's clock is wrong
            device("sync")
            shutil.rmtree(device.home)
    assert sorted(hub.events("label", "wearer", "device")) == [
        ("p01", "p01", "pi"),
        ("p02", "p02", "pi"),
    ]


def test_a_damaged_log_is_sent_again_without_doubling_and_can_still_erase(hub):
    device = hub.pair("a")
    live(device, ["mug", "pan"], NOW - DAY)
    device("sync")
    with (device.home / "log.sqlite").open("r+b") as file:
        file.seek(4096)  # the table with the log's secret
        file.write(bytes(4096))
    device("erase", "--since", iso(NOW - DAY + 9))
    device("sync")
    assert hub.events("label") == [("mug",)]


def test_erasure_reaches_the_hub_and_no_older_copy_brings_it_back(hub):
    device = hub.pair("a")
    live(device, ["mug", "secret", "pan"], NOW - DAY)
    device("sync")
    live(device, ["never sent"], NOW - HOUR)
    old = Machine(shutil.copytree(device.home, device.home.with_name("old")))
    device("erase", "--since", iso(NOW - DAY + 8), "--until", iso(NOW - DAY + 17))
    device("erase", "--since", iso(NOW - 2 * HOUR))
    device("sync")
    old("sync")
    assert "Took 0" in hub("hub", "import", old.home / "log.sqlite")
    assert hub.diary() == device.diary()
    assert hub.events("label") == [("mug",), ("pan",)]
    assert b"secret" not in hub.stored_bytes()


def test_only_what_is_confirmed_is_pruned_and_an_erasure_still_reaches_it(hub):
    device = hub.pair("a")
    (device.home / "settings.toml").write_text("keep_days = 0")
    live(device, ["mug", "pan"], NOW - DAY)
    live(device, ["undated"])
    device("sync")
    assert len(device.rows("events")) == 3
    live(device, ["new"], NOW - HOUR)
    device("sync")
    assert [row["label"] for row in device.rows("events")] == ["new", "undated"]
    device("erase", "--since", iso(NOW - DAY + 8), "--until", iso(NOW - DAY + 16))
    device("sync")
    assert hub.events("label") == [("mug",), ("new",), ("undated",)]


def test_a_hold_keeps_young_events_so_that_the_wearer_can_erase_first(hub):
    device = hub.pair("a", "pi", "--hold", f"{boot_time() + 5 * HOUR:.0f}s")
    live(device, ["old"], NOW - 6 * HOUR)
    live(device, ["young"], NOW - 4 * HOUR)
    assert "keeps 1 event here" in device("sync")
    assert hub.events("label") == [("old",)]
    assert b"young" not in hub.stored_bytes()


def test_a_restored_hub_is_refilled_and_what_cannot_be_is_reported(tmp_path):
    with served(tmp_path / "hub") as hub:
        device, other = hub.pair("a", "pi"), hub.pair("b", "other", "--wearer", "p02")
        for machine, label in ((device, "backed up"), (other, "withdrawn")):
            live(machine, [label], NOW - 4 * DAY)
            machine("sync")
        hub("hub", "backup", tmp_path / "backup")
        hub("hub", "withdraw", "p02", "--yes")
        (device.home / "settings.toml").write_text("keep_days = 0")
        for day, label in ((3, "pruned"), (2, "kept")):
            live(device, [label], NOW - day * DAY)
            device("sync")
        assert "stop it first" in hub.refusal("hub", "restore", tmp_path / "backup")
        hub.kill()
        assert "cannot be reached" in device.refusal("sync")
        assert "not the database of" in hub.refusal("hub", "restore", device.home / "log.sqlite")
        hub("hub", "restore", tmp_path / "backup")
        hub.start()
        assert hub.events("label") == [("backed up",)]
        done = device.cli("sync")
        assert (done.returncode, "lost 2 records" in done.stdout) == (1, True)
        assert hub.events("label") == [("backed up",), ("kept",)]
        device("sync")
        assert "2 records lost" in hub.devices()["pi"]["problems"][0]


def test_an_import_merges_as_a_sync_would(hub):
    device = Machine(hub.home.with_name("a"))
    live(device, ["mug"], NOW - DAY)
    log = device.home / "log.sqlite"
    assert "--device" in hub.refusal("hub", "import", log)
    assert "Took 2" in hub("hub", "import", log, "--device", "pi")
    assert hub.diary() == device.diary()
    hub.pair("a", "pi")
    live(device, ["pan"], NOW - HOUR)
    device("sync")
    assert "Took 0" in hub("hub", "import", log)
    assert (hub.diary(), list(hub.devices())) == (device.diary(), ["pi"])
    assert "log.secret: the log is damaged" in hub.refusal(
        "hub", "import", device.home / "log.secret"
    )


def test_retention_removes_what_is_old_and_does_not_take_it_again(hub):
    device = hub.pair("a")
    live(device, ["ancient"], NOW - 40 * DAY)
    live(device, ["recent"], NOW - DAY)
    device("sync")
    assert "30 days" in hub("hub", "retention", "30", "--yes")
    hub("hub", "import", device.home / "log.sqlite")
    assert hub.events("label") == [("recent",)]
    assert b"ancient" not in hub.stored_bytes()
    assert "number of days" in hub.refusal("hub", "retention", "0")


def test_assignments_are_dated_and_split_coverage(hub):
    device = hub.pair("a", "pi", "--wearer", "p01")
    live(device, ["early"])
    live(device, ["mug", "pan"], NOW - DAY)
    live(device, ["either"])
    device("sync")
    hub("hub", "assign", "pi", "p02", "--from", iso(NOW - DAY + 8))
    hub("hub", "assign", "pi", "p03", "--from", iso(NOW - 9 * HOUR))
    expected = [("mug", "p01"), ("pan", "p02"), ("early", "p01"), ("either", None)]
    assert hub.events("label", "wearer") == expected
    watched = [(row["wearer"], row["duration_s"]) for row in hub.rows("hub", "coverage")]
    assert watched[:2] == [("p01", 8), ("p02", 12)]
    hub("hub", "withdraw", "p02", "--yes")
    assert hub.events("label") == [("mug",), ("early",)]


def test_a_handover_sends_everything_and_then_wipes(hub):
    device = hub.pair("a", "pi", "--wearer", "p01")
    live(device, ["first's"])
    hub("hub", "handover", "pi", "p02")
    assert "wiped" in device("sync")
    assert b"first's" not in device.stored_bytes()
    assert "start paused" in device("status")
    live(device, ["second's"])
    assert "wiped" not in device("sync")
    assert hub.events("label", "wearer") == [("first's", "p01"), ("second's", "p02")]


def test_a_handover_waits_for_the_hold(hub):
    device = hub.pair("a", "pi", "--wearer", "p01", "--hold", "3000d")
    live(device, ["young"], NOW - HOUR)
    hub("hub", "handover", "pi", "p02")
    assert "waits for events" in device("sync")
    assert len(device.rows("events")) == 1
    assert hub.devices()["pi"]["wearer"] == "p01"


def test_a_wearer_who_withdraws_is_erased_everywhere_for_good(hub):
    device, other = hub.pair("a", "pi", "--wearer", "p01"), hub.pair("b", "b", "--wearer", "p02")
    live(device, ["intimate"], NOW - DAY)
    live(other, ["mug"], NOW - DAY)
    for machine in (device, other):
        machine("sync")
    live(device, ["intimate, unsent"], NOW - HOUR)
    old = shutil.copytree(device.home, device.home.with_name("old"))
    assert "no wearer is called" in hub.refusal("hub", "withdraw", "p1")
    assert "pi will be wiped" in hub("hub", "withdraw", "p01", "--yes")
    device("sync")
    hub("hub", "import", old / "log.sqlite", "--device", "another")
    assert b"intimate" not in hub.stored_bytes() + device.stored_bytes()
    assert hub.events("label") == [("mug",)]
    assert "has withdrawn" in hub.refusal("hub", "assign", "pi", "p01")


def test_a_clone_neither_takes_nor_clears_the_history_of_its_original(hub):
    with on_board("one"):
        original = hub.pair("a", "pi", "--wearer", "p01")
        live(original, ["original's"], NOW - DAY)
    clone = Machine(shutil.copytree(original.home, original.home.with_name("b")))
    with on_board("two"):
        clone("sync")
        assert "hub erases its copy" in clone("erase", "--all", "--yes")
        clone("sync")
    assert hub.events("label", "device", "wearer") == [("original's", "pi", "p01")]


def test_pairing_again_keeps_the_device_and_its_hold(hub):
    with on_board("one"):
        hub.pair("a", "pi", "--wearer", "p01", "--hold", "2h")
        hub.pair("a", "kitchen", "--wearer", "p02")
    (device,) = hub.devices().values()
    assert (device["wearer"], device["notes"]) == ("p02", ["holds events for 2 h"])
    assert [row["wearer"] for row in hub.rows("hub", "assignments")] == ["p01", "p02"]


@pytest.mark.parametrize("reflashed", [True, False])
def test_a_wipe_that_waits_spares_the_next_wearers_events(hub, reflashed):
    with on_board("one"):
        device = hub.pair("a", "pi", "--wearer", "p01")
        hub("hub", "withdraw", "p01", "--yes")
        if reflashed:
            shutil.rmtree(device.home)
            hub.pair("a", "pi", "--wearer", "p02")
        else:
            hub("hub", "assign", "pi", "p02")
        live(device, ["next"], time.time() + 5)
        device("sync")
    assert (hub.events("label", "wearer"), hub.devices()["pi"]["wearer"]) == (
        [("next", "p02")],
        "p02",
    )


@pytest.mark.parametrize("readable", [True, False])
def test_a_restore_does_not_undo_a_handover(tmp_path, readable):
    with served(tmp_path / "hub") as hub:
        device = hub.pair("a", "pi", "--wearer", "p01")
        live(device, ["kept", "regretted"], NOW - DAY)
        device("sync")
        hub("hub", "backup", tmp_path / "backup")
        device("erase", "--since", iso(NOW - DAY + 8))
        hub("hub", "handover", "pi", "p02")
        device("sync")
        hub.kill()
        if not readable:
            for file in (hub.home / "hub").glob("hub.sqlite*"):
                file.write_bytes(b"ruined" * 999)
        assert ("as they were then" in hub("hub", "restore", tmp_path / "backup")) != readable
        hub.start()
        live(device, ["next"], time.time())
        device("sync")
        earlier = [("kept", "p01")] + [("regretted", "p01")] * (not readable)
        assert hub.events("label", "wearer") == [*earlier, ("next", "p02" if readable else None)]
