"""The action segments of EPIC-KITCHENS-55 and -100. Verbs are activities, and nouns objects."""

import csv
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from egolog_trainer.labels.formats.label_file import LabelFile
from egolog_trainer.labels.formats.sheets import Layout, Sheet
from egolog_trainer.labels.formats.times import read_times
from egolog_trainer.labels.rows import LabelRow

LAYOUT = Layout(
    ("video_id", "participant_id", "start_timestamp", "stop_timestamp", "verb", "verb_class"),
    ("all_nouns", "all_noun_classes"),
)
_QUOTED = re.compile(r"""(?<=[\[ ])(?:'([^']*)'|"([^"]*)")""")


def rows(file: LabelFile, sheet: Sheet) -> Iterator[LabelRow]:
    verbs = [[(cells["verb_class"], cells["verb"])] for _, cells in sheet.rows]
    nouns = [_nouns(cells) for _, cells in sheet.rows]
    verb_names, noun_names = _class_names(file, "verb", verbs), _class_names(file, "noun", nouns)
    for (where, cells), own_nouns in zip(sheet.rows, nouns, strict=True):
        person, name = cells["participant_id"], f"{cells['video_id']}.MP4"
        video = file.find(name, f"{person}/videos/{name}", any_ending=True)
        times = read_times(where, cells["start_timestamp"], cells["stop_timestamp"], False)
        verb = verb_names[cells["verb_class"]]
        yield LabelRow(where, video, "activity", verb, person, times, tier="verbs")
        for number, _ in own_nouns:
            yield LabelRow(where, video, "object", noun_names[number], person, times, tier="nouns")


def _nouns(cells: dict[str, str]) -> list[tuple[str, str]]:
    """Return (class number, word) pairs, from lists like [2, 13] and ['plate', 'cup']."""
    words = map("".join, _QUOTED.findall(cells["all_nouns"]))
    return list(zip(re.findall(r"\d+", cells["all_noun_classes"]), words, strict=False))


def _class_names(file: LabelFile, part: str, uses: list[list[tuple[str, str]]]) -> dict[str, str]:
    """Return a name for each class number: the published key, or else its commonest synonym."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for number, word in (use for segment in uses for use in segment):
        counts[number][word] += 1
    names = {number: words.most_common(1)[0][0] for number, words in counts.items()}
    edition = "EPIC_100" if file.path.name.startswith("EPIC_100") else "EPIC"
    if (keys := file.beside(f"{edition}_{part}_classes.csv")).path.exists():
        names |= {row[0]: row[1] for row in csv.reader(keys.lines) if len(row) > 1}
    else:
        logging.getLogger("egolog").warning(
            f"{keys.path}: absent, so each {part} class is named by its commonest word in "
            f"{file.path.name}, which can differ from file to file"
        )
    return names
