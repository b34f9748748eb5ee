import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from egolog.numeric import floats
from egolog.schema.training import Training
from egolog_trainer.learning.design import DesignMatrix
from egolog_trainer.learning.kernels import FeatureMap
from egolog_trainer.learning.mixing import choose_mix, held_out_error


def problem(seed):
    """Return three parts' Gram matrices, their mix, and the other arguments of `held_out_error`."""
    random = np.random.default_rng(seed)
    parts, folds = random.normal(size=(3, 80, 10)) / 3, random.integers(0, 3 + seed, 80)
    targets = parts[0, :, :3] + parts[1, :, :3] / 2 + random.normal(0, 0.1, (80, 3)) > 0.1
    targets[folds > 0, 2] = False  # one fold alone holds the last label
    rest = targets, floats(random.uniform(0.1, 1, 80)), folds, 0.3 * 2**seed
    return floats(parts @ parts.swapaxes(1, 2)), random.dirichlet([5] * 3), rest


def error_by_refits(grams, mix, targets, sample_weight, folds, regularisation):
    gram, rows = np.tensordot(mix, grams, 1) + 1, []
    for fold in np.unique(folds):
        out = folds == fold
        for target in targets.T.astype(float):
            if prior := target[~out].mean():
                ridge = KernelRidge(alpha=regularisation, kernel="precomputed")
                scores = ridge.fit(gram[~out][:, ~out], target[~out]).predict(gram[out][:, ~out])
                rows.append(
                    [
                        scores - prior,
                        target[out] - prior,
                        sample_weight[out] / (sample_weight @ target),
                    ]
                )
    lift, aim, weight = np.hstack(rows)
    return np.linalg.lstsq((lift * weight**0.5)[:, None], aim * weight**0.5)[1].item()


@pytest.mark.parametrize("seed", range(3))
def test_the_error_and_its_gradient_are_those_of_plain_refits(seed):
    grams, mix, rest = problem(seed)
    error, gradient = held_out_error(grams, mix, *rest)
    assert error == pytest.approx(error_by_refits(grams, mix, *rest), rel=1e-4)
    differences = [
        error_by_refits(grams, mix + nudge, *rest) - error_by_refits(grams, mix - nudge, *rest)
        for nudge in 1e-5 * np.eye(3)
    ]
    np.testing.assert_allclose(gradient, np.divide(differences, 2e-5), rtol=2e-3, atol=1e-4)


def mix_of(seed, prior=(), **settings):
    """Learn the mix of three parts.

    `useful` shows the label, `noise` shows nothing, and `place` shows the fold.
    """
    random, steps = np.random.default_rng(seed), np.arange(240)
    runs, folds = steps // 5, steps // 60
    labels = random.integers(0, 3, 48)[runs]
    counts = random.gamma(2, size=(240, 3, 20))
    counts[steps, 0, labels] += 5
    counts[steps, 2, folds] += 5
    samples = (counts / counts.sum(axis=2, keepdims=True)).reshape(240, -1)
    columns = {"useful": [slice(0, 20)], "noise": [slice(20, 40)], "place": [slice(40, 60)]}
    design, targets = (
        DesignMatrix(floats(samples), columns, FeatureMap()),
        labels[:, None] == range(3),
    )
    return choose_mix(design, dict(prior), targets, runs, folds, Training(**settings))


@pytest.mark.parametrize("seed", range(3))
def test_a_useless_part_loses_weight(seed):
    mix = mix_of(seed)
    assert sum(mix.values()) == pytest.approx(1)
    assert 0 < mix["noise"] < 0.25
    assert 0 < mix["place"] < 0.25


def test_without_learning_the_prior_decides():
    mix = mix_of(0, {"noise": 2}, learn_mix=False)
    assert mix == pytest.approx({"useful": 0.25, "noise": 0.5, "place": 0.25})
