"""Learn what the training footage looks like, so that unfamiliar footage can be flagged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from egolog.numeric import Floats, Indices, floats
from egolog.recognition.model import Familiarity
from egolog.recognition.model_file import as_stored
from egolog.schema.description import HeadSettings
from egolog.schema.recipe import Training
from egolog_trainer.cache import Cache, array_digest, memoize
from egolog_trainer.features.clustering import cluster
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.folds import assign_folds

_SAMPLES, _PROTOTYPES = 2000, 96
_THRESHOLD_PERCENTILE = 2  # of the held-out steps' similarities
_MARGIN = 0.95
# Takes from one sitting are more alike than tomorrow will be, so the threshold is capped.
_MAX_THRESHOLD = 0.6


def fit_familiarity(
    recordings: Sequence[Recording],
    table: StepTable,
    reach: float,
    training: Training,
    cache: Cache | None,
) -> dict[str, Familiarity]:
    """Return prototypes and a threshold for each part that `training.familiarity` names.

    Histograms are averaged over `reach` seconds either side of a step. Unlabelled steps count as
    familiar too.
    """
    count = len(table.times)
    folds = assign_folds(recordings, table, np.zeros((count, 0), bool), np.ones(count, bool))
    rows = np.arange(count)[:: -(-count // _SAMPLES)]
    found = {}
    for part in (part for part in table.parts if part.name in training.familiarity):
        around = HeadSettings("object", (), False, ((-reach, reach),))
        alone = replace(part, settings=structs.replace(part.settings, used_for=("object",)))
        histograms = InputStream(table, around, None, [alone]).gather(rows)
        found[part.name] = _fit(floats(histograms), folds[rows], training.seed, cache)
    return found


def _fit(histograms: Floats, folds: Indices, seed: int, cache: Cache | None) -> Familiarity:
    """Cluster (N, bins) histograms into prototypes, separately for each of their (N,) folds.

    The threshold lies a little below the similarity that nearly all steps have to the prototypes of
    the other folds.
    """
    roots = np.sqrt(histograms)
    numbers = np.unique(folds)
    each = _PROTOTYPES // len(numbers)
    prototypes = memoize(
        cache,
        "prototypes",
        (array_digest(roots), array_digest(folds), each, seed),
        lambda: np.vstack([cluster(roots[folds == fold], each, seed)[0] for fold in numbers]),
    )
    prototypes = prototypes / np.maximum(np.linalg.norm(prototypes, axis=1, keepdims=True), 1e-6)
    similarity = (roots @ prototypes.T) * (folds[:, None] != np.repeat(numbers, each))
    threshold = _MARGIN * float(np.percentile(similarity.max(axis=1), _THRESHOLD_PERCENTILE))
    return Familiarity(as_stored(floats(prototypes)), min(max(threshold, 0.01), _MAX_THRESHOLD))
