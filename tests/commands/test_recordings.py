"""Test `run` on footage in several files, and how it dates recordings."""

import shutil
from datetime import datetime, timedelta

import pytest

from egolog.log.store import EventLog
from egolog.log.videos import video_name
from egolog.recognition.model_format import MAX_MODEL_BYTES
from egolog.schema.boots import Boot
from egolog.schema.records import RECORD_KINDS
from egolog.schema.validation import is_valid_record
from egolog.util.digests import content_digest
from logbook import records
from sources.filming import clip, photo
from toys import cli, complaints, frames, picture, refusal, rows_of, succeed

CREATED = {"creation_time": "2024-07-05T17:00:00Z"}
BERLIN = "--timezone", "Europe/Berlin"
PICTURES = [image for image, _ in frames(seed=9)]  # red from 1 s to 5 s, green from 7 s to 11 s


@pytest.fixture
def chapters(tmp_path):
    """Write a recording cut at 3 s and 4 s, so the red events span all of its second file."""
    cuts = PICTURES[:30], PICTURES[30:40], PICTURES[40:]
    return [clip(tmp_path / "card" / f"GH0{n}0001.MP4", c, CREATED) for n, c in enumerate(cuts, 1)]


def column(command, *names):
    return [tuple(row[name] for name in names) for row in rows_of(command)]


def objects(*names):
    return [tuple(row[name] for name in names) for row in rows_of("events", "--kind", "object")]


def test_chapters_give_the_events_of_the_uncut_video(toy, chapters, tmp_path):
    whole = clip(tmp_path / "whole.mp4", PICTURES)
    succeed("run", toy.model, whole, "--start", "2024-07-05T17:00+02:00")
    printed = succeed("run", toy.model, tmp_path / "card", *BERLIN, "--wearer", " Zoë  B ")
    assert "4 events in 3 files" in printed
    uncut, cut = (rows_of("events", "--source", source) for source in (whole, tmp_path / "card"))
    same = "kind", "label", "start", "end", "confidence", "objects"
    assert [[row[n] for n in same] for row in cut] == [[row[n] for n in same] for row in uncut]
    assert [row["source"] for row in cut] == [str(chapters[n]) for n in (0, 0, 2, 2)]
    assert cut[-1]["source_start"] == pytest.approx(uncut[-1]["source_start"] - 4)
    assert {(row["wearer"], row["clock"]) for row in cut} == {("Zoë B", "metadata")}
    spans = rows_of("coverage", "--source", tmp_path / "card")
    assert [(row["start"][17:], row["source_start"], row["source_end"]) for row in spans] == [
        ("00.000+02:00", 0, 3),
        ("03.000+02:00", 0, 1),
        ("04.000+02:00", 0, 7.8),
    ]
    assert all(map(is_valid_record, records(kinds=RECORD_KINDS)))


def test_one_part_stands_for_all_and_running_again_changes_nothing(toy, chapters, tmp_path):
    copy = shutil.copy(chapters[1], tmp_path / "copy.mp4")
    succeed("run", toy.model, *chapters, *BERLIN)
    before = records(kinds=RECORD_KINDS)
    for sources, said in (([chapters[1]], "run whole"), ([copy, *chapters], "logged once")):
        done = cli("run", toy.model, *sources)
        assert said in done.stderr
        assert "undated" not in done.stderr
        assert records(kinds=RECORD_KINDS) == before


@pytest.mark.parametrize("part", [1, 2])
def test_a_part_that_is_run_away_from_the_others_doubles_nothing(toy, chapters, tmp_path, part):
    succeed("run", toy.model, *chapters, *BERLIN)
    succeed("run", toy.model, shutil.copy(chapters[part], tmp_path / "copy.mp4"))
    first, second = (r for r in records(kinds=["object"]) if r.label == "red")
    assert first.source_end == 2 + part
    assert first.unix_end == second.unix_start


def test_a_missing_chapter_is_told_and_what_follows_it_is_undated(toy, chapters):
    chapters[1].unlink()
    done = cli("run", toy.model, chapters[0].parent, *BERLIN)
    assert f"{chapters[2]}: the chapter before it is missing" in done.stderr
    assert column("coverage", "source", "clock") == [
        (str(chapters[0]), "metadata"),
        (str(chapters[2]), "unknown"),
    ]


def test_an_erasure_in_one_part_holds_for_an_event_from_another(toy, tmp_path):
    long = [image for image, _ in frames([(1, 11, "red", "sliding")], seed=9)]
    cuts = long[:50], long[50:70], long[70:]
    paths = [clip(tmp_path / f"GX0{n}0001.MP4", cut) for n, cut in enumerate(cuts, 1)]
    succeed("run", toy.model, *paths)
    with EventLog.open_for_writing() as log:
        log.erase_span(content_digest(paths[1]))
    succeed("run", toy.model, *paths)
    first, second = objects("source", "source_start", "source_end")
    assert (first[0], first[2], *second[:2]) == (str(paths[0]), 5, str(paths[2]), 0)


def test_a_correction_holds_across_parts(toy, chapters):
    succeed("run", toy.model, *chapters)
    with EventLog.open_for_writing() as log:
        log.correct_event(objects("id")[0][0], "pink")
    succeed("run", toy.model, *chapters)
    assert objects("label") == [("pink",), ("green",)]


def test_segments_join_and_keep_their_own_clock(toy, tmp_path):
    for number, cut in enumerate((PICTURES[:30], PICTURES[30:60])):
        tags = {"EGOLOG_START": f"2026-03-01T08:30:0{3 * number}+10:00", "EGOLOG_CLOCK": "rtc"}
        clip(tmp_path / "video" / video_name(number, Boot("a" * 32, 1), 3 * number), cut, tags)
    succeed("run", toy.model, tmp_path / "video", *BERLIN)
    ((start, seconds, clock),) = objects("start", "duration_s", "clock")
    assert (start[:18], start[-6:], clock) == ("2026-03-01T08:30:0", "+10:00", "rtc")
    assert seconds == pytest.approx(4, abs=0.8)


@pytest.fixture
def time_lapse(tmp_path):
    """Write a photo every 30 s from 08:00, with an hour's break after the eighth."""
    colours = [None, "red", "red", "red", None, "green", "red", "red", "red", "red", None, None]
    times = [datetime(2024, 7, 5, 8 + (n >= 8)) + timedelta(seconds=30 * n) for n in range(12)]
    return [
        photo(tmp_path / "day" / f"{n:02}.jpg", time, picture(colour, 20 + n))
        for n, (time, colour) in enumerate(zip(times, colours, strict=True))
    ]


def test_a_time_lapse_gives_events_that_last_and_shows_its_gaps(toy, time_lapse):
    shutil.copy(time_lapse[2], time_lapse[2].with_name("02 copy.jpg"))
    succeed("run", toy.model, time_lapse[0].parent, *BERLIN)
    assert [(*row[:2], row[2][11:19]) for row in objects("label", "duration_s", "start")] == [
        ("red", 90, "08:00:30"),
        ("green", 30, "08:02:30"),
        ("red", 60, "08:03:00"),
        ("red", 60, "09:04:00"),
    ]
    spans = column("coverage", "state", "start", "end")
    assert [span[2] for span in spans[:-1]] == [span[1] for span in spans[1:]]
    assert [(a[11:19], b[11:19]) for state, a, b in spans if state == "off"] == [
        ("08:04:00", "09:04:00")
    ]
    before = records(kinds=RECORD_KINDS)
    assert all(map(is_valid_record, before))
    assert "logged in a time-lapse" in cli("run", toy.model, time_lapse[1]).stderr
    assert records(kinds=RECORD_KINDS) == before


def test_a_bad_photo_is_a_gap_in_its_time_lapse(toy, time_lapse):
    for bad in (time_lapse[0], time_lapse[2]):
        content = bad.read_bytes()
        bad.write_bytes(content.replace(b"\xff\xc0\x00\x11\x08", b"\xff\xc5\x00\x11\x08"))
    for options in (["--start", "2024-01-05T10:00Z"], []):
        lines = complaints(cli("run", toy.model, *time_lapse, *options))
        assert sum("damaged" in line for line in lines) == 2
        assert objects("start", "duration_s")[:2] == [
            ("2024-01-05T10:00:30.000+00:00", 30),
            ("2024-01-05T10:01:30.000+00:00", 30),
        ]


def test_loose_photos_are_instants_and_one_line_says_what_would_date_them(toy, time_lapse):
    done = cli("run", toy.model, *time_lapse[1:4])
    (line,) = (line for line in done.stderr.splitlines() if "undated" in line)
    assert "(and 2 more)" in line
    assert "`--timezone`" in line
    assert objects("start", "duration_s", "clock") == [(None, 0, "unknown")] * 3
    succeed("run", toy.model, *time_lapse[1:4], "--timezone", "-03:30")
    assert objects("start", "duration_s")[0] == ("2024-07-05T08:00:30.000-03:30", 0)


def test_a_given_start_outlasts_the_metadata(toy, tmp_path, time_zone):
    time_zone("Asia/Tokyo")
    still = photo(tmp_path / "a.jpg", "2024:07:05 08:00:00", picture("red"), "+01:00")
    for options, start, clock in [
        ([], "2024-07-05T08:00:00.000+01:00", "metadata"),
        (["--start", "2025-03-01T08:30"], "2025-03-01T08:30:00.000+09:00", "manual"),
        ([], "2025-03-01T08:30:00.000+09:00", "manual"),
        (["--start", "2025-07-01T08:30", *BERLIN], "2025-07-01T08:30:00.000+02:00", "manual"),
    ]:
        succeed("run", toy.model, still, *options)
        assert objects("start", "clock") == [(start, clock)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["other.mp4", "--start", "2025-03-01T08:30"], "dates one recording, and these are 2"),
        (["--start", "2024-10-27T02:30", *BERLIN], "change of clocks"),
        (["--start", "2025-03-01"], "needs a time of day"),
        *((["--timezone", zone], "not a zone") for zone in ("Europe", "../x", "+25:00", "")),
        (["--wearer", "a/b"], "cannot be a folder's name"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(toy, egolog_home, options, cause):
    done = cli("run", toy.model, toy.video, *options)
    (line,) = done.stderr.splitlines()
    assert done.returncode
    assert cause in line
    assert not egolog_home.exists()


def test_a_camera_takes_no_options_of_files(toy):
    assert "are for files" in refusal("run", toy.model, f"play:{toy.video}", *BERLIN)


def test_a_huge_model_is_refused_by_its_size(toy, tmp_path):
    with (path := tmp_path / "huge.safetensors").open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    assert "over the limit of 500 MB" in refusal("run", path, toy.video)
