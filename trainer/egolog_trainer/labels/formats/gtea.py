"""GTEA's label files: `<take><cup> (18-47) [1]` for an action, `<cup> (34-68)` for an object.

A copy that circulates has `take cup 18 47` and `x cup 34 68` instead.
"""

import re
from collections.abc import Iterator

from egolog_trainer.labels.formats.label_file import LabelFile
from egolog_trainer.labels.rows import LabelRow

_RATE = 15
_LINE = re.compile(
    r"(?:<([^<>]+)>\s*)?<([^<>]+)>\s*\((\d{1,9})\s*-\s*(\d{1,9})\)(?:\s*\[\d+\])?"
    r"|([a-z]+) +([\w,]+) +(\d{1,9}) +(\d{1,9})"
)
_VIDEO = re.compile(r"(S\d)_\w+_C\d")


def recognises(file: LabelFile) -> bool:
    """Return whether the file is GTEA's.

    Its name is checked too, since GTEA Gaze+ has the same lines at another frame rate.
    """
    return bool(_VIDEO.fullmatch(file.path.stem)) and file.starts_like(_LINE)


def rows(file: LabelFile) -> Iterator[LabelRow]:
    name, subject = f"{file.path.stem}.mp4", file.path.stem.partition("_")[0]
    video = file.find(name, f"../Videos/{name}", any_ending=True)
    for where, line in file.matches(_LINE, "<take><cup> (18-47)"):
        verb, nouns, first, last = line.groups()[:4] if line[2] else line.groups()[4:]
        times = max(int(first) - 1, 0) / _RATE, int(last) / _RATE  # from 1, both ends included
        if verb not in (None, "x"):
            yield LabelRow(where, video, "activity", verb, subject, times, tier="verbs")
        else:
            for noun in nouns.split(","):
                yield LabelRow(where, video, "object", noun, subject, times, tier="objects")
