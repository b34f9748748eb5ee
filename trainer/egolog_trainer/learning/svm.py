"""SVMs, one for each output against the rest."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import linalg

from egolog.numeric import Flags, Floats, Indices, floats
from egolog.schema.recipe import Training


@dataclass(frozen=True)
class Machines:
    """M machines for each output: one without each fold, and then one fitted to all samples.

    A score is gram · duals + bias. It aims at 1 for the output and 0 for the rest.
    """

    duals: Floats  # (N, M, outputs)
    bias: Floats  # (M, outputs)
    norms: Floats  # (M, outputs): the lengths of the weight vectors
    priors: Floats  # (M, outputs): the share of each machine's samples that are positive
    scores: Floats  # (N, M, outputs)


def fit_machines(
    gram: Floats, wanted: Flags, folds: Indices, training: Training, stakes: Floats | None = None
) -> Machines:
    """From an (N, N) Gram matrix, (N, outputs) targets, and (N,) fold numbers and weights."""
    stakes = floats(np.ones(len(gram)) if stakes is None else stakes / stakes.mean())
    kept = folds != np.arange(folds.max() + 2)[:, None]  # (M, N)
    solve = _solve_hinge if training.loss == "hinge" else _solve_squared
    duals, bias = solve(gram, wanted, kept, training.regularisation / stakes)
    products = (gram @ duals.reshape(len(duals), -1)).reshape(duals.shape)
    norms = np.sqrt(np.maximum(np.sum(duals * products, axis=0), 0))
    counted = kept * stakes
    priors = counted @ floats(wanted) / np.maximum(counted.sum(axis=1, keepdims=True), 1e-9)
    return Machines(duals, bias, norms, priors, products + bias)


def least_squares_inverse(gram: Floats, regularisation: Floats | float) -> Floats:
    """(N, N): what turns a least-squares SVM's targets into its duals."""
    system = gram + 1  # the constant feature carries the bias
    system[np.diag_indices_from(system)] += regularisation
    # In place and in LAPACK's own order: `linalg.inv` spends most of its time on copies.
    factor, _ = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    half, _ = linalg.get_lapack_funcs("potri", [factor])(factor, lower=True, overwrite_c=True)
    return np.asarray(cv2.completeSymm(half.T, lowerToUpper=False))


def _solve_squared(
    gram: Floats, wanted: Flags, kept: Flags, regularisation: Floats
) -> tuple[Floats, Floats]:
    """Least-squares SVMs (Suykens and Vandewalle 1999).

    One factorisation solves every output, and gives exactly the machines that leave a fold out.
    """
    inverse = least_squares_inverse(gram, regularisation)
    full = inverse @ floats(wanted)
    duals = np.repeat(full[:, None], len(kept), axis=1)
    for machine, out in enumerate(~kept):
        duals[:, machine] -= inverse[:, out] @ np.linalg.solve(inverse[out][:, out], full[out])
        duals[out, machine] = 0
    return duals, duals.sum(axis=0)


def _solve_hinge(
    gram: Floats, wanted: Flags, kept: Flags, regularisation: Floats
) -> tuple[Floats, Floats]:
    """The classic SVM, with its margins at −1 and 1 moved to 0 and 1."""
    from sklearn.svm import SVC  # slow to import, and few recipes use it

    duals = np.zeros((len(gram), len(kept), wanted.shape[1]), np.float32)
    bias = np.zeros(duals.shape[1:], np.float32)
    for machine, rows in enumerate(map(np.flatnonzero, kept)):
        own = gram[np.ix_(rows, rows)].astype(np.float64)
        for output, target in enumerate(wanted[rows].T):
            if target.all() or not target.any():
                bias[machine, output] = target.any()
                continue
            svm = SVC(kernel="precomputed").fit(own, target, 1 / regularisation[rows])
            duals[rows[svm.support_], machine, output] = svm.dual_coef_[0] / 2
            bias[machine, output] = (svm.intercept_[0] + 1) / 2
    return duals, bias
