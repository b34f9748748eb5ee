"""The ADL data set's lists of actions and of object boxes (Pirsiavash and Ramanan 2012)."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from egolog.errors import EgologError
from egolog.util.intervals import merged
from egolog_trainer.labels.formats.label_file import LabelFile
from egolog_trainer.labels.formats.times import read_times
from egolog_trainer.labels.rows import LabelRow

_RATE = 29.97
_STRIDE = 30  # frames between the annotated ones
_WIDTH, _HEIGHT = 640, 480  # boxes were drawn on frames of half size
_NAMES_FILE, _FRAMES_ENDING, _OBJECTS_START = (
    "action_list.txt",
    "_annotated_frames",
    "object_annot_",
)

_ACTION = re.compile(r"(\d+:\d\d)\s+(\d+:\d\d)\s+(\d{1,9})(\s.*)?")
_OBJECT = re.compile(r"\d+" + r"\s+(-?\d{1,9})" * 5 + r"\s+([01])\s+(\S+)")
_NAME = re.compile(r"actions\((\d{1,9})\)\.txt\s*=\s*'([^']*)'")
_FRAME = re.compile(r"\d{1,9}")


def recognises(file: LabelFile) -> bool:
    return _is_companion(file.path) or file.starts_like(_ACTION) or file.starts_like(_OBJECT)


def rows(file: LabelFile) -> Iterator[LabelRow]:
    if not _is_companion(file.path):
        person = file.path.stem.removeprefix(_OBJECTS_START)
        name = f"{person}.MP4"
        video = file.find(f"../../ADL_videos/{name}", name, any_ending=True)
        yield from (_actions if file.starts_like(_ACTION) else _objects)(file, video, person)


def _is_companion(path: Path) -> bool:
    """Return whether this is a file that is only read along with ADL's labels.

    A wildcard on the command line easily includes such files.
    """
    return path.name == _NAMES_FILE or path.stem.endswith(_FRAMES_ENDING)


def _actions(file: LabelFile, video: Path, person: str) -> Iterator[LabelRow]:
    listed = file.beside(_NAMES_FILE)
    text = listed.text if listed.path.exists() else ""
    names = {int(number): name for number, name in _NAME.findall(text)}
    yield LabelRow(str(file.path), video, "reviewed", "activity", person, tier="actions")
    for where, line in file.matches(_ACTION, "00:08 00:33 14"):
        # A number that the list lacks stays without a name, so that its time is ignored.
        label = names.get(int(line[3]), "") if names else str(int(line[3]))
        times = read_times(where, line[1], line[2], False)
        yield LabelRow(where, video, "activity", label, person, times, tier="actions")


def _objects(file: LabelFile, video: Path, person: str) -> Iterator[LabelRow]:
    """Yield rows for the active objects. An annotated frame covers the time nearest to it."""
    listed = file.beside(f"{file.path.stem}{_FRAMES_ENDING}.txt")
    frames = sorted({int(line[0]) for _, line in listed.matches(_FRAME, "00000030")})
    if not frames:
        raise EgologError(f"{listed.path}: it lists no frames")
    between = [(one + other) / 2 for one, other in pairwise(frames)]
    edges = [max(0, frames[0] - _STRIDE / 2), *between, frames[-1] + _STRIDE / 2]
    seconds = [edge / _RATE for edge in edges]
    handled = defaultdict(list)
    for where, line in file.matches(_OBJECT, "000001 120 230 456 479 00000030 1 kettle"):
        if line[6] == "1":
            nearest = bisect_left(between, int(line[5]))
            times = seconds[nearest], seconds[nearest + 1]
            handled[line[7]].append(times)
            left, top, right, bottom = (
                round(min(max(int(pixels) / size, 0), 1), 4)
                for pixels, size in zip(line.group(1, 2, 3, 4), (_WIDTH, _HEIGHT) * 2, strict=True)
            )
            if left < right and top < bottom:
                box = left, top, right, bottom
                yield LabelRow(where, video, "box", line[7], times=times, box=box, tier="boxes")
    where = str(file.path)
    yield LabelRow(
        where, video, "reviewed", "object", person, (seconds[0], seconds[-1]), tier="objects"
    )
    for label, spans in handled.items():
        for times in merged(spans):
            yield LabelRow(where, video, "object", label, person, times, tier="objects")
