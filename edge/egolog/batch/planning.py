"""Group files into recordings and time-lapses, and leave out duplicate copies."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from egolog.sources.files import is_still
from egolog.sources.split_recordings import SplitRecording, find_split_recording
from egolog.sources.timelapse import Photo, time_lapses
from egolog.util.digests import content_digest
from egolog.util.wording import counted


@dataclass(frozen=True)
class TimeLapse:
    photos: tuple[Photo, ...]

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(photo.path for photo in self.photos)


Recording = SplitRecording | TimeLapse


class Task(NamedTuple):
    """The input of one recogniser: a recording in one or more files, or a single photo."""

    split_recording: SplitRecording
    digests: tuple[str | None, ...]  # of its files, where they are known already

    def __str__(self) -> str:
        return str(self.split_recording.paths[0])


def plan(files: Sequence[Path], note: Callable[[str], None]) -> list[tuple[Recording, list[Task]]]:
    """Return each recording with its tasks, in the order of `files`.

    Naming one file of a split recording selects the whole recording.
    """
    recordings, named = _recordings(files), set(files)
    digests = _digests_of_likely_copies(path for each in recordings for path in each.paths)
    planned = []
    for recording in _without_copies(recordings, digests, note):
        first, count = recording.paths[0], len(recording.paths)
        if isinstance(recording, TimeLapse):
            split_recordings = [SplitRecording((path,)) for path in recording.paths]
            note(f"{first}: begins a time-lapse of {count} photos")
        else:
            split_recordings = [recording]
            if recording.lacks_a_chapter:
                note(f"{first}: the chapter before it is missing or unreadable; run apart")
            if not named.issuperset(recording.paths):
                note(f"{first}: begins a recording in {counted(count, 'file')}, which is run whole")
        tasks = [
            Task(split_recording, tuple(map(digests.get, split_recording.paths)))
            for split_recording in split_recordings
        ]
        planned.append((recording, tasks))
    return planned


def _recordings(files: Sequence[Path]) -> list[Recording]:
    holders: dict[Path, Recording] = {}
    for lapse in map(TimeLapse, map(tuple, time_lapses(files))):
        holders |= dict.fromkeys(lapse.paths, lapse)
    for path in files:
        if path not in holders:
            split_recording = find_split_recording(path)
            holders |= dict.fromkeys(split_recording.paths, split_recording)
    return list({id(holders[path]): holders[path] for path in files}.values())


def _digests_of_likely_copies(paths: Iterable[Path]) -> dict[Path, str]:
    """Hash the files that share their size with another, as only those can be copies.

    The workers hash the rest later.
    """
    sizes, digests = {}, {}
    for path in paths:
        with suppress(OSError):  # the worker that reads it reports the error
            sizes[path] = path.stat().st_size if path.is_file() else 0
    alike = Counter(sizes.values())
    for path, size in sizes.items():
        with suppress(OSError):
            if size and alike[size] > 1:
                digests[path] = content_digest(path)
    return digests


def _without_copies(
    recordings: Sequence[Recording], digests: dict[Path, str], note: Callable[[str], None]
) -> list[Recording]:
    """Drop duplicate footage. Recordings with more files win, so a stray copy of a part goes."""
    claims: dict[object, Path] = {}
    kept: dict[int, Recording] = {}
    for number, recording in sorted(enumerate(recordings), key=lambda pair: -len(pair[1].paths)):
        originals = {
            path: claims.setdefault((digests.get(path, path), is_still(path)), path)
            for path in recording.paths
        }
        if all(original not in originals for original in originals.values()):
            first = recording.paths[0]
            note(f"{first}: the same footage as {originals[first]}; logged once")
        elif isinstance(recording, TimeLapse):
            photos = {digests.get(photo.path, photo.path): photo for photo in recording.photos}
            kept[number] = TimeLapse(tuple(photos.values()))
        else:
            kept[number] = recording
    return [kept[number] for number in sorted(kept)]
