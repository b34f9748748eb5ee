"""Learn what the training footage looks like, so that unfamiliar footage can be flagged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from egolog.numeric import Floats, Indices, floats
from egolog.recognition.familiarity import Familiarity
from egolog.recognition.histograms import FeatureSlice
from egolog.recognition.model_file import as_stored
from egolog.schema.description import HeadSettings
from egolog.schema.training import Training
from egolog_trainer.cache import Cache, array_digest, memoize
from egolog_trainer.features.clustering import cluster
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.folds import assign_folds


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
    rows = np.arange(count)[:: -(-count // training.prototypes.samples)]
    return {
        part.name: _fit(floats(inputs.gather(rows)), folds[rows], training, cache)
        for part, inputs in averaged_parts(table, reach, training)
    }


def averaged_parts(
    table: StepTable, reach: float, training: Training
) -> Iterator[tuple[FeatureSlice, InputStream]]:
    """Yield each part that tells a new scene, with its means over `reach` seconds either side."""
    around = HeadSettings("object", (), False, ((-reach, reach),))
    for part in (part for part in table.parts if part.name in training.familiarity):
        alone = replace(part, settings=structs.replace(part.settings, used_for=("object",)))
        yield part, InputStream(table, around, None, [alone])


def _fit(
    histograms: Floats, folds: Indices, training: Training, cache: Cache | None
) -> Familiarity:
    """Cluster (N, bins) histograms into prototypes, separately for each of their (N,) folds.

    The threshold lies a little below the similarity that nearly all steps have to the prototypes of
    the other folds.
    """
    roots = np.sqrt(histograms)
    numbers = np.unique(folds)
    settings, seed = training.prototypes, training.seed
    each = settings.count // len(numbers)
    prototypes = memoize(
        cache,
        "prototypes",
        (array_digest(roots), array_digest(folds), each, seed),
        lambda: np.vstack([cluster(roots[folds == fold], each, seed)[0] for fold in numbers]),
    )
    prototypes = prototypes / np.maximum(np.linalg.norm(prototypes, axis=1, keepdims=True), 1e-6)
    similarity = (roots @ prototypes.T) * (folds[:, None] != np.repeat(numbers, each))
    threshold = settings.margin * float(np.quantile(similarity.max(axis=1), settings.novel_share))
    return Familiarity(
        as_stored(floats(prototypes)), min(max(threshold, 0.01), settings.max_threshold)
    )
