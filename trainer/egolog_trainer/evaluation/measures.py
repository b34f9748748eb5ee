"""Figures from arrays: N samples (moments or files) by C labels."""

import statistics
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from egolog.numeric import Flags, Floats


class Spread(Struct, frozen=True):
    """Of one figure, over the groups that have it."""

    groups: int
    mean: float
    sd: float | None  # of a sample; None for one group
    min: float
    max: float


def spread(values: Sequence[float]) -> Spread:
    deviation = statistics.stdev(values) if len(values) > 1 else None
    return Spread(len(values), statistics.fmean(values), deviation, min(values), max(values))


def average_precision(present: Flags, scores: Floats) -> float | None:
    """From two (N,) arrays. None if the label is always or never there: any order is as good."""
    if present.all() or not present.any():
        return None
    # As scikit-learn's, whose import would be a fifth of the time that retraining takes.
    ranks = np.unique(-scores, return_inverse=True)[1]
    hits, seen = np.bincount(ranks, present), np.bincount(ranks)
    return float(hits @ (hits.cumsum() / seen.cumsum()) / hits.sum())


def accuracy(present: Flags, said: Flags) -> float:
    """The share of samples at which exactly the right labels are said. Both are (N, C)."""
    return float((present == said).all(axis=1).mean())


def confusion(present: Flags, said: Flags) -> Floats:
    """(C + 1, C + 1) float64 counts, true by said, with "none" last. Both are (N, C).

    Several labels may hold at once. A missed one is then shared among those wrongly said, and
    those wrongly said while none is missed share one count in the last row.
    """
    missed, wrong = present & ~said, said & ~present
    any_missed, any_wrong = missed.any(axis=1), wrong.any(axis=1)
    rows = np.column_stack([missed, ~any_missed])[any_missed | any_wrong]
    columns = np.column_stack([wrong, ~any_wrong])[any_missed | any_wrong]
    right = np.column_stack([present & said, ~(present | said).any(axis=1)]).sum(axis=0)
    return np.asarray(rows.T @ (columns / columns.sum(axis=1, keepdims=True)) + np.diag(right))
