"""Motion boundary histograms: the gradients of the residual flow."""

import cv2
import numpy as np

from egolog.channels.base import tile_means
from egolog.channels.oriented import OrientedChannel
from egolog.motion.view import View
from egolog.numeric import Floats, floats
from egolog.saliency.pruning import Grid


class Mbh(OrientedChannel):
    """96 values from 2×2 cells over 3 steps.

    For flow (u, v), a cell has the positive parts of du/dx, dv/dx, du/dy and dv/dy, and then of
    their negatives.
    """

    cells, depth = 2, 3
    mirrored_bins = (0, 5, 6, 3, 4, 1, 2, 7)
    floor = 7.0  # per second

    def tiles(self, view: View, grid: Grid) -> Floats | None:
        if view.motion is None:
            return None
        flow = tile_means(view.motion.residual, grid)
        scale = max(grid.frame) / grid.spacing / 2  # central differences, per length
        gradient = cv2.merge([cv2.Sobel(flow, -1, k, 1 - k, ksize=1, scale=scale) for k in (1, 0)])
        return floats(np.maximum(cv2.merge([gradient, -gradient]), 0))
