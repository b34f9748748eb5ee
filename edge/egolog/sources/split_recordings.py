"""Recordings that a camera split into files: GoPro's chapters, and egolog's own segments."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from egolog.errors import EgologError
from egolog.sources.files import duration, read_frames
from egolog.sources.frame import Frame, Image, Size
from egolog.util.names import SEGMENT_NAME

_CHAPTER = re.compile(r"(G[HXP])(\d\d)(\d{4})\.mp4", re.ASCII | re.IGNORECASE)
_OLD_FIRST_CHAPTER = re.compile(r"GOPR(\d{4})\.mp4", re.ASCII | re.IGNORECASE)
# From a segment's end to the next one's start. The recorder keeps as long a gap within a segment.
_SEAM_S = (-0.5, 2.0)


class RecordingPart(NamedTuple):
    """One file of a split recording, with its offset and duration in seconds."""

    path: Path
    offset: float  # seconds from the recording's first frame to this file's
    duration: float


@dataclass(frozen=True)
class SplitRecording:
    """A recording made without a break, as one or more files in order."""

    paths: tuple[Path, ...]
    offsets: tuple[float, ...] = (0.0,)

    @cached_property
    def parts(self) -> tuple[RecordingPart, ...]:
        """The files with their offsets and durations. Raises EgologError if one is unreadable."""
        return tuple(map(RecordingPart, self.paths, self.offsets, map(duration, self.paths)))

    @property
    def lacks_a_chapter(self) -> bool:
        """Whether the chapter before its first is missing or cannot be read."""
        place = parse_part_name(self.paths[0].name)
        return place is not None and place.is_chapter and place.position > 0

    def frames(self, on_failure: Callable[[EgologError], object]) -> Iterator[Frame]:
        """Yield the frames of all files, in strictly increasing seconds from the first.

        A file that cannot be read is reported to `on_failure`, and leaves a gap.
        """
        for path, offset, end in zip(
            self.paths, self.offsets, (*self.offsets[1:], math.inf), strict=True
        ):
            try:
                for frame in read_frames(path):
                    if (time := offset + frame.time) < end:
                        yield _ShiftedFrame(frame, time)
            except EgologError as error:
                on_failure(error)


@dataclass(slots=True)
class _ShiftedFrame:
    """A `Frame` with its time shifted onto the clock of the whole recording."""

    frame: Frame
    time: float

    @property
    def size(self) -> Size:
        return self.frame.size

    def bgr(self, size: Size) -> Image:
        return self.frame.bgr(size)

    def grey(self, size: Size) -> Image:
        return self.frame.grey(size)


class SeriesPosition(NamedTuple):
    """A file's position in a series of chapters or segments, according to its name."""

    is_chapter: bool
    series: str  # the number of a GoPro's recording, or the boot of a segment
    position: int  # chapters before it, or milliseconds into the boot

    def precedes(self, other: "SeriesPosition") -> bool:
        """Return whether this file comes before `other` in the same series."""
        return self.series == other.series and self.position < other.position


def parse_part_name(name: str) -> SeriesPosition | None:
    """Parse the name of a GoPro chapter or an egolog segment. Return None for other names."""
    if match := _OLD_FIRST_CHAPTER.fullmatch(name):
        return SeriesPosition(True, f"GP{match[1]}", 0)
    if (match := _CHAPTER.fullmatch(name)) and (number := int(match[2])):
        prefix = match[1].upper()  # GP01 is the second chapter, and GH01 the first
        return SeriesPosition(True, prefix + match[3], number - (prefix != "GP"))
    if match := SEGMENT_NAME.fullmatch(name):
        return SeriesPosition(False, match[2], int(match[3]))
    return None


def find_split_recording(path: Path) -> SplitRecording:
    """Return the recording that `path` forms with the files beside it, or the file alone.

    A missing or unreadable chapter, or a gap of over 2 s between segments, ends a recording.
    """
    if (place := parse_part_name(path.name)) is not None:
        try:
            names = _series_in(path.parent).get(place.series, ())
            # A segment that is being written is the last, and no offset depends on its length.
            return _group_recordings(path.parent, names, _version(path.parent / names[0]))[
                path.name
            ]
        except (OSError, LookupError):
            pass  # reading the file gives the cause
    return SplitRecording((path,))


def _series_in(folder: Path) -> dict[str, tuple[str, ...]]:
    return _by_series(tuple(os.listdir(folder)))  # noqa: PTH208 - thousands of Paths are slow


@lru_cache(maxsize=16)
def _by_series(names: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    series: dict[str, list[str]] = {}
    for place, name in sorted((place, name) for name in names if (place := parse_part_name(name))):
        series.setdefault(place.series, []).append(name)
    return {key: tuple(members) for key, members in series.items()}


def _version(path: Path) -> tuple[int, int, int]:
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


@lru_cache(maxsize=1024)
def _group_recordings(
    folder: Path, names: tuple[str, ...], version: object
) -> dict[str, SplitRecording]:
    """Group the files of a series into recordings, and return the recording for each name.

    The result is cached, or each of a day's segments would open all the others. `version` serves
    only as part of the cache's key.
    """
    if len(names) == 1:
        return {names[0]: SplitRecording((folder / names[0],))}
    split_recordings = (
        SplitRecording(tuple(part.path for part in parts), tuple(part.offset for part in parts))
        for parts in _unbroken_runs(folder / name for name in names)
    )
    return {
        path.name: split_recording
        for split_recording in split_recordings
        for path in split_recording.paths
    }


def _unbroken_runs(paths: Iterable[Path]) -> Iterator[list[RecordingPart]]:
    """Yield the groups of readable files that follow each other without a gap."""
    from egolog.sources.video import recorded_length  # FFmpeg is slow to load

    run: list[RecordingPart] = []
    for path in paths:
        try:
            length = recorded_length(path)
        except EgologError:
            continue
        offset = _offset_after(run[-1], path) if run else None
        if offset is None and run:
            yield run
            run = []
        run.append(RecordingPart(path, round(offset or 0.0, 3), length))
    if run:
        yield run


def _offset_after(before: RecordingPart, path: Path) -> float | None:
    """Return the offset in seconds of `path`, or None if it does not continue `before`."""
    earlier, later = parse_part_name(before.path.name), parse_part_name(path.name)
    assert earlier and later
    step = later.position - earlier.position
    if later.is_chapter:
        return before.offset + before.duration if step == 1 else None
    is_seam = step > 0 and _SEAM_S[0] <= step / 1000 - before.duration <= _SEAM_S[1]
    return before.offset + step / 1000 if is_seam else None
