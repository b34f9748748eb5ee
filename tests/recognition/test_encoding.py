"""Tests of the vocabulary and of the χ² map."""

import numpy as np
import pytest
from sklearn.kernel_approximation import AdditiveChi2Sampler

from egolog.numeric import floats
from egolog.recognition.chi2 import INTERVAL, Chi2Product, chi2_map
from recognition import rig


@pytest.mark.parametrize(
    "shape", [(2, 2, 1), (5, 9, 7), (17, 3, 12), (32, 32, 64), (1, 100, 5), (70, 33, 2)]
)
@pytest.mark.parametrize("count", [0, 300])
def test_the_tree_counts_the_nearest_word_of_the_nearest_branch(shape, count):
    random = np.random.default_rng(0)
    branches = floats(random.normal(size=shape[::2]))
    words = floats(branches[:, None] + random.normal(0, 0.5, shape))
    descriptors = floats(random.normal(size=(count, shape[2])))
    weights = floats(random.random((2, count)))
    nearest, counts = [], np.zeros((2, shape[0] * shape[1]))
    for descriptor, weight in zip(descriptors.astype(float), weights.T, strict=True):
        branch = np.linalg.norm(branches - descriptor, axis=1).argmin()
        word = np.linalg.norm(words[branch] - descriptor, axis=1).argmin()
        nearest.append(branch * shape[1] + word)
        counts[:, nearest[-1]] += weight
    vocabulary = rig.vocabulary(branches, words)
    assert vocabulary.assign(descriptors).tolist() == nearest
    np.testing.assert_allclose(vocabulary.encode(descriptors, weights), counts, rtol=1e-5)


@pytest.fixture
def histograms():
    """Return flat and peaked histograms with some empty bins. The last is wholly empty."""
    random = np.random.default_rng(0)
    counts = random.gamma(np.geomspace(0.1, 10, 20)[:, None], size=(20, 256))
    counts *= random.random(counts.shape) < 0.6
    return floats(np.vstack([counts / counts.sum(axis=1, keepdims=True), np.zeros(256)]))


def test_the_map_is_scikit_learns(histograms):
    sampler = AdditiveChi2Sampler(sample_steps=2, sample_interval=INTERVAL)
    expected = sampler.fit_transform(histograms.astype(float)).reshape(-1, 3, 256).swapaxes(1, 2)
    errors = np.linalg.norm(chi2_map(histograms).reshape(-1, 256, 3) - expected, axis=2)
    tabled = histograms > 2.0**-23
    assert (errors <= 1e-3 * np.linalg.norm(expected, axis=2))[tabled].all()
    assert errors[~tabled].max() < 3e-4  # the table starts here, and smaller bins count as empty
    assert not errors[histograms == 0].any()


def test_the_map_approximates_the_exact_kernel(histograms):
    rows = histograms.tolist()
    exact = [
        [sum(2 * a * b / (a + b) for a, b in zip(x, y, strict=True) if a + b) for y in rows]
        for x in rows
    ]
    mapped = chi2_map(histograms)
    np.testing.assert_allclose(mapped @ mapped.T, exact, atol=0.025)


@pytest.mark.parametrize("outputs", [1, 37])
def test_responses_are_the_dense_product(histograms, outputs):
    histograms = np.tile(histograms, 5) / 5  # more bins than are mapped at a time
    weights = floats(np.random.default_rng(1).normal(size=(outputs, 5 * 256 * 3)))
    responses = list(map(Chi2Product(weights), histograms))
    np.testing.assert_allclose(responses, chi2_map(histograms) @ weights.T.astype(float), atol=2e-4)


def test_a_descriptor_that_is_no_number_still_gets_a_word():
    vocabulary = rig.vocabulary(np.eye(3), np.ones((3, 5, 3)))
    assert 0 <= vocabulary.assign(floats([[np.nan, 1, np.inf]]))[0] < 15
