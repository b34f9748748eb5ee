"""Fit one-against-the-rest SVMs from a Gram matrix, with and without each fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy import linalg

from egolog.numeric import Flags, Floats, Indices, floats
from egolog.schema.training import Training


@dataclass(frozen=True)
class FoldSvms:
    """M SVMs for each output: one without each fold, and then one fitted to all samples.

    A score is gram · duals + bias. It aims at 1 for the output and 0 for the rest.
    """

    duals: Floats  # (N, M, outputs)
    bias: Floats  # (M, outputs)
    norms: Floats  # (M, outputs): the lengths of the weight vectors
    priors: Floats  # (M, outputs): the share of each SVM's samples that are positive
    scores: Floats  # (N, M, outputs)


def fit_svms(
    gram: Floats,
    targets: Flags,
    folds: Indices,
    training: Training,
    sample_weight: Floats | None = None,
    fold_count: int | None = None,
) -> FoldSvms:
    """Fit the SVMs to an (N, N) Gram matrix and (N, outputs) targets.

    `folds` and `sample_weight` are (N,). Give `fold_count` if the last folds may have no sample;
    such a fold gets the SVM of all samples.
    """
    sample_weight = floats(
        np.ones(len(gram)) if sample_weight is None else sample_weight / sample_weight.mean()
    )
    fold_count = fold_count or int(folds.max()) + 1
    kept = folds != np.arange(fold_count + 1)[:, None]  # (M, N)
    solve = _solve_hinge if training.loss == "hinge" else _solve_squared
    duals, bias = solve(gram, targets, kept, training.regularisation / sample_weight)
    products = (gram @ duals.reshape(len(duals), -1)).reshape(duals.shape)
    norms = np.sqrt(np.maximum(np.sum(duals * products, axis=0), 0))
    counted = kept * sample_weight
    priors = counted @ floats(targets) / np.maximum(counted.sum(axis=1, keepdims=True), 1e-9)
    return FoldSvms(duals, bias, norms, priors, products + bias)


class LeastSquaresSvm:
    """A least-squares SVM (Suykens and Vandewalle 1999), fitted to all N samples.

    One factorisation solves every output, and also gives exactly the SVMs that leave any
    samples out. `gram` is (N, N), `targets` is (N, outputs), and `regularisation` is a number
    or (N,). `solve` solves the small systems of left-out samples, by default in double precision.
    """

    def __init__(
        self,
        gram: Floats,
        targets: Flags,
        regularisation: Floats | float,
        solve: Callable[[Floats, Floats], Any] = np.linalg.solve,
    ) -> None:
        self._solve = solve
        system = gram + 1  # the constant feature carries the bias
        system[np.diag_indices_from(system)] += regularisation
        # In place and in LAPACK's own order: `linalg.inv` spends most of its time on copies.
        factor, _ = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        half, _ = linalg.get_lapack_funcs("potri", [factor])(factor, lower=True, overwrite_c=True)
        self._inverse = np.asarray(cv2.completeSymm(half.T, lowerToUpper=False))
        self._duals = self._inverse @ floats(targets)

    def without(self, left_out: Flags) -> tuple[Floats, Floats]:
        """Return the SVM that is fitted without the K samples that (N,) `left_out` marks.

        The results are its (N, outputs) duals, and its (K, outputs) residuals on those samples:
        their targets less its scores.
        """
        residuals, change = self.solve_block(left_out, self._duals[left_out])
        return self._duals - change, residuals

    def solve_block(self, block: Flags, values: Floats) -> tuple[Floats, Floats]:
        """Solve inverse[block, block] @ x = `values`, for the inverse of the SVM's system.

        Return x, which is (K, outputs) like `values`, and the (N, outputs) inverse[:, block] @ x.
        """
        solution = floats(self._solve(self._inverse[block][:, block], values))
        return solution, self._inverse[:, block] @ solution


def _solve_squared(
    gram: Floats, targets: Flags, kept: Flags, regularisation: Floats
) -> tuple[Floats, Floats]:
    """Return the duals and biases of least-squares SVMs, one for each row of (M, N) `kept`."""
    svm = LeastSquaresSvm(gram, targets, regularisation)
    duals = np.stack([svm.without(left_out)[0] for left_out in ~kept], axis=1)
    duals[~kept.T] = 0  # they are 0 already, but for rounding
    return duals, duals.sum(axis=0)


def _solve_hinge(
    gram: Floats, targets: Flags, kept: Flags, regularisation: Floats
) -> tuple[Floats, Floats]:
    """Return the duals and biases of hinge-loss SVMs, with margins at 0 and 1, not −1 and 1."""
    from sklearn.svm import SVC  # slow to import, and few recipes use it

    duals = np.zeros((len(gram), len(kept), targets.shape[1]), np.float32)
    bias = np.zeros(duals.shape[1:], np.float32)
    for svm_index, rows in enumerate(map(np.flatnonzero, kept)):
        own = gram[np.ix_(rows, rows)].astype(np.float64)
        for output, target in enumerate(targets[rows].T):
            if target.all() or not target.any():
                bias[svm_index, output] = target.any()
                continue
            svm = SVC(kernel="precomputed").fit(own, target, 1 / regularisation[rows])
            duals[rows[svm.support_], svm_index, output] = svm.dual_coef_[0] / 2
            bias[svm_index, output] = (svm.intercept_[0] + 1) / 2
    return duals, bias
