import time

import pytest

import toys
from egolog.log.clock import Clock
from egolog.schema.boots import Anchor, Boot, short
from logbook import records
from wearing import NOON, Board, worn

DAY = 86400


def reds():
    return [r for r in records(kinds=["object"]) if r.label == "red"]


def starts():
    return [(r.clock, r.unix_start and round(r.unix_start - NOON)) for r in reds()]


def test_an_offline_boot_stays_undated_until_an_anchor_repairs_it(toy, time_zone):
    time_zone("Australia/Brisbane")
    board = Board()
    with worn(board, toy.model) as daemon:
        daemon.wait(12)
        assert starts() == [("unknown", None)]
        assert toys.rows_of("events")[0]["start"] is None
        (before,) = reds()
        board.origin, board.synchronised = NOON, True
        daemon.wait(12)
    assert starts() == [("ntp", 1), ("ntp", 13)]
    assert (reds()[0].id, reds()[0].revision) == (before.id, before.revision + 1)
    assert toys.rows_of("events")[0]["start"][:18] == "2027-03-01T22:00:0"


@pytest.mark.parametrize("step", [-DAY, DAY])
@pytest.mark.parametrize("rtc", [False, True])
def test_a_trusted_clock_that_steps_either_way_redates_the_whole_boot(toy, step, rtc):
    board = Board(NOON - step, rtc=rtc)
    with worn(board, toy.model) as daemon:
        daemon.wait(12)
        board.origin, board.synchronised = NOON, True
        daemon.wait(12)
    assert starts() == [("ntp", 1), ("ntp", 13)]


@pytest.mark.parametrize("step", [-DAY, DAY])
def test_a_step_that_nothing_vouches_for_changes_nothing(toy, step):
    board = Board(NOON)
    with worn(board, toy.model) as daemon:
        daemon.wait(12)
        board.origin, board.synchronised = NOON + step, False
        daemon.wait(12)
    assert starts() == [("ntp", 1), ("ntp", 13)]


def test_drift_and_travel_change_only_what_comes_after(toy, time_zone):
    time_zone("Europe/London")
    board = Board(NOON)
    with worn(board, toy.model) as daemon:
        daemon.wait(9)
        board.origin += 4
        time_zone("America/New_York")
        daemon.wait(15)
    assert starts() == [("ntp", 1), ("ntp", 17)]
    assert [r.utc_offset for r in reds()] == [0, -5 * 3600]


@pytest.mark.parametrize(
    ("origin", "trusted"), [(NOON + DAY, True), (NOON - DAY, False), (9, False)]
)
def test_an_rtc_is_believed_unless_it_has_plainly_lost_the_time(toy, origin, trusted):
    with worn(Board(NOON), None) as daemon:
        daemon.wait(2)
    with worn(Board(origin, rtc=True), toy.model) as daemon:
        daemon.wait(6)
    assert starts() == [("rtc", DAY + 1) if trusted else ("unknown", None)]


def test_an_rtc_that_disagrees_with_the_system_dates_nothing():
    board = Board(NOON, rtc=True)
    board.rtc_time = lambda: NOON + 3600
    assert board.reading() is None


def test_the_real_clock_gives_a_reading_only_if_something_vouches_for_it():
    clock = Clock()
    if (reading := clock.reading()) is None:
        assert not clock.is_synchronised()
    else:
        assert reading.origin + clock.now() == pytest.approx(time.time(), abs=1)


def test_a_worse_clock_never_overrules_a_better_one():
    boot = Boot("b", 1).anchored(Anchor(0, NOON, "hub"))
    assert boot.anchored(Anchor(5, NOON + DAY, "rtc")) == boot


def test_a_person_dates_a_boot_but_not_out_of_order(toy, time_zone):
    time_zone("UTC")
    first, second = Board(NOON - 400 * DAY), Board()
    for board in (first, second):
        with worn(board, toy.model) as daemon:
            daemon.wait(6)
    name = short(second.boot_id)
    assert f"{name}  6 s" in toys.succeed("date")
    assert f"boot {name}" in toys.succeed("events")
    assert "cannot have begun before 2026-01-25" in toys.refusal("date", name, "2026-01-20T10:00")
    assert "time of day" in toys.cli("date", name, "2026-02-01").stderr
    assert "better clock" in toys.refusal("date", short(first.boot_id), "2026-02-01T10:00")
    toys.succeed("date", name, "2026-02-01T08:30+10:00")
    row = toys.rows_of("events")[-1]
    assert (row["clock"], row["start"][:16], row["start"][-6:]) == (
        "manual",
        "2026-02-01T08:30",
        "+10:00",
    )
    assert name not in toys.succeed("date")
