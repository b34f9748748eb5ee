"""What to expect of each class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from egolog.recognition.head import probabilities
from egolog.schema.description import ClassFigures, HeadSettings
from egolog_trainer.evaluation.measures import average_precision
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.decoding import Tally
from egolog_trainer.learning.held_out import HeldOut


def class_figures(
    settings: HeadSettings, recordings: Sequence[Recording], held: HeldOut, tally: Tally
) -> Iterator[ClassFigures]:
    seconds, groups = defaultdict(list), defaultdict(set)
    for recording in recordings:
        for span in recording.spans:
            seconds[span.kind, span.label].append(recording.length_of(span))
            groups[span.kind, span.label].add(recording.group)
    chances = probabilities(held.scores, settings.exclusive)
    for column, label in enumerate(settings.labels):
        key, fair = (settings.kind, label), held.known & held.taught[:, column]
        expected: tuple[float | None, ...] = None, None, None
        if len(groups[key]) > 1 and np.any(wanted := held.wanted[fair, column]):
            hits, found = tally.hits[0.25][label], tally.found[label]
            expected = (
                average_precision(wanted, chances[fair, column]) or 1.0,
                hits / max(tally.true[label], 1),
                hits / found if found else None,
            )
        yield ClassFigures(*key, len(seconds[key]), sum(seconds[key]), len(groups[key]), *expected)
