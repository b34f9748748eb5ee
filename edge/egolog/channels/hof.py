"""Histograms of residual flow."""

import math

import numpy as np

from egolog.channels.base import tile_means
from egolog.channels.oriented import OrientedChannel
from egolog.motion.view import View
from egolog.numeric import Floats, kernel
from egolog.saliency.pruning import Grid


class Hof(OrientedChannel):
    """40 values: 8 directions of the flow in one cell over 5 steps, much like a short track."""

    cells, depth = 1, 5
    mirrored_bins = (4, 3, 2, 1, 0, 7, 6, 5)
    floor = 0.05  # lengths a second

    def tiles(self, view: View, grid: Grid) -> Floats | None:
        return None if view.motion is None else directions(tile_means(view.motion.residual, grid))


@kernel
def directions(vectors: Floats) -> Floats:
    """(H, W, 8) from (H, W, 2): each vector as a sum of the two nearest of 8 unit directions.

    Bin k points k × 45° from x towards y. This needs no arctangent.
    """
    bins = np.zeros((*vectors.shape[:2], 8), np.float32)
    for row in range(vectors.shape[0]):
        for column in range(vectors.shape[1]):
            x, y = vectors[row, column, 0], vectors[row, column, 1]
            axis = (0 if x >= 0 else 4) if abs(x) >= abs(y) else (2 if y >= 0 else 6)
            diagonal = (1 if x >= 0 else 3) if y >= 0 else (7 if x >= 0 else 5)
            bins[row, column, axis] = abs(abs(x) - abs(y))
            bins[row, column, diagonal] = math.sqrt(2) * min(abs(x), abs(y))
    return bins
