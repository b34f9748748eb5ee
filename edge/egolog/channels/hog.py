"""Histograms of oriented gradients: coarse shape, whether dark on light or light on dark."""

import math

import numpy as np

from egolog.channels.oriented import OrientedChannel
from egolog.motion.view import View
from egolog.numeric import Floats, kernel
from egolog.saliency.pruning import Grid
from egolog.sources.frame import Image
from egolog.sources.scaling import resized


class Hog(OrientedChannel):
    """Histograms of oriented gradients: 36 values, for 4 orientations in 3×3 cells.

    They are taken from the frame at half its size, and ignore the sign of the contrast.
    """

    cells, depth = 3, 1
    mirrored_bins = (0, 3, 2, 1)
    floor = 10.0  # grey levels

    def tiles(self, view: View, grid: Grid) -> Floats:
        half = resized(view.grey, (view.size[0] // 2, view.size[1] // 2))
        return _orientation_tiles(half, grid.spacing, *grid.tiles)


@kernel
def _orientation_tiles(grey: Image, spacing: int, columns: int, rows: int) -> Floats:
    """Return (rows, columns, 4) mean gradients over tiles of about `spacing` / 2 pixels.

    Each central difference is a sum of the nearest two of 0°, 45°, 90° and 135°.
    """
    height, width = grey.shape
    tiles, strip = np.empty((rows, columns, 4), np.float32), np.empty((4, width), np.int32)
    side, slant = (spacing + 1) // 2, np.float32(math.sqrt(0.5))
    for row in range(rows):
        strip[:] = 0
        for y in range(max(row * spacing // 2, 1), min(row * spacing // 2 + side, height - 1)):
            for x in range(1, width - 1):
                at, one = np.uint64(x), np.uint64(1)
                dx = np.int32(np.int32(grey[y, at + one]) - np.int32(grey[y, at - one]))
                dy = np.int32(np.int32(grey[y + 1, at]) - np.int32(grey[y - 1, at]))
                straight, slanted = abs(dx) - abs(dy), abs(dx + dy) - abs(dx - dy)
                strip[0, at] += max(straight, 0)
                strip[1, at] += max(slanted, 0)
                strip[2, at] += max(-straight, 0)
                strip[3, at] += max(-slanted, 0)
        share = np.float32(1 / side**2)
        for column in range(columns):
            a = b = c = d = 0
            first = min(column * spacing // 2, width - side)
            for x in range(first, first + side):
                at = np.uint64(x)
                a, b, c, d = a + strip[0, at], b + strip[1, at], c + strip[2, at], d + strip[3, at]
            for k, total in enumerate((a, b, c, d)):
                tiles[row, column, k] = np.float32(total) * (share * slant if k % 2 else share)
    return tiles
