"""Local days, in the pages and in the summary."""

from datetime import date, datetime

import pytest

from egolog.log import queries
from egolog.log.log_file import connect_reader
from egolog.log.store import EventLog
from egolog_hub.pages import views
from hubbing import Machine, worn_at
from wearing import Board, worn

HOUR = 3600


@pytest.fixture
def device(egolog_home, time_zone):
    time_zone("America/Sao_Paulo")  # the reader's own zone must not matter
    return Machine(egolog_home)


def day(text):
    with connect_reader() as database:
        return views.day_view(database, queries.EVERYONE, date.fromisoformat(text), None)


def labels(text):
    return [entry.record.label for entry in day(text).sheet.events]


def summary(device, label, *options):
    rows = device.rows("export", "summary", *options)
    own = (row for row in rows if row["label"] == label)
    return {r["date"][5:]: (r["count"], r["duration_s"], r["watched_s"] / HOUR) for r in own}


@pytest.mark.parametrize(
    ("before", "when", "after", "hours"),
    [("+00:00", "2026-03-29", "+01:00", 23), ("+01:00", "2026-10-25", "+00:00", 25)],
)
def test_a_day_on_which_the_clocks_change(device, before, when, after, hours):
    worn_at(
        device,
        ("coverage", "watching", f"{when}T00:00{before}", 30 * HOUR),
        ("object", "mug", f"{when}T00:30{before}", 10),
        ("object", "mug", f"{when}T02:10{after}", 10),
        ("object", "pills", f"{when}T23:30{after}", 10),
    )
    assert labels(when) == ["mug", "mug", "pills"]
    sheet = day(when).sheet
    assert sheet.axis[1] - sheet.axis[0] == sheet.watched_s == hours * HOUR
    pills = next(lane for lane in sheet.lanes if lane.label == "pills").bars[0]
    assert pills.left == pytest.approx(100 * (hours - 0.5) / hours, abs=0.01)
    ticks = {tick.text: tick.place for tick in sheet.ticks}
    assert ticks["12:00"] == pytest.approx(100 * (hours - 12) / hours, abs=0.01)
    assert list(summary(device, "mug").values()) == [(2, 20, hours), (0, 0, 30 - hours)]


def test_at_utc_plus_10_an_event_across_midnight_is_on_both_pages_and_counted_once(device):
    worn_at(
        device,
        ("coverage", "watching", "2026-03-02T07:00+10:00", 18 * HOUR),
        ("activity", "breakfast", "2026-03-02T07:30+10:00", 600),
        ("activity", "reading", "2026-03-02T23:50+10:00", 1800),
    )
    assert day("2026-03-01").sheet is None
    assert (labels("2026-03-02"), labels("2026-03-03")) == (["breakfast", "reading"], ["reading"])
    assert summary(device, "reading") == {"03-02": (1, 600, 17), "03-03": (0, 1200, 1)}
    assert (day("2026-03-01").later, day("2026-03-03").earlier) == (date(2026, 3, 2),) * 2


def test_flying_west_over_midnight_gives_a_date_twice(device):
    worn_at(
        device,
        ("coverage", "watching", "2026-03-02T22:00+10:00", 4 * HOUR),
        ("object", "ticket", "2026-03-02T23:00+10:00", 10),
        ("object", "tray", "2026-03-03T01:00+10:00", 10),
        ("coverage", "watching", "2026-03-02T08:00-08:00", 2 * HOUR),
        ("object", "suitcase", "2026-03-02T09:00-08:00", 10),
    )
    assert (labels("2026-03-02"), labels("2026-03-03")) == (["ticket", "suitcase"], ["tray"])
    assert day("2026-03-02").offsets == [10 * HOUR, -8 * HOUR]
    assert summary(device, "tray") == {"03-02": (0, 0, 4), "03-03": (1, 10, 2)}
    dates = [(row["label"], row["local_date"][5:]) for row in device.rows("events")]
    assert dates == [("ticket", "03-02"), ("tray", "03-03"), ("suitcase", "03-02")]


def test_a_day_with_nothing_watched_is_empty_and_not_zero(device):
    worn_at(
        device,
        ("coverage", "watching", "2026-03-01T08:00Z", HOUR),
        ("object", "pills", "2026-03-01T08:10Z", 10),
        ("coverage", "paused", "2026-03-01T09:00Z", 95 * HOUR),
        ("coverage", "watching", "2026-03-05T08:00Z", HOUR),
    )
    assert summary(device, "pills", "--until", "2026-03-06") == {
        "03-01": (1, 10, 1),
        **dict.fromkeys(["03-02", "03-03", "03-04", "03-06"], (None, None, 0)),
        "03-05": (0, 0, 1),
    }
    assert ",2026-03-02,object,pills,,,0.0,0.0," in device("export", "summary")
    assert day("2026-03-04").sheet.states == ["paused"]


def test_a_label_that_the_model_of_a_day_may_not_know_is_empty_and_not_zero(device):
    worn_at(
        device,
        *(("coverage", "watching", f"2026-03-0{number}T08:00Z", HOUR) for number in (1, 2, 3)),
        ("object", "mug", "2026-03-01T08:10Z", 10),
        ("object", "pills", "2026-03-02T08:10Z", 10),
    )
    with EventLog.open_for_writing() as log, log.writer.transaction():
        log.writer.database.execute("UPDATE records SET model = 'older' WHERE boot_start < 3600")
        log.writer.declare_classes("older", [("object", "mug")])
    expected = {"03-01": (None, None, 1), "03-02": (1, 10, 1), "03-03": (0, 0, 1)}
    assert summary(device, "pills") == expected
    (pills,) = device.rows("events", "--label", "pills")
    with EventLog.open_for_writing() as log:
        log.correct_event(pills["id"], "glasses")  # which no model was taught
    assert summary(device, "glasses") == expected | {"03-03": (None, None, 1)}


def test_time_off_over_a_change_of_clocks_keeps_the_offset_at_which_it_began(
    device, time_zone, toy
):
    time_zone("Europe/London")
    for start in ("2026-03-27T18:00Z", "2026-03-30T07:00Z"):
        board = Board(datetime.fromisoformat(start).timestamp())
        board.tick = 50
        with worn(board, toy.model) as daemon:
            daemon.wait(3)
    assert [row["start"][11:16] + row["start"][-6:] for row in device.rows("coverage")] == [
        *["18:00+00:00"] * 3,
        "08:00+01:00",
    ]
    assert (day("2026-03-27").offsets, day("2026-03-30").offsets) == ([0], [HOUR])
