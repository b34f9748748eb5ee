"""Pruning of descriptors to a given share, by saliency (Vig, Dorr and Cox 2012) or at random."""

import numpy as np

from egolog.numeric import Flags, Floats, floats

SHAPE = 50.0  # k, which the paper calls large: within ±4% of λ the chance goes from 0.1 to 1

_MIN, _MAX, _BINS = 1e-6, 2.0, 8192
_LEVELS = np.geomspace(_MIN, _MAX, _BINS)


class Pruner:
    """Keeps a descriptor of saliency x with the chance 1 − exp(−(x/λ)^k).

    With no λ, and for an x of NaN, which stands for no value, the chance is `keep`. The paper
    drops those at a clip's ends instead, which would leave little of a short one.
    """

    def __init__(self, keep: float, scale: float | None = None, seed: int = 0) -> None:
        self._keep, self._scale, self._random = keep, scale, np.random.default_rng(seed)

    def survivors(self, saliency: Floats) -> Flags:
        """Return an (N,) mask of the descriptors to keep, given their (N,) saliency.

        The same stream of descriptors always gives the same masks.
        """
        chance: Floats | float = self._keep
        if self._scale is not None and self._keep < 1:
            chance = np.nan_to_num(_chance(saliency, self._scale), nan=self._keep)
        return self._random.random(len(saliency)) < chance


def count_levels(saliency: Floats) -> Floats:
    """Return a histogram of saliency values on fixed logarithmic bins, ignoring NaN."""
    known = np.clip(saliency[~np.isnan(saliency)], _MIN, _MAX)
    bins = np.rint(np.log(known / _MIN) * ((_BINS - 1) / np.log(_MAX / _MIN)))
    return floats(np.bincount(bins.astype(np.intp), minlength=_BINS))


def solve_scale(counts: Floats, keep: float) -> float | None:
    """Return the λ that keeps the share `keep` of a histogram's descriptors, or None if empty."""
    if not counts.any():
        return None
    low, high = _MIN / 2, _MAX * 2
    for _ in range(40):
        middle = float(np.sqrt(low * high))
        too_many = counts @ _chance(_LEVELS, middle) > keep * counts.sum(dtype=np.float64)
        low, high = (middle, high) if too_many else (low, middle)
    return float(np.float32(middle))


def _chance(saliency: Floats, scale: float) -> Floats:
    ratio = np.clip(np.maximum(saliency, _MIN) / scale, 0.5, 1.5)
    return np.asarray(-np.expm1(-(ratio**SHAPE)))
