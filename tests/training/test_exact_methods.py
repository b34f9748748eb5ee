"""The flat vocabulary, the exact χ² kernels and the hinge loss."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel, chi2_kernel
from sklearn.svm import SVC

from egolog.errors import EgologError
from egolog.numeric import floats
from egolog.schema.training import Training
from egolog_trainer.features.clustering import fit_vocabulary
from egolog_trainer.learning.kernels import additive_chi2, feature_map
from egolog_trainer.learning.svm import fit_svms
from recognition import rig

COLUMNS = [slice(0, 40), slice(40, 64)]


def histograms(count, seed):
    """Return histograms that have empty bins, and only values that a step table can store."""
    random = np.random.default_rng(seed)
    counts = random.gamma(0.5, size=(count, 64)) * (random.random((count, 64)) < 0.6)
    for bins in COLUMNS:
        counts[:, bins] /= counts[:, bins].sum(axis=1, keepdims=True)
    return floats(counts.astype(np.float16))


def additive(x, y):
    """Return the kernel Σ 2xy / (x + y), derived from scikit-learn's.

    That is −Σ (x − y)² / (x + y), which equals 2 Σ 2xy / (x + y) − Σ x − Σ y.
    """
    return (additive_chi2_kernel(x, y) + x.sum(axis=1)[:, None] + y.sum(axis=1)) / 2


@pytest.mark.parametrize("count", [0, 1, 256, 700])
def test_a_flat_vocabulary_finds_the_nearest_of_4000_words(count):
    random = np.random.default_rng(0)
    words, descriptors = (floats(random.normal(size=(n, 64))) for n in (4000, count))
    found = rig.vocabulary(words[:1], words[None]).assign(descriptors)
    np.testing.assert_array_equal(found, cdist(descriptors, words).argmin(axis=1))


def test_a_learnt_flat_vocabulary_is_exact_too():
    samples = floats(np.random.default_rng(0).normal(size=(500, 8)))
    vocabulary = fit_vocabulary(samples, (1, 30), seed=0)
    nearest = cdist(samples, vocabulary.words[0]).argmin(axis=1)
    np.testing.assert_array_equal(vocabulary.assign(samples), nearest)
    assert len(set(nearest)) == 30


def test_the_additive_kernel_is_scikit_learns():
    x, y = histograms(9, 0), histograms(21, 1)
    x[0] = y[3] = 0
    np.testing.assert_allclose(additive_chi2(x, floats(y.T)), additive(x, y), atol=1e-5)


@pytest.mark.parametrize("name", ["additive", "exponential"])
def test_exact_features_have_the_exact_kernel_as_their_dot_product(name):
    taught = histograms(50, 0)
    taught[1], taught[2] = taught[0], 0  # a frozen picture and an empty step: a singular Gram
    tested = np.vstack([histograms(10, 1), taught])
    features, expected = feature_map(name, taught, COLUMNS), 0
    for bins in COLUMNS:
        x, y = tested[:, bins], taught[:, bins]
        gamma = -1 / additive_chi2_kernel(y).mean()
        expected += additive(x, y) if name == "additive" else chi2_kernel(x, y, gamma=gamma)
    mapped = features.of_all(taught)
    np.testing.assert_allclose(features.of_all(tested) @ mapped.T, expected, atol=1e-4)
    np.testing.assert_allclose(features.respond(mapped, tested[0]), expected[0], atol=1e-4)


def test_too_many_steps_for_an_exact_kernel_are_refused():
    with pytest.raises(EgologError, match=r"lower training\.samples"):
        feature_map("additive", histograms(12_000, 0), COLUMNS)


@pytest.mark.parametrize("regularisation", [0.2, 5])
def test_each_hinge_machine_is_an_svc_fitted_without_its_fold(regularisation):
    random = np.random.default_rng(0)
    x, folds = random.normal(size=(90, 5)), np.arange(90) % 3
    noisy = x[:, :2] + random.normal(0, 0.5, (90, 2)) > [0, 0.8]
    targets = np.column_stack([noisy, (folds == 0) & (x[:, 2] > 0)])  # the last, in one fold only
    gram, training = floats(x @ x.T), Training(loss="hinge", regularisation=regularisation)
    svms = fit_svms(gram, targets, folds, training)
    for svm_index, output in np.ndindex(4, 3):
        scores = gram @ svms.duals[:, svm_index, output] + svms.bias[svm_index, output]
        kept, expected = folds != svm_index, 0
        if targets[kept, output].any():
            svm = SVC(C=1 / regularisation, kernel="linear", tol=1e-7)
            svm.fit(x[kept], targets[kept, output])
            expected = (svm.decision_function(x) + 1) / 2
        np.testing.assert_allclose(scores, expected, atol=0.02)  # libsvm stops early by default
        assert not svms.duals[~kept, svm_index].any()
