"""Hollywood2's ClipSets: a list for each class and split, with 1 or -1 for every clip."""

import re
from collections.abc import Iterator

from egolog_trainer.labels.formats.label_file import LabelFile
from egolog_trainer.labels.rows import LabelRow

_LINE = re.compile(r"(\w+)\s+(-?1)")
_LIST = re.compile(r"(.+)_(?:train|test|autotrain)")
_OF_ALL_CLIPS = ("actions", "scenes")  # these lists name no class


def recognises(file: LabelFile) -> bool:
    named = _LIST.fullmatch(file.path.stem)
    return named is not None and (named[1] in _OF_ALL_CLIPS or file.starts_like(_LINE))


def rows(file: LabelFile) -> Iterator[LabelRow]:
    label = file.path.stem.rpartition("_")[0]
    if label in _OF_ALL_CLIPS:
        return
    for where, line in file.matches(_LINE, "actioncliptrain00001 -1"):
        video = file.find(f"../AVIClips/{line[1]}.avi", f"{line[1]}.avi", any_ending=True)
        shown = line[2] == "1"
        yield LabelRow(where, video, "activity", label if shown else "none", overridable=not shown)
