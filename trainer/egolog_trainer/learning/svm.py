"""Least-squares SVMs (Suykens and Vandewalle 1999), one for each output against the rest.

One factorisation solves every output, and also gives, exactly, the SVMs that leave out any fold.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from egolog.numeric import Flags, Floats, Indices, floats


@dataclass(frozen=True)
class Machines:
    """M machines for each output: one without each fold, and then one fitted to all samples.

    A score is gram · duals + bias. It aims at 1 for the output and 0 for the rest.
    """

    duals: Floats  # (N, M, outputs)
    bias: Floats  # (M, outputs)
    norms: Floats  # (M, outputs): the lengths of the weight vectors
    priors: Floats  # (M, outputs): the share of each machine's samples that are positive


def fit_machines(gram: Floats, wanted: Flags, folds: Indices, regularisation: float) -> Machines:
    """From an (N, N) Gram matrix, (N, outputs) targets and (N,) fold numbers."""
    held_out = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    system = gram + 1  # the constant feature carries the bias
    system[np.diag_indices_from(system)] += regularisation
    inverse = linalg.inv(system, overwrite_a=True, check_finite=False, assume_a="pos")
    full = inverse @ floats(wanted)
    duals = np.repeat(full[:, None], len(held_out) + 1, axis=1)
    for fold, rows in enumerate(held_out):
        duals[:, fold] -= inverse[:, rows] @ np.linalg.solve(
            inverse[np.ix_(rows, rows)], full[rows]
        )
        duals[rows, fold] = 0
    flat = duals.reshape(len(duals), -1)
    norms = np.sqrt(np.maximum(np.sum(flat * (gram @ flat), axis=0), 0)).reshape(duals.shape[1:])
    kept = [*(folds != fold for fold in range(len(held_out))), np.ones(len(folds), bool)]
    priors = np.stack([wanted[rows].sum(axis=0) / max(rows.sum(), 1) for rows in kept])
    return Machines(duals, duals.sum(axis=0), norms, priors)
