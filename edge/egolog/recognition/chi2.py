"""The explicit χ² map (Vedaldi and Zisserman 2012), which makes a χ² SVM linear.

Three values a bin give dot products close to the additive kernel Σ 2xy / (x + y).
"""

import math

import numpy as np

from egolog.numeric import Floats, kernel

INTERVAL = 0.65  # of the sampled spectrum; k(x, x) comes to 0.98 of its true value
VALUES_A_BIN = 3
_WAVE_GAIN = math.sqrt(2 / math.cosh(math.pi * INTERVAL))


@kernel
def chi2_map(histograms: Floats) -> Floats:
    """(N, bins × 3) from (N, bins), each bin's three values together."""
    rows, bins = histograms.shape
    mapped = np.zeros((rows, bins, VALUES_A_BIN), np.float32)
    for row in range(rows):
        for k in range(bins):
            if histograms[row, k] > 0:
                mapped[row, k, 0], mapped[row, k, 1], mapped[row, k, 2] = _map(histograms[row, k])
    return mapped.reshape(rows, bins * VALUES_A_BIN)


@kernel
def chi2_responses(histogram: Floats, weights: Floats) -> Floats:
    """(outputs,): the map of a (bins,) histogram times (bins × 3, outputs) weights.

    An empty bin maps to zeros, so only the occupied ones cost anything.
    """
    responses = np.zeros(weights.shape[1], np.float32)
    for k in range(len(histogram)):
        if histogram[k] > 0:
            a, b, c = _map(histogram[k])
            first, second, third = weights[3 * k], weights[3 * k + 1], weights[3 * k + 2]
            for out in range(len(responses)):
                responses[out] += a * first[out] + b * second[out] + c * third[out]
    return responses


@kernel
def _map(x: np.float32) -> tuple[np.float32, np.float32, np.float32]:
    level = np.sqrt(x * np.float32(INTERVAL))
    phase, wave = np.float32(INTERVAL) * np.log(x), np.float32(_WAVE_GAIN) * level
    return level, wave * np.cos(phase), wave * np.sin(phase)
