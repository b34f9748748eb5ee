"""Histograms of residual flow (HOF) and of motion boundaries (MBH) on a fixed grid."""

import math
from typing import ClassVar

import cv2
import numpy as np

from egolog.channels.base import GridChannel, tile_means
from egolog.motion.view import View
from egolog.numeric import Floats, Indices, floats, kernel
from egolog.saliency.pruning import Grid

_HOF_FLOOR = 0.1  # lengths a second: slower motion gives a shorter descriptor
_MBH_FLOOR = 2.3  # the same for the flow's gradient, per second


class Flow(GridChannel):
    """Two descriptors of 32 values, over 2×2 cells, each L1-normalised and square-rooted.

    HOF has 8 directions of the residual flow. MBH has 4 directions of the gradient of its x
    component and 4 of its y component's. Nothing is tracked.
    """

    parts: ClassVar = {"hof": 32, "mbh": 32}
    cells = 2

    def describe(self, view: View, grid: Grid, corners: Indices) -> list[Floats]:
        if view.motion is None:
            return []
        flow = tile_means(view.motion.residual, grid)
        scale = max(grid.frame) / grid.spacing / 2  # central differences, per length
        gradient = cv2.merge(
            [cv2.Sobel(flow, -1, dx, 1 - dx, ksize=1, scale=scale) for dx in (1, 0)]
        )
        boundaries = np.maximum(cv2.merge([gradient, -gradient]), 0)
        return [
            _root_normalised(self.gather(directions(flow), corners), _HOF_FLOOR),
            _root_normalised(self.gather(boundaries, corners), _MBH_FLOOR),
        ]


def _root_normalised(histograms: Floats, floor: float) -> Floats:
    # Running sums can leave an empty cell a hair under zero.
    np.maximum(histograms, 0, out=histograms)
    histograms *= (1 / (np.einsum("nd->n", histograms) + floor))[:, None]
    return floats(np.sqrt(histograms, out=histograms))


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
