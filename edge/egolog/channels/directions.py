"""Orientation histograms over tiles, for the cuboid and trajectory channels."""

import cv2
import numpy as np

from egolog.numeric import Floats, Indices, floats, kernel
from egolog.sources.frame import Image

STILL = 0.4  # pixels a frame: flow up to this counts as 1 in a bin of its own


def gradient(plane: Floats | Image) -> tuple[Floats, Floats]:
    """Return the horizontal and vertical central differences of an (H, W) plane."""
    across, down = (floats(cv2.Sobel(plane, cv2.CV_32F, k, 1 - k, ksize=1)) for k in (1, 0))
    return across, down


@kernel
def add_to_tiles(
    x: Floats, y: Floats, bins: int, wraps: int, still: float, side: int, tiles: Floats, first: int
) -> None:
    """Add (H, W) vectors to (rows, columns, F) sums over tiles of `side` pixels.

    The bins, a power of two, start at feature `first` and go round `wraps` times in a full turn.
    One more follows them, unless `still` is negative.
    """
    rows, columns, features = tiles.shape
    lower, amounts = np.empty(x.shape[1], np.int32), np.empty((2, x.shape[1]), np.float32)
    places = np.empty((3, min(columns * side, x.shape[1])), np.uint32)
    for k in range(places.shape[1]):
        places[2, k] = k // side * features + first
    for row in range(min(rows * side, len(x))):
        _bin_orientations(x[row], y[row], bins * wraps, still, lower, amounts)
        for k in range(places.shape[1]):
            places[0, k] = places[2, k] + (bins if lower[k] < 0 else lower[k] & (bins - 1))
            places[1, k] = places[2, k] + ((lower[k] + 1) & (bins - 1))
        sums = tiles[row // side].reshape(-1)
        for k in range(places.shape[1]):
            sums[places[0, k]] += amounts[0, k]
            sums[places[1, k]] += amounts[1, k]


@kernel
def integrate(tiles: Floats) -> None:
    """Turn (rows, columns, F) tile sums into an integral image, in place."""
    rows, columns, features = tiles.shape
    for y in range(rows):
        for x in range(1, columns):
            before, here = tiles[y, x - 1], tiles[y, x]
            for k in range(features):
                here[k] += before[k]
    for y in range(1, rows):
        above, row = tiles[y - 1].reshape(-1), tiles[y].reshape(-1)
        for k in range(len(row)):
            row[k] += above[k]


@kernel
def _bin_orientations(
    x: Floats, y: Floats, bins_a_turn: int, still: float, lower: Indices, amounts: Floats
) -> None:
    """Split a row of W vectors between the two orientation bins nearest to each.

    `lower` (W,) receives the first bin, and `amounts` (2, W) the magnitude for it and for the next.
    A vector no longer than `still` gets the bin −1 and the amount 1.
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
