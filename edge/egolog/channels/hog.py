"""Histograms of oriented gradients: coarse shape, whether dark on light or light on dark."""

import math

import numpy as np

from egolog.channels.base import tile_means
from egolog.channels.oriented import OrientedChannel
from egolog.motion.view import View
from egolog.numeric import Floats, kernel
from egolog.saliency.pruning import Grid
from egolog.sources.frame import Image, resized


class Hog(OrientedChannel):
    """36 values: 4 orientations in 3×3 cells, from the frame at half its size."""

    cells, depth = 3, 1
    mirrored_bins = (0, 3, 2, 1)
    floor = 10.0  # grey levels

    def tiles(self, view: View, grid: Grid) -> Floats:
        half = resized(view.grey, (view.size[0] // 2, view.size[1] // 2))
        return tile_means(_orientations(half), grid)


@kernel
def _orientations(grey: Image) -> Floats:
    """(H, W, 4): each central difference as a sum of the nearest two of 0°, 45°, 90° and 135°."""
    height, width = grey.shape
    bins = np.zeros((height, width, 4), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            dx = np.float32(grey[y, x + 1]) - np.float32(grey[y, x - 1])
            dy = np.float32(grey[y + 1, x]) - np.float32(grey[y - 1, x])
            straight = abs(dx) - abs(dy)
            slanted = (abs(dx + dy) - abs(dx - dy)) * np.float32(math.sqrt(0.5))
            for k, amount in enumerate((straight, slanted, -straight, -slanted)):
                bins[y, x, k] = max(amount, np.float32(0))
    return bins
