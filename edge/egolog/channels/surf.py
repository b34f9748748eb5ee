"""Dense upright SURF (Bay, Ess, Tuytelaars and Van Gool 2008)."""

import numpy as np

from egolog.channels.base import GridChannel
from egolog.motion.view import View
from egolog.numeric import Floats, floats, kernel
from egolog.saliency.pruning import Grid
from egolog.sources.frame import Image

_CELL_SIGMA = 1.5  # cells
_NOISE_FLOOR = 4.0  # grey levels: a patch with less contrast stays short instead of being blown up


class Surf(GridChannel):
    """64 values: the means of dx, dy, |dx| and |dy| over 4×4 cells, scaled towards unit length.

    Departures from the paper, which let overlapping patches share their sums: the Haar wavelets
    are 2×2 pixels and taken at every pixel, and the Gaussian weights whole cells.
    """

    cells = 4

    def tiles(self, view: View, grid: Grid) -> Floats:
        return _haar_tiles(view.grey, grid.spacing)

    def finish(self, cells: Floats) -> Floats:
        descriptors = cells * _CELL_WEIGHTS
        length = np.sqrt(np.einsum("nd,nd->n", descriptors, descriptors))
        descriptors *= (1 / (length + _NOISE_FLOOR))[:, None]
        return descriptors


_SIDE_WEIGHTS = np.exp(-0.5 * ((np.arange(4) - 1.5) / _CELL_SIGMA) ** 2)
_CELL_WEIGHTS = floats(np.outer(_SIDE_WEIGHTS, _SIDE_WEIGHTS).repeat(4))


@kernel
def _haar_tiles(grey: Image, spacing: int) -> Floats:
    """(rows, columns, 4) tile means. The last row repeats; the last column has no response."""
    height, width = grey.shape
    tiles = np.empty((height // spacing, width // spacing, 4), np.float32)
    strip = np.empty((4, width), np.int32)
    for row in range(tiles.shape[0]):
        strip[:] = 0
        for y in range(row * spacing, (row + 1) * spacing):
            upper, lower = grey[y], grey[min(y + 1, height - 1)]
            for x in range(width - 1):
                falling = np.int32(lower[x + 1]) - np.int32(upper[x])
                rising = np.int32(upper[x + 1]) - np.int32(lower[x])
                dx, dy = np.int32(falling + rising), np.int32(falling - rising)
                strip[0, x] += dx
                strip[1, x] += dy
                strip[2, x] += abs(dx)
                strip[3, x] += abs(dy)
        for response in range(4):
            for column in range(tiles.shape[1]):
                total = 0
                for x in range(spacing):
                    total += strip[response, np.uint64(column * spacing + x)]
                tiles[row, column, response] = total * (1 / spacing**2)
    return tiles
