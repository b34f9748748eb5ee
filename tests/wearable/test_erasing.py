import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

import toys
from egolog.errors import EgologError
from egolog.log.erasure import plan_erasure
from egolog.log.queries import EVERYONE, Selection, read_log
from egolog.log.salvage import logs_set_aside
from egolog.log.videos import list_videos
from egolog.schema.boots import Anchor, Boot
from egolog.schema.events import Event
from egolog.schema.requests import EraseLast, EraseRange, Pause, StartTake
from logbook import KETTLE, MUG, egolog, log_run, records, spans, sql
from wearing import NOON, Board, all_stored_bytes, near, worn


def test_the_last_minutes_leave_no_trace_and_the_rest_stays(toy):
    with worn(Board(), toy.model, record="all") as daemon:
        daemon.wait(66)
        daemon.handle(StartTake(1, ("taught", "objects", "secret", "place-1")))
        daemon.wait(4.5)  # an event is open, and partly still in memory
        assert "and 2 video files" in daemon.handle(EraseLast(4.6, with_takes=True))
        assert max(r.boot_end for r in records(kinds=["object", "coverage"])) <= 65.9
        assert [round(video.start) for video in list_videos()] == [0]
        assert list(Path(list_videos()[0].path.parents[1], "taught").iterdir()) == []
        assert len(spans(kinds=["object"])) == 11
        assert b"sliding" in all_stored_bytes()
        daemon.handle(EraseLast(600))
        assert not any(word in all_stored_bytes() for word in (b"sliding", b"lifting", b"green"))
        daemon.wait(13.5)
    assert spans(kinds=["object"])[-2:] == near(("red", 73, 77), ("green", 79, 83))
    assert {reason for (reason,) in sql("SELECT reason FROM tombstones")} == {"erased"}


def test_erasure_fails_loudly_while_a_reader_holds_old_pages_and_is_then_completed(
    toy, monkeypatch
):
    monkeypatch.setattr("egolog.log.writer._READERS_WAIT_MS", 10)
    with worn(Board(), toy.model) as daemon:
        daemon.wait(12)
        daemon.handle(Pause())
        with (
            read_log(EVERYONE, Selection()) as entries,
            pytest.raises(EgologError, match="keeps traces"),
        ):
            next(entries)
            daemon.handle(EraseLast(600))
        del entries
        daemon.wait(6)
        assert b"sliding" not in all_stored_bytes()


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_clocks_know_every_second_in_the_range_is_covered(seed):
    draw, boots, origins, now = random.Random(seed), [], [], NOON
    for number in range(5):
        now += draw.choice([1, 100, 5000])
        anchors = (Anchor(0, now + draw.uniform(-2, 2), "ntp"),) * draw.randint(0, 1)
        boots.append(Boot(str(number), number, draw.uniform(50, 3000), anchors))
        origins.append(now)
        now += boots[-1].seen
    since = draw.uniform(NOON, now)
    until = draw.uniform(since, now)
    for request, end in [(EraseRange(since, until), until), (EraseLast(now - since), now)]:
        covered = plan_erasure(request, boots).covered()
        for boot, origin in zip(boots, origins, strict=True):
            first, last = max(since - origin, 0), min(end - origin, boot.seen)
            if first < last:
                assert covered[boot.id][0] <= first + 1e-2
                assert covered[boot.id][1] >= last - 1e-2


def test_dated_boots_lose_little_more_than_was_asked():
    boots = [Boot(str(n), n, 1000, (Anchor(0, NOON + 2000 * n, "ntp"),)) for n in range(3)]
    assert plan_erasure(EraseRange(NOON + 2100, NOON + 2200), boots).covered() == {"1": (98, 202)}
    assert plan_erasure(EraseLast(2100), boots).covered() == {"1": (896, 1010), "2": (-1100, 1010)}


def test_a_local_range_means_the_time_where_it_was_recorded(toy, time_zone):
    time_zone("Australia/Brisbane")
    with worn(Board(NOON - 365 * 86400), toy.model) as daemon:
        daemon.wait(24)
    time_zone("Europe/Paris")
    toys.succeed("erase", "--since", "2026-03-01T22:00:08", "--until", "2026-03-01T22:00:16")
    assert spans(kinds=["object"]) == near(("red", 1, 5), ("green", 19, 23))


def test_files_are_erased_by_their_date_or_their_name():
    log_run(KETTLE, MUG, start=datetime(2025, 3, 1, tzinfo=UTC), clock="given")
    log_run(Event("object", "pills", 1, 9, 1), source="other.mp4", content="c2")
    toys.succeed("erase", "--until", "2025-03-01T00:00:20Z")
    assert [label for label, *_ in spans()] == ["mug", "pills"]
    toys.succeed("erase", "--source", "other.mp4")
    assert b"pills" not in all_stored_bytes()
    toys.succeed("erase", "--all", "--yes")
    assert spans() == []


def test_a_name_that_cameras_reuse_erases_only_the_file_that_was_meant(tmp_path, monkeypatch):
    for wearer in ("p01", "p02", "p03"):
        (tmp_path / wearer).mkdir()
        event = Event("object", wearer, 1, 9, 1)
        log_run(event, source=tmp_path / wearer / "GX010001.MP4", content=wearer)
    for source in ("GX010001.MP4", ""):
        refused = egolog("erase", "--source", source, cwd=tmp_path, input="")
        assert "nothing was erased" in refused.stderr
        assert "3 recordings" in refused.stderr
    monkeypatch.chdir(tmp_path / "p01")
    toys.succeed("erase", "--source", "./GX010001.MP4")
    assert sorted(label for label, *_ in spans()) == ["p02", "p03"]
    Path("GX010001.MP4").touch()
    assert "holds nothing" in egolog("erase", "--source", "GX010001.MP4", "--yes").stderr


def test_a_log_that_was_set_aside_goes_only_if_it_may_hold_what_is_erased(egolog_home):
    log_run(KETTLE)
    path = egolog_home / "log.sqlite"
    path.write_bytes(bytes(100) + path.read_bytes()[100:])
    log_run(MUG, content="c2")
    (aside,) = logs_set_aside()
    aside.folder.rename(aside.folder.with_name(f"{aside.boot_id}_{int(aside.time) - 10}_x"))
    toys.succeed("erase", "--last", "5s")
    assert b"kettle" in all_stored_bytes()
    assert "1 damaged log" in toys.succeed("erase", "--last", "15s")
    assert b"kettle" not in all_stored_bytes()


def test_records_saved_from_a_log_that_lost_its_boots_can_still_be_erased(toy, egolog_home):
    with worn(Board(NOON), toy.model) as daemon:
        daemon.wait(24)
    [(page,)] = sql("SELECT rootpage FROM sqlite_schema WHERE name = 'boots'")
    with (egolog_home / "log.sqlite").open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(bytes(4096))
    with worn(Board(NOON + 9999), None) as daemon:
        daemon.handle(EraseRange(NOON + 8, NOON + 16))
    assert spans(kinds=["object"]) == near(("red", 1, 5), ("green", 19, 23))


def test_a_dated_take_that_the_log_does_not_know_is_left_alone(egolog_home):
    with worn(Board(NOON), None) as daemon:
        daemon.handle(StartTake(1, ("recordings",)))
        daemon.wait(2)
    for file in egolog_home.glob("log.*"):
        file.unlink()
    with worn(Board(NOON + 30 * 86400), None) as daemon:
        assert "0 video files" in daemon.handle(EraseLast(600))
        assert "1 video file (1 made for training)" in daemon.handle(EraseLast(40 * 86400, True))


def test_what_was_found_in_an_erased_video_goes_with_it(toy):
    with worn(Board(), None) as daemon:
        daemon.handle(StartTake(12, ("recordings",)))
        daemon.wait(13)
    assert "4 events" in toys.succeed("run", toy.model, list_videos()[0].path)
    assert "4 events and 1 video" in toys.succeed("erase", "--last", "400d", "--yes")


def test_a_night_in_which_the_clocks_go_back_does_not_widen_an_erasure(toy, time_zone):
    time_zone("Europe/London")
    board = Board(datetime(2026, 10, 24, 22, tzinfo=UTC).timestamp())
    with worn(board, toy.model) as daemon:
        daemon.handle(Pause(10 * 3600))
        daemon.wait(2)
        board.tick = 10 * 36_000 - 10
        daemon.wait(13)
    toys.succeed("erase", "--since", "2026-10-25T08:30", "--until", "2026-10-25T08:40")
    assert len(spans(kinds=["object"])) == 2


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--last", "10"],
        ["--last", "-5m"],
        ["--last", "5m", "--all"],
        ["--since", "2025-03-02", "--until", "2025-03-01"],
        ["--since", "0001-01-01"],
        ["--source", "nothing.mp4"],
    ],
)
def test_an_unclear_erasure_is_refused_in_one_line(words):
    log_run(KETTLE, start=datetime(2025, 3, 1, tzinfo=UTC), clock="given")
    done = toys.cli("erase", *words)
    assert (bool(done.returncode), done.stderr.count("\n"), len(spans())) == (True, 1, 1)


@pytest.mark.parametrize("words", [["--all"], ["--since", "2026-06-01"]])
def test_with_no_terminal_an_erasure_that_would_ask_needs_a_yes(toy, words):
    with worn(Board(), toy.model) as daemon:  # undated
        daemon.wait(12)
    assert "--yes" in toys.refusal("erase", *words)
    assert len(spans(kinds=["object"])) == 2
    toys.succeed("erase", *words, "--yes")
    assert spans(kinds=["object"]) == []
