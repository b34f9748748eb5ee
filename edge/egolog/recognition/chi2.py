"""The explicit χ² map (Vedaldi and Zisserman 2012), which makes a χ² SVM linear.

Three values a bin give dot products close to the additive kernel Σ 2xy / (x + y). They are read
from a table by the leading bits of the bin's float, which is within 0.1% of it.
"""

from functools import cache

import numpy as np

from egolog.numeric import Floats, floats, kernel, summing_kernel

INTERVAL = 0.65  # of the sampled spectrum; k(x, x) comes to 0.98 of its true value
VALUES_A_BIN = 3

_PIECE = 1024  # bins whose map stays in the nearest cache
_DROPPED_BITS = 14
_MIN, _MAX = (int(np.float32(x).view(np.int32)) >> _DROPPED_BITS for x in (2.0**-24, 1))


def chi2_map(histograms: Floats) -> Floats:
    """Map (N, bins) histograms in 0..1 to (N, bins × 3), with each bin's values adjacent."""
    return _map(floats(histograms).view(np.int32), _table())


class Chi2Product:
    """Multiplies the χ² map of a histogram by (outputs, bins × 3) weights.

    Reading the weights is most of the cost, so they are held as 16-bit integers.
    """

    def __init__(self, weights: Floats) -> None:
        self._units = floats(np.maximum(np.abs(weights).max(axis=1), 1e-20) / 32767)
        self._weights = np.rint(weights / self._units[:, None]).astype(np.int16, order="C")

    def __call__(self, histogram: Floats) -> Floats:
        """Return the (outputs,) responses to a (bins,) histogram."""
        if len(histogram) * VALUES_A_BIN != self._weights.shape[1]:
            raise ValueError("the histogram does not fit the weights")
        return _multiply(floats(histogram).view(np.int32), _table(), self._weights) * self._units


@cache
def _table() -> Floats:
    """Return the (entries, 3) map at the middle of each entry's range.

    Entry 0 is for empty bins.
    """
    bits = np.arange(_MIN, _MAX + 1, dtype=np.int32) << _DROPPED_BITS | 1 << _DROPPED_BITS - 1
    x = bits.view(np.float32).astype(np.float64)
    level, phase = np.sqrt(x * INTERVAL) * (bits > bits[0]), INTERVAL * np.log(x)
    wave = level * np.sqrt(2 / np.cosh(np.pi * INTERVAL))
    return floats(np.column_stack([level, wave * np.cos(phase), wave * np.sin(phase)]))


@kernel
def _map(bits: np.ndarray, table: Floats) -> Floats:
    mapped = np.empty((len(bits), bits.shape[1] * VALUES_A_BIN), np.float32)
    for row in range(len(bits)):
        _look_up(bits[row], table, mapped[row])
    return mapped


@kernel
def _look_up(bits: np.ndarray, table: Floats, mapped: Floats) -> None:
    entries = table.reshape(-1)
    for k in range(len(bits)):
        entry = VALUES_A_BIN * (min(max(bits[k] >> _DROPPED_BITS, _MIN), _MAX) - _MIN)
        at = np.uint64(entry)
        first, second, third = entries[at], entries[at + np.uint64(1)], entries[at + np.uint64(2)]
        mapped[3 * k], mapped[3 * k + 1], mapped[3 * k + 2] = first, second, third


@summing_kernel
def _multiply(bits: np.ndarray, table: Floats, weights: np.ndarray) -> Floats:
    sums, mapped = np.zeros(len(weights), np.float32), np.empty(_PIECE * VALUES_A_BIN, np.float32)
    for first in range(0, len(bits), _PIECE):
        piece = bits[first : first + _PIECE]
        _look_up(piece, table, mapped)
        for output in range(len(weights)):
            own, total = weights[output, first * VALUES_A_BIN :], np.float32(0)
            for k in range(len(piece) * VALUES_A_BIN):
                total += mapped[k] * np.float32(own[k])
            sums[output] += total
    return sums
