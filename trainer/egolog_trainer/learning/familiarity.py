"""Learning what familiar footage looks like."""

from collections.abc import Sequence

import numpy as np

from egolog.numeric import Floats, Indices, floats
from egolog.recognition.familiarity import Familiarity
from egolog.recognition.head import HeadSettings
from egolog.recognition.model_file import as_stored
from egolog.schema.recipe import Training
from egolog_trainer.features.clustering import cluster
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.folds import assign_folds

_SAMPLES, _PROTOTYPES = 2000, 96
_STRANGEST = 2  # per cent of held-out steps set the bar
_MARGIN = 0.95
# Takes from one sitting are more alike than tomorrow will be, so the bar never goes higher.
_HIGHEST_BAR = 0.6


def fit_familiarity(
    recordings: Sequence[Recording], table: StepTable, reach: float, training: Training
) -> dict[str, Familiarity]:
    """For each part that the recipe names, averaged over `reach` seconds either side.

    Unlabelled footage is familiar too.
    """
    count = len(table.times)
    folds = assign_folds(recordings, table, np.zeros((count, 0), bool), np.ones(count, bool))
    rows = np.arange(count)[:: -(-count // _SAMPLES)]
    found = {}
    for part in (part for part in table.parts if part.name in training.familiarity):
        around = HeadSettings(part.settings.used_for[0], (), False, ((-reach, reach),))
        inputs = InputStream(table, around, None)
        [bins] = inputs.start().columns[part.name]
        found[part.name] = _fit(floats(inputs.gather(rows)[:, bins]), folds[rows], training.seed)
    return found


def _fit(histograms: Floats, folds: Indices, seed: int) -> Familiarity:
    """From (N, bins) and (N,) folds. Each fold gives some of the prototypes.

    The bar lies a little below how near a fold's steps come to the other folds' prototypes.
    """
    roots = np.sqrt(histograms)
    numbers = np.unique(folds)
    each = _PROTOTYPES // len(numbers)
    prototypes = np.vstack([cluster(roots[folds == fold], each, seed)[0] for fold in numbers])
    prototypes /= np.maximum(np.linalg.norm(prototypes, axis=1, keepdims=True), 1e-6)
    similarity = (roots @ prototypes.T) * (folds[:, None] != np.repeat(numbers, each))
    bar = _MARGIN * float(np.percentile(similarity.max(axis=1), _STRANGEST))
    return Familiarity(as_stored(floats(prototypes)), min(max(bar, 0.01), _HIGHEST_BAR))
