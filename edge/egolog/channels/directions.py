"""Sums of vectors by their direction, for the channels that follow the action paper."""

import cv2
import numpy as np

from egolog.numeric import Floats, Indices, floats, kernel
from egolog.sources.frame import Image

STILL = 0.4  # pixels a frame: flow up to this counts as 1 in a bin of its own


def gradient(plane: Floats | Image) -> tuple[Floats, Floats]:
    """Central differences across and down."""
    across, down = (floats(cv2.Sobel(plane, cv2.CV_32F, k, 1 - k, ksize=1)) for k in (1, 0))
    return across, down


@kernel
def add_to_tiles(
    x: Floats, y: Floats, bins: int, wraps: int, still: float, side: int, tiles: Floats
) -> None:
    """Add (H, W) vectors to (rows, columns, bins [+ 1]) sums over tiles of `side` pixels.

    The bins go round `wraps` times in a full turn. A negative `still` leaves out the last.
    """
    width = tiles.shape[1] * side
    lower, amounts = np.empty(x.shape[1], np.int32), np.empty((2, x.shape[1]), np.float32)
    for row in range(tiles.shape[0] * side):
        _share_out(x[row], y[row], bins * wraps, still, lower, amounts)
        sums = tiles[row // side]
        for k in range(width):
            below = lower[k] - bins * (lower[k] >= bins)
            sums[k // side, bins if below < 0 else below] += amounts[0, k]
            sums[k // side, 0 if below == bins - 1 else below + 1] += amounts[1, k]


@kernel
def integrate(fields: tuple[Floats, ...], sums: Floats) -> None:
    """Fill (H + 1, W + 1, 33) `sums` with integral histograms of four (H, W) fields of vectors.

    `fields` are x and y of each in turn. Each has 8 directions; the second, flow, also has STILL.
    """
    height, width = fields[0].shape
    lower, amounts = np.empty(width, np.int32), np.empty((2, width), np.float32)
    count = sums.shape[2]
    sums[0] = 0
    for y in range(height):
        row, above = sums[y + 1].reshape(-1), sums[y].reshape(-1)
        row[:] = 0
        for field, first in enumerate((0, 8, 17, 25)):
            still = STILL if field == 1 else -1.0
            _share_out(fields[2 * field][y], fields[2 * field + 1][y], 8, still, lower, amounts)
            for x in range(width):
                at, below = (x + 1) * count + first, lower[x]
                row[np.uint64(at + ((below + 1) & 7))] = amounts[1, x]
                row[np.uint64(at + (8 if below < 0 else below))] = amounts[0, x]
        for x in range(width):
            before, here = sums[y + 1, x], sums[y + 1, x + 1]
            for k in range(count):
                here[k] += before[k]
        for k in range(len(row)):
            row[k] += above[k]


@kernel
def _share_out(
    x: Floats, y: Floats, bins_a_turn: int, still: float, lower: Indices, amounts: Floats
) -> None:
    """For a row of W vectors: (W,) the bin below each direction, and (2, W) for it and the next.

    A vector no longer than `still` gets the bin −1, and 1 for it.
    """
    one, quarter, least = np.float32(1), np.float32(bins_a_turn / 4), np.float32(still)
    for k in range(len(x)):
        across, down = abs(x[k]), abs(y[k])
        length = np.sqrt(across * across + down * down)
        ratio = min(across, down) / (max(across, down) + np.float32(1e-20))
        square = ratio * ratio
        # The arctangent in right angles, to within 0.01°, in a form that vectorises.
        tail = np.float32(-0.204466) + square * (
            np.float32(0.093118) - square * np.float32(0.024819)
        )
        angle = ratio * (np.float32(0.636120) + square * tail)
        angle = angle if across >= down else one - angle
        angle = angle if x[k] >= 0 else np.float32(2) - angle
        place = (angle if y[k] >= 0 else np.float32(4) - angle) * quarter
        below = min(np.int32(place), np.int32(bins_a_turn - 1))
        upper = (place - np.float32(below)) * length
        moves = length > least
        lower[k] = below if moves else np.int32(-1)
        amounts[0, k] = length - upper if moves else one
        amounts[1, k] = upper if moves else np.float32(0)
