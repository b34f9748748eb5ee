"""Learn the weight of each part, which sets channel weights and the strength of saliency.

A channel has a part for each of its pools, from sharply focused to the whole frame, so weighting
the parts also decides how far saliency is trusted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from egolog.numeric import Flags, Floats, Indices, floats
from egolog.schema.training import Training
from egolog_trainer.learning.design import DesignMatrix
from egolog_trainer.learning.sampling_plan import equal_weight_per_run
from egolog_trainer.learning.svm import LeastSquaresSvm

_SAMPLES = 1000  # every part's Gram matrix is held at once for these
_ROUNDS = 4
_FIRST_STEP = 0.6  # the largest change of a weight's logarithm; later steps are shorter


def choose_mix(
    design: DesignMatrix,
    prior: Mapping[str, float],
    targets: Flags,
    runs: Indices,
    folds: Indices,
    training: Training,
) -> dict[str, float]:
    """Return a weight for each part, such that they sum to 1.

    `targets` is (N, outputs), and `runs` and `folds` are (N,). `prior` gives the starting weights
    that are not 1.
    """
    mix = _softmax(np.log([prior.get(part, 1.0) for part in design.columns]))
    stride = -(-len(targets) // _SAMPLES)
    targets, runs, folds = targets[::stride], runs[::stride], folds[::stride]
    if training.learn_mix and len(mix) > 1 and folds.min() < folds.max():
        fewer = replace(design, samples=design.samples[::stride])
        grams = [fewer.gram(part) for part in design.columns]
        sample_weight = equal_weight_per_run(runs)
        mix = _descend(grams, mix, targets, sample_weight, folds, training.regularisation / stride)
    return dict(zip(design.columns, mix.tolist(), strict=True))


def _descend(
    grams: Sequence[Floats],
    start: Floats,
    targets: Flags,
    sample_weight: Floats,
    folds: Indices,
    regularisation: float,
) -> Floats:
    """Return (parts,) weights that sum to 1, given each part's (N, N) Gram matrix.

    A few steps of gradient descent from `start` lower the least-squares SVM's error on
    held-out folds. Stopping early keeps every part in play where the evidence is thin.
    """
    log_mix = np.log(start)
    for iteration in range(_ROUNDS):
        mix = _softmax(log_mix)
        gradient = held_out_error(grams, mix, targets, sample_weight, folds, regularisation)[1]
        gradient -= gradient @ mix
        log_mix -= _FIRST_STEP / (1 + iteration / 2) * gradient / max(np.abs(gradient).max(), 1e-12)
    return _softmax(log_mix)


def held_out_error(
    grams: Sequence[Floats],
    mix: Floats,
    targets: Flags,
    sample_weight: Floats,
    folds: Indices,
    regularisation: float,
) -> tuple[float, Floats]:
    """Return the squared error of held-out scores, and its (parts,) gradient by `mix`.

    Samples count by their (N,) `sample_weight`. Each output's error is divided by the total weight
    of its positives, so that rare labels count too.
    """
    mixed = floats(sum(weight * gram for weight, gram in zip(floats(mix), grams, strict=True)))
    svm, duals = LeastSquaresSvm(mixed, targets, regularisation, _solve_in_float32), []
    outs = [folds == fold for fold in np.unique(folds)]
    residuals, importance, priors = np.empty((3, *targets.shape), np.float32)
    for out in outs:
        fold_duals, residuals[out] = svm.without(out)
        duals.append(fold_duals)
        priors[out] = targets[~out].mean(axis=0)
        importance[out] = (
            targets[~out].any(axis=0) * sample_weight[out, None] / (sample_weight @ targets + 1e-9)
        )
    centred_targets = targets - priors
    centred_scores = centred_targets - residuals
    # Rescale as calibration will, or a useless part would gain weight by shrinking the scores.
    scale = max(
        np.sum(importance * centred_scores * centred_targets)
        / (np.sum(importance * centred_scores**2) + 1e-12),
        0.05,
    )
    errors = centred_targets - scale * centred_scores
    adjoints = [svm.solve_block(out, (scale * importance * errors)[out])[1] for out in outs]
    error = float(np.sum(importance * errors**2))
    sensitivity = np.hstack(adjoints) @ np.hstack(duals).T
    return error, np.array([-2 * np.vdot(gram, sensitivity) for gram in grams], np.float64)


def _solve_in_float32(matrix: Floats, values: Floats) -> Floats:
    """Solve a linear system in single precision, which is enough for a gradient."""
    return np.asarray(linalg.lu_solve(linalg.lu_factor(matrix), values))


def _softmax(log_mix: Floats) -> Floats:
    return np.asarray(np.exp(log_mix) / np.exp(log_mix).sum())
