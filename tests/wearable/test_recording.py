import av
import cv2
import pytest

import toys
from egolog.commands.record import judge_quality
from egolog.errors import EgologError
from egolog.log.videos import list_videos, video_bytes
from egolog.schema.requests import AskTake, Pause, StartTake
from egolog.sources.files import duration
from logbook import spans
from wearing import NOON, PICTURES, Board, coverage, near, worn

TAKE = ("recordings",)


def recorded(folder="video"):
    return [(v.start, v.start + duration(v.path)) for v in list_videos([folder])]


def test_all_video_is_kept_in_segments_that_carry_their_start(toy, time_zone):
    time_zone("Australia/Brisbane")
    with worn(Board(NOON), toy.model, record="all") as daemon:
        daemon.wait(70)
    assert recorded() == near((0, 60), (60, 70), slack=0.2)
    second = list_videos()[1].path
    assert second.name.startswith("000002_20270301-220100_")
    with av.open(second) as video:
        assert video.metadata["EGOLOG_START"] == "2027-03-01T22:01:00.100+10:00"


def test_an_undated_segment_claims_no_date(toy):
    with worn(Board(), toy.model, record="all") as daemon:
        daemon.wait(2)
    with av.open(list_videos()[0].path) as video:
        assert "_undated_" in video.name
        assert not {"EGOLOG_START", "creation_time"} & set(video.metadata)


def test_clips_hold_the_events_and_little_else(toy):
    board = Board()
    board.scene = lambda tick: PICTURES[tick % 300 if tick % 300 < 60 and tick >= 300 else 0]
    with worn(board, toy.model, record="events") as daemon:
        daemon.wait(68)
    assert spans(kinds=["object"]) == near(("red", 31, 35), ("red", 61, 65))
    assert recorded() == near((28.5, 37.5), (58.5, 67.5), slack=1.2)


def test_the_quota_takes_the_oldest_run_video_and_never_a_take(toy, monkeypatch):
    monkeypatch.setattr("egolog.wearable.recorder._SEGMENT_S", 5)
    with worn(Board(), toy.model, record="all") as daemon:
        daemon.handle(StartTake(5, TAKE))
        daemon.wait(24)
    quota = video_bytes(list_videos())
    with worn(Board(), toy.model, record="all", quota_gb=quota / 1e9) as daemon:
        daemon.wait(15.1)
        numbers = [video.number for video in list_videos()]
        assert numbers == [1, *range(numbers[1], numbers[-1] + 1)]
        assert numbers[1] > 3
        assert video_bytes(list_videos()) <= quota * 1.1
        daemon.handle(StartTake(600, TAKE))
        daemon.wait(60)
        report = daemon.handle(AskTake())
        assert (report.running, "no room" in report.problem, daemon.status().recording) == (0, 1, 0)
        assert (len(recorded("recordings")), recorded()) == (2, [])
        with pytest.raises(EgologError, match="no room"):
            daemon.handle(StartTake(5, TAKE))
    assert len(spans(kinds=["object"])) > 14


FAULTS = [("failed", "failed (no memory)"), ("stuck", "gave nothing"), ("garbled", "not being")]


@pytest.mark.parametrize(("state", "said"), FAULTS)
def test_the_diary_goes_on_while_recording_fails_and_recording_returns(toy, state, said):
    with worn(board := Board(), toy.model, record="all") as daemon:
        daemon.wait(3)
        board.encoder_state = state
        daemon.wait(6)
        for _ in range(20):
            daemon.wait(1)
            status = daemon.status()
            assert (status.state, said in status.problems[0]) == ("watching", True)
        board.encoder_state = "working"
        daemon.wait(25)
        assert (daemon.status().problems, daemon.status().recording) == ((), True)
    assert (board.openings, len(list_videos())) == (1, 2)
    assert coverage()[-1:] == near(("watching", 0, 54))
    assert any(3 < start < 29 for _, start, _ in spans(kinds=["object"]))


@pytest.mark.parametrize("working_s", [0, 2])
@pytest.mark.parametrize(("state", "said"), FAULTS)
def test_a_take_says_that_it_was_lost_and_the_next_may_work(state, said, working_s):
    with worn(board := Board(), None) as daemon:
        daemon.handle(StartTake(4, TAKE))
        daemon.wait(working_s)
        board.encoder_state = state
        daemon.wait(6)
        assert said in daemon.handle(AskTake()).problem
        assert said in daemon.status().problems[0]
        board.encoder_state = "working"
        daemon.handle(StartTake(1, TAKE))
        daemon.wait(2)
        report = daemon.handle(AskTake())
        assert (report.running, report.problem, daemon.status().problems) == (False, None, ())


def test_video_that_cannot_be_written_is_reported_without_a_break(toy, egolog_home):
    with worn(Board(), toy.model, record="all") as daemon:
        (egolog_home / "video").write_text("in the folder's way")
        for _ in range(12):
            daemon.wait(1)
            assert "video" in daemon.status().problems[0]
        (egolog_home / "video").unlink()
        daemon.wait(12)
        assert (daemon.status().problems, daemon.status().recording) == ((), True)
    assert coverage()[-1:] == near(("watching", 0, 24))


def test_an_encoder_that_stalls_the_camera_is_tried_ever_more_rarely(toy):
    board = Board()
    board.encoder_state = "stalling"
    with worn(board, toy.model, record="all") as daemon:
        daemon.wait(70)
        assert "its encoder" in daemon.status().problems[0]
    assert sum(end - start for state, start, end in coverage() if state == "watching") > 55


def test_a_pause_ends_a_take_and_refuses_the_next():
    with worn(board := Board(), None) as daemon:
        daemon.wait(1)
        assert board.openings == 0
        daemon.handle(StartTake(60, TAKE))
        daemon.wait(3)
        daemon.handle(Pause())
        assert "paused" in daemon.handle(AskTake()).problem
        with pytest.raises(EgologError, match="egolog resume"):
            daemon.handle(StartTake(60, TAKE))
    assert recorded("recordings") == near((1, 4), slack=0.2)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda image: image, "sharp and bright"),
        (lambda image: image // 4, "too dark"),
        (lambda image: cv2.blur(image, (21, 1)), "blurred"),
    ],
)
def test_a_take_is_judged(spoil, said):
    board, scene = Board(), cv2.resize(toys.picture("red")[::4, ::4], (320, 240), interpolation=0)
    board.scene = lambda _: spoil(scene)
    with worn(board, None) as daemon:
        daemon.handle(StartTake(1, None))
        daemon.wait(2)
        assert said in judge_quality(daemon.handle(AskTake()))[1]
        assert (board.cameras_open, list_videos()) == (0, [])
