"""Learning a vocabulary by k-means."""

import warnings
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from egolog.numeric import Floats, Indices, floats
from egolog.recognition.model_file import as_stored
from egolog.recognition.vocabulary import Vocabulary

_ITERATIONS = 15  # more move the words, but not the accuracy


def fit_vocabulary(
    samples: Floats, words: tuple[int, int], seed: int, starts: int = 1
) -> Vocabulary:
    """A tree of `words` = (branches, words a branch) from (N, dimensions) samples."""
    samples = floats(samples)
    branches, branch_of = cluster(samples, words[0], seed, starts)
    leaves = [
        cluster(np.vstack([centre, samples[branch_of == k]]), words[1], seed, starts)[0]
        for k, centre in enumerate(branches)
    ]
    return Vocabulary(as_stored(branches), as_stored(np.stack(leaves)))


def cluster(samples: Floats, count: int, seed: int, starts: int = 1) -> tuple[Floats, Indices]:
    """(count, dimensions) centres, repeated if samples are too few, and each sample's centre."""
    from sklearn.cluster import KMeans  # slow to import, and retraining does without
    from sklearn.exceptions import ConvergenceWarning

    kmeans = KMeans(
        min(count, len(samples)),
        init="random",
        n_init=starts,
        max_iter=_ITERATIONS,
        random_state=seed,
    )
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        _pools().limit(limits=1),
    ):
        kmeans.fit(samples)  # it warns of identical samples, which a blank wall gives
    return np.resize(kmeans.cluster_centers_, (count, samples.shape[1])), kmeans.labels_


@cache
def _pools() -> ThreadpoolController:
    """Found once scikit-learn has loaded its own. With one thread, results repeat exactly."""
    return ThreadpoolController()
