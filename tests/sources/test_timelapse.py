from datetime import datetime, timedelta

import numpy as np
import pytest

from egolog.sources.timelapse import Photo, slots, time_lapses
from sources.filming import photo

MORNING = datetime(2024, 7, 5, 8)


def photos(folder, seconds, camera="Clip"):
    times = (MORNING + timedelta(seconds=float(second)) for second in seconds)
    return [photo(folder / f"{camera}{-n}.jpg", t, camera=camera) for n, t in enumerate(times)]


def found(paths):
    return [[each.path for each in lapse] for lapse in time_lapses(paths)]


@pytest.mark.parametrize("seed", range(3))
def test_a_camera_that_fires_by_its_sensors_makes_one_in_order_of_time(tmp_path, seed):
    gaps = np.random.default_rng(seed).uniform(10, 60, 30)
    gaps[12] = 5000
    paths = photos(tmp_path, np.cumsum(gaps))
    assert found(sorted(paths)) == [paths]


@pytest.mark.parametrize(
    "seconds",
    [
        range(0, 270, 30),  # too few
        range(0, 12_000, 600),  # too slow
        [n // 10 for n in range(30)],  # a burst
        [3600 * (n // 4) + 5 * n for n in range(40)],  # a few at each sight
    ],
)
def test_loose_photos_make_none(tmp_path, seconds):
    assert found(photos(tmp_path, seconds)) == []


def test_cameras_and_folders_stay_apart_and_ten_photos_stand_for_all(tmp_path):
    one, two = (photos(tmp_path, range(0, 360, 30), name) for name in "AB")
    below = photos(tmp_path / "below", range(360, 720, 30), "A")
    assert found(one + two + below) == [one, two, below]
    assert found(one[2:]) == [one]
    assert found(one[3:]) == []


def test_a_photo_lasts_until_the_next_unless_that_is_far_off():
    seconds = [0, 10, 20, 20, 30, 70, 80, 121, 131]
    taken = [Photo(MORNING + timedelta(seconds=second), None) for second in seconds]
    assert slots(taken) == [
        *[(0, 10), (10, 20), (20, 20.5), (20.5, 30), (30, 70), (70, 80), (80, 90)],
        *[(121, 131), (131, 141)],
    ]


def test_second_copies_do_not_shorten_the_usual_interval():
    taken = [Photo(MORNING + timedelta(seconds=30 * (n // 2)), None) for n in range(24)]
    assert sum(slot.end - slot.start for slot in slots(taken)) == pytest.approx(360, abs=1)


def test_a_photo_from_before_the_clock_was_set_stays_apart(tmp_path):
    paths = photos(tmp_path, range(0, 360, 30))
    assert found([photo(tmp_path / "a.jpg", datetime(2000, 1, 1), camera="Clip"), *paths]) == [
        paths
    ]
