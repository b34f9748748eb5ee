"""Learning how much each part counts, which sets channel weights and the strength of saliency.

A channel has a part for each of its pools, from sharply focused to the whole frame, so weighting
the parts also decides how far saliency is trusted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from egolog.numeric import Flags, Floats, Indices, floats
from egolog.schema.recipe import Training
from egolog_trainer.learning.design import Design
from egolog_trainer.learning.lessons import equal_by_run
from egolog_trainer.learning.svm import LeastSquaresSvm

_SAMPLES = 1000  # every part's Gram matrix is held at once for these
_ROUNDS = 4
_FIRST_STEP = 0.6  # the largest change of a weight's logarithm; later steps are shorter


def choose_mix(
    design: Design,
    prior: Mapping[str, float],
    wanted: Flags,
    runs: Indices,
    folds: Indices,
    training: Training,
) -> dict[str, float]:
    """Each part's weight, from the N samples' (N, outputs) targets and (N,) runs and folds."""
    mix = _shares(np.log([prior.get(part, 1.0) for part in design.columns]))
    stride = -(-len(wanted) // _SAMPLES)
    wanted, runs, folds = wanted[::stride], runs[::stride], folds[::stride]
    if training.learn_mix and len(mix) > 1 and folds.min() < folds.max():
        fewer = replace(design, samples=design.samples[::stride])
        grams = [fewer.gram(part) for part in design.columns]
        stakes = equal_by_run(runs)
        mix = _descend(grams, mix, wanted, stakes, folds, training.regularisation / stride)
    return dict(zip(design.columns, mix.tolist(), strict=True))


def _descend(
    grams: Sequence[Floats],
    start: Floats,
    wanted: Flags,
    stakes: Floats,
    folds: Indices,
    regularisation: float,
) -> Floats:
    """(parts,) weights that sum to 1, from each part's (N, N) Gram matrix.

    A few steps of gradient descent from `start` lower the least-squares SVM's error on
    held-out folds. Stopping early keeps every part in play where the evidence is thin.
    """
    log_mix = np.log(start)
    for turn in range(_ROUNDS):
        mix = _shares(log_mix)
        slope = held_out_error(grams, mix, wanted, stakes, folds, regularisation)[1]
        slope -= slope @ mix
        log_mix -= _FIRST_STEP / (1 + turn / 2) * slope / max(np.abs(slope).max(), 1e-12)
    return _shares(log_mix)


def held_out_error(
    grams: Sequence[Floats],
    mix: Floats,
    wanted: Flags,
    stakes: Floats,
    folds: Indices,
    regularisation: float,
) -> tuple[float, Floats]:
    """The squared error of held-out scores, and its (parts,) gradient by `mix`.

    Samples count by their (N,) `stakes`, and each output's error is relative to the stakes of its
    positives, so that rare labels count too.
    """
    mixed = floats(sum(weight * gram for weight, gram in zip(floats(mix), grams, strict=True)))
    svm, duals = LeastSquaresSvm(mixed, wanted, regularisation), []
    outs = [folds == fold for fold in np.unique(folds)]
    residuals, importance, priors = np.empty((3, *wanted.shape), np.float32)
    for out in outs:
        fold_duals, residuals[out] = svm.without(out)
        duals.append(fold_duals)
        priors[out] = wanted[~out].mean(axis=0)
        importance[out] = wanted[~out].any(axis=0) * stakes[out, None] / (stakes @ wanted + 1e-9)
    aim = wanted - priors
    lift = aim - residuals
    # Calibration will set the scale. Or a useless part would earn weight by shrinking the scores.
    scale = max(np.sum(importance * lift * aim) / (np.sum(importance * lift**2) + 1e-12), 0.05)
    misses = aim - scale * lift
    adjoints = [svm.solve_block(out, (scale * importance * misses)[out])[1] for out in outs]
    error = float(np.sum(importance * misses**2))
    pull = np.hstack(adjoints) @ np.hstack(duals).T
    return error, np.array([-2 * np.vdot(gram, pull) for gram in grams], np.float64)


def _shares(log_mix: Floats) -> Floats:
    return np.asarray(np.exp(log_mix) / np.exp(log_mix).sum())
