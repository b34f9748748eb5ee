import csv
import shutil

import numpy as np
import pytest

from egolog import Findings, Recogniser, load_model, recognise_file
from egolog.sources.files import read_frames
from toys import (
    OTHER_SCRIPT,
    assert_events,
    cli,
    complaints,
    frames,
    picture,
    push_all,
    rows_of,
    succeed,
    write_still,
    write_video,
)


def through_the_api(model_file, video):
    found = Findings()
    for findings in recognise_file(load_model(model_file), video):
        found.extend(findings)
    return found


def test_arrays_give_the_events_of_the_file_they_were_decoded_from(toy):
    """The two are scaled in different colour spaces, so they agree only closely."""
    pairs = ((frame.bgr(frame.size), frame.time) for frame in read_frames(toy.video))
    events = push_all(Recogniser(load_model(toy.model)), pairs).events
    expected = through_the_api(toy.model, toy.video).events
    assert_events(events, [(e.start, e.end, e.kind, e.label) for e in expected], slack=0.25)


def logged(*columns):
    return sorted(tuple(row[column] for column in columns) for row in rows_of("events"))


def test_run_logs_the_events_of_the_api(toy):
    succeed("run", toy.model, toy.video)
    rows = logged("kind", "label", "source_start", "source_end", "confidence")
    events = through_the_api(toy.model, toy.video).events
    expected = sorted((e.kind, e.label, e.start, e.end, e.confidence) for e in events)
    assert len(rows) == 4
    assert rows == [pytest.approx(row, abs=1e-3) for row in expected]
    assert set(logged("model", "source")) == {(load_model(toy.model).digest, str(toy.video))}


def test_predict_prints_the_scores_of_the_api_and_logs_nothing(toy, egolog_home):
    printed = succeed("predict", toy.model, toy.video, "--format", "csv")
    header, *rows = csv.reader(printed.splitlines())
    expected = [
        pytest.approx((str(toy.video), scores.time, scores.kind, label, score), abs=1e-6)
        for scores in through_the_api(toy.model, toy.video).scores
        for label, score in scores.by_label.items()
    ]
    assert header == ["file", "time", "kind", "label", "score"]
    assert len(rows) == 60 * 4  # every label at every step
    assert [(f, float(t), kind, label, float(s)) for f, t, kind, label, s in rows] == expected
    assert not egolog_home.exists()


def test_running_footage_again_does_not_double_its_events(toy, tmp_path):
    succeed("run", toy.model, toy.video)
    before = logged("id", "label", "source_start")
    copy = shutil.copy(toy.video, tmp_path / "renamed.mp4")
    for sources in ([toy.video], [copy], [toy.video, copy]):
        assert "4 events in 1 file" in succeed("run", toy.model, *sources)
        assert logged("id", "label", "source_start") == before


@pytest.fixture
def good_and_bad(toy, tmp_path):
    other = write_video(tmp_path / "other.mp4", frames(OTHER_SCRIPT, seed=8))
    bad = [tmp_path / name for name in ("missing.mp4", "text.mp4", "text.jpg", "cut.mp4")]
    bad[1].write_text("not a video")
    bad[2].write_text("not a picture")
    bad[3].write_bytes(other.read_bytes()[:5000])
    return [toy.video, other], bad


def assert_each_is_named_once(bad, done):
    for path, line in zip(bad, complaints(done), strict=True):
        assert line.startswith(f"egolog: {path}: ")


def test_run_keeps_the_events_of_the_good_files(toy, good_and_bad):
    good, bad = good_and_bad
    assert_each_is_named_once(bad, cli("run", toy.model, good[0], *bad, good[1]))
    assert logged("source") == sorted([(str(path),) for path in good] * 4)


def test_predict_keeps_the_scores_of_the_good_files(toy, good_and_bad):
    good, bad = good_and_bad
    done = cli("predict", toy.model, good[0], *bad, good[1], "--format", "csv")
    assert_each_is_named_once(bad, done)
    assert done.stdout == succeed("predict", toy.model, *good, "--format", "csv")


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (1, 4000), (4000, 1)])
def test_a_still_of_any_size_has_every_score_at_time_zero(size, demo, tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    rows = rows_of("predict", demo.model, write_still(tmp_path / "odd.png", image))
    assert [row["label"] for row in rows] == [f.label for f in load_model(demo.model).figures]
    assert all(row["time"] == 0 and 0 <= row["score"] <= 1 for row in rows)


def test_a_folder_of_stills_and_very_short_videos(toy, tmp_path):
    red = picture("red", 9)
    write_still(tmp_path / "day" / "still.jpg", red)
    write_video(tmp_path / "day" / "one-frame.mp4", [(red, 0)])
    write_video(tmp_path / "day" / "two-frames.mp4", [(red, 0), (red, 0.1)])
    assert "in 3 files" in succeed("run", toy.model, tmp_path / "day")
    assert [label for kind, label in logged("kind", "label") if kind == "object"] == ["red"] * 3


def test_blank_videos_have_no_events(demo, tmp_path):
    for level in (0, 128, 255):
        blank = np.full((96, 128, 3), level, np.uint8)
        write_video(tmp_path / "blank" / f"{level}.mp4", [(blank, n / 5) for n in range(20)])
    succeed("run", demo.model, tmp_path / "blank")
    assert logged("label", "confidence") == []
