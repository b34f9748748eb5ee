"""The explicit χ² map (Vedaldi and Zisserman 2012), which makes a χ² SVM linear.

Three values a bin give dot products close to the additive kernel Σ 2xy / (x + y). They are read
from a table by the leading bits of the bin's float, which is within 0.1% of it.
"""

from functools import cache

import numpy as np

from egolog.numeric import Floats, floats, kernel

INTERVAL = 0.65  # of the sampled spectrum; k(x, x) comes to 0.98 of its true value
VALUES_A_BIN = 3

_DROPPED_BITS = 14
_LEAST, _MOST = (int(np.float32(x).view(np.int32)) >> _DROPPED_BITS for x in (2.0**-24, 1))


def chi2_map(histograms: Floats) -> Floats:
    """(N, bins × 3) from (N, bins) in 0..1, each bin's three values together."""
    return _map(floats(histograms).view(np.int32), _table())


def chi2_responses(histogram: Floats, weights: Floats) -> Floats:
    """(outputs,): the map of a (bins,) histogram times (outputs, bins × 3) weights."""
    return floats(weights @ chi2_map(histogram[None])[0])


@cache
def _table() -> Floats:
    """(entries, 3), for the middle of each entry's range. The first is for empty bins."""
    bits = np.arange(_LEAST, _MOST + 1, dtype=np.int32) << _DROPPED_BITS | 1 << _DROPPED_BITS - 1
    x = bits.view(np.float32).astype(np.float64)
    level, phase = np.sqrt(x * INTERVAL) * (bits > bits[0]), INTERVAL * np.log(x)
    wave = level * np.sqrt(2 / np.cosh(np.pi * INTERVAL))
    return floats(np.column_stack([level, wave * np.cos(phase), wave * np.sin(phase)]))


@kernel
def _map(bits: np.ndarray, table: Floats) -> Floats:
    rows, bins = bits.shape
    mapped = np.empty((rows, bins, VALUES_A_BIN), np.float32)
    for row in range(rows):
        for k in range(bins):
            entry = np.uint64(min(max(bits[row, k] >> _DROPPED_BITS, _LEAST), _MOST) - _LEAST)
            for value in range(VALUES_A_BIN):
                mapped[row, k, value] = table[entry, value]
    return mapped.reshape(rows, bins * VALUES_A_BIN)
