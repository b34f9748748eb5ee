from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from egolog.log.videos import video_name
from egolog.schema.boots import Boot
from egolog.sources.dates import read_start_time
from egolog.sources.split_recordings import find_split_recording
from sources.filming import clip, photo

BERLIN = ZoneInfo("Europe/Berlin")
CREATED = {"creation_time": "2024-07-05T17:02:03Z"}
GOPRO, ANDROID = {"handler_name": "\rGoPro AVC"}, {"handler_name": "VideoHandle"}
LOCAL, FROM_UTC = "2024-07-05T17:02:03+02:00", "2024-07-05T19:02:03+02:00"


def starts(path):
    """Return the file's start time when no zone is given, and when the zone is Berlin."""
    stamp = read_start_time(find_split_recording(path))
    times = (stamp and stamp.placed(zone) for zone in (None, BERLIN))
    return tuple(time and time.isoformat() for time in times)


@pytest.mark.parametrize(
    ("name", "tags", "track", "own", "expected"),
    [
        ("a.mp4", CREATED, GOPRO, True, (None, LOCAL)),
        ("a.mp4", CREATED, GOPRO | {"timecode": "17:01:07:05"}, True, (None, LOCAL)),
        ("a.mp4", CREATED, GOPRO | {"timecode": "19:01:07:05"}, True, (None, FROM_UTC)),
        ("a.mp4", CREATED, GOPRO | {"timecode": "17:10:00:00"}, True, (None, None)),
        ("a.mp4", CREATED, GOPRO | {"timecode": "17:17:00:00"}, True, (None, None)),
        ("excerpt.mp4", CREATED, GOPRO, False, (None, None)),
        ("GH010001.MP4", CREATED, {}, False, (None, LOCAL)),
        ("GH020001.MP4", CREATED, GOPRO, True, (None, None)),
        ("a.mp4", CREATED, ANDROID, True, (None, "2024-07-05T19:02:01+02:00")),
        ("excerpt.mp4", CREATED, ANDROID, False, (None, None)),
        (
            "a.mp4",
            CREATED | {"com.samsung.android.utc_offset": "-0400"},
            ANDROID,
            True,
            ("2024-07-05T13:02:01-04:00",) * 2,
        ),
        (
            "a.mov",
            CREATED | {"com.apple.quicktime.creationdate": "2023-09-12T12:17:33+0900"},
            {},
            True,
            ("2023-09-12T12:17:33+09:00",) * 2,
        ),
        ("a.mov", {"com.apple.quicktime.creationdate": "soon"}, {}, True, (None, None)),
        ("unknown-maker.mp4", CREATED, {}, True, (None, None)),
        ("untagged.mp4", {}, GOPRO, True, (None, None)),
        ("a.ts", {}, {}, True, (None, None)),
    ],
)
def test_each_makers_convention(tmp_path, name, tags, track, own, expected):
    assert starts(clip(tmp_path / name, 20, tags, track, own=own)) == expected


@pytest.mark.parametrize(
    "time",
    [
        "1970-01-01T00:00:01",
        "2000-03-04T10:00:00",
        "2016-01-01T00:03:10",
        f"{datetime.now().year + 2}-05-05T10:00:00",
        "2024-10-27T02:30:00",  # Berlin's clocks showed it twice
        "2024-03-31T02:30:00",  # and skipped this
    ],
)
def test_a_time_that_cannot_be_trusted_is_unknown(tmp_path, time):
    video = clip(tmp_path / "a.mp4", 2, {"creation_time": f"{time}Z"}, GOPRO)
    assert starts(video) == starts(photo(tmp_path / "a.jpg", datetime.fromisoformat(time)))
    assert starts(video) == (None, None)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    ("taken", "more", "expected"),
    [
        ("2024:07:05 17:02:03", {}, (None, LOCAL)),
        ("2024:07:05 17:02:03", {"offset": "   :  "}, (None, LOCAL)),
        (
            "2024:07:05 17:02:03",
            {"offset": "+05:45", "fraction": "25"},
            ("2024-07-05T17:02:03.250000+05:45",) * 2,
        ),
        ("0000:00:00 00:00:00", {"offset": "+01:00"}, (None, None)),
    ],
)
def test_a_photo_is_dated_by_exif(tmp_path, suffix, taken, more, expected):
    assert starts(photo(tmp_path / f"a.{suffix}", taken, **more)) == expected


def test_a_segment_that_was_dated_later_dates_those_before_it(tmp_path):
    boot = Boot("a" * 32, 1)
    tags = {"EGOLOG_START": "2026-03-01T08:30:02.000+10:00", "EGOLOG_CLOCK": "ntp"}
    first = clip(tmp_path / video_name(1, boot, 5), 20)
    assert starts(first) == (None, None)
    clip(tmp_path / video_name(2, boot, 7), 20, tags)
    assert starts(first) == ("2026-03-01T08:30:00+10:00",) * 2
    assert read_start_time(find_split_recording(first)).clock == "ntp"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("camera/canon_mjpeg.avi", "2012-09-10T20:52:00+02:00"),
        ("camera/sony_a7m3_interlaced.mts", "2019-04-24T22:24:00+02:00"),
        ("camera/pixel_vfr_rot90_two_tracks.mp4", "2023-12-05T10:18:21.899300+01:00"),
        ("camera/iphone_hlg10_editlist_vfr.mp4", None),  # an export, without the date of filming
        ("camera/fuji_blank_datetime.jpg", None),
        ("camera/vp8.webm", None),
        ("gtea/S2_Cheese_C1.mp4", None),
    ],
)
def test_files_from_real_cameras(shared_data, name, start):
    assert starts(shared_data / name) == (None, start)
