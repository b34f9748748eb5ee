"""Detection of time-lapses among photos, and the interval of time that each photo covers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from egolog.sources.dates import FIRST_YEAR
from egolog.sources.files import footage_in, is_still

MIN_PHOTOS = 10
_INTERVALS_S = (0.5, 180.0)  # faster is a burst
_LONGEST_GAP = 4  # usual intervals
_MIN_REGULAR_SHARE = 0.8  # of the gaps; a person's photos come in bunches


class Photo(NamedTuple):
    time: datetime
    path: Path


class Slot(NamedTuple):
    """The interval that a photo covers, in seconds from the first photo of its time-lapse."""

    start: float
    end: float


def time_lapses(paths: Iterable[Path]) -> list[list[Photo]]:
    """Return the time-lapses among `paths`, each completed with photos from the same folder."""
    folders: dict[Path, list[Path]] = defaultdict(list)
    for path in filter(is_still, paths):
        folders[path.parent].append(path)
    found: list[list[Photo]] = []
    for folder, named in folders.items():
        if len(named) >= MIN_PHOTOS and (cameras := _by_camera(named)):
            beside = {path for path in footage_in(folder, deep=False) if is_still(path)}
            others = _by_camera(beside.difference(named))
            wholes = (
                sorted(photos + others.get(camera, []))
                for camera, photos in cameras.items()
                if len(photos) >= MIN_PHOTOS
            )
            found += filter(_is_regular, wholes)
    return found


def slots(photos: Sequence[Photo]) -> list[Slot]:
    """Return the interval that each photo covers.

    A photo lasts until the next. The last one, or one before a long gap, lasts the median interval.
    """
    starts = _seconds(photos)
    usual = median_low(_gaps(photos))
    return [
        Slot(start, after if after - start <= _LONGEST_GAP * usual else round(start + usual, 3))
        for start, after in pairwise([*starts, float("inf")])
    ]


def _by_camera(paths: Iterable[Path]) -> dict[object, list[Photo]]:
    from egolog.sources.stills import read_exif  # videos have no need of Pillow

    cameras: dict[object, list[Photo]] = defaultdict(list)
    for path in paths:
        if shot := read_exif(path):
            cameras[shot.camera, shot.time.year < FIRST_YEAR].append(Photo(shot.time, path))
    return cameras


def _gaps(photos: Sequence[Photo]) -> list[float]:
    """Return the seconds between consecutive distinct capture times."""
    times = sorted({photo.time for photo in photos})  # a copy of a photo adds nothing
    return [(after - before).total_seconds() for before, after in pairwise(times)]


def _is_regular(photos: Sequence[Photo]) -> bool:
    """Return whether the photos are numerous and evenly spaced enough to be a time-lapse."""
    if len(gaps := _gaps(photos)) + 1 < MIN_PHOTOS:
        return False
    usual = median_low(gaps)
    share = sum(gap <= _LONGEST_GAP * usual for gap in gaps) / len(gaps)
    return _INTERVALS_S[0] <= usual <= _INTERVALS_S[1] and share >= _MIN_REGULAR_SHARE


def _seconds(photos: Sequence[Photo]) -> list[float]:
    """Return each photo's time in seconds from the first.

    Photos with the same time are spread over the next second, or up to the next photo if sooner.
    """
    stated = ((photo.time - photos[0].time).total_seconds() for photo in photos)
    counts = [(time, len(list(same))) for time, same in groupby(stated)]
    return [
        round(time + min(after - time, 1) * number / count, 3)
        for (time, count), (after, _) in pairwise([*counts, (float("inf"), 0)])
        for number in range(count)
    ]
