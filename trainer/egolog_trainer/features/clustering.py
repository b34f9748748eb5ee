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
    """Learn a two-level vocabulary tree from (N, dimensions) samples.

    `words` is the number of branches, and the number of words on each.
    """
    samples = floats(samples)
    branches, branch_of = cluster(samples, words[0], seed, starts)
    leaves = [
        cluster(np.vstack([centre, samples[branch_of == k]]), words[1], seed, starts)[0]
        for k, centre in enumerate(branches)
    ]
    return Vocabulary(as_stored(branches), as_stored(np.stack(leaves)))


def cluster(samples: Floats, count: int, seed: int, starts: int = 1) -> tuple[Floats, Indices]:
    """Return (count, dimensions) k-means centres, and the (N,) index of each sample's centre.

    Centres are repeated if there are fewer samples than `count`.
    """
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
    """Return the controller of thread pools, which limits k-means so that results repeat.

    It sees only libraries that are already loaded, so call it after importing scikit-learn.
    """
    return ThreadpoolController()
