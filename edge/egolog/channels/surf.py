"""Dense upright SURF (Bay, Ess, Tuytelaars and Van Gool 2008)."""

import numpy as np

from egolog.channels.base import GridChannel
from egolog.motion.view import View
from egolog.numeric import Floats, floats, kernel, summing_kernel
from egolog.saliency.pruning import Grid
from egolog.sources.frame import Image

_CELL_SIGMA = 1.5  # cells
_NOISE_FLOOR = 4.0  # grey levels: added to the norm, so that faint patches are not amplified


class Surf(GridChannel):
    """Describes a patch by the means of dx, dy, |dx| and |dy| in 4×4 cells: 64 values.

    Departures from the paper, which let overlapping patches share their sums: the Haar wavelets
    are 2×2 pixels and taken at every pixel, and the Gaussian weights whole cells.
    """

    cells = 4

    def tiles(self, view: View, grid: Grid) -> Floats:
        return _haar_tiles(view.grey, grid.spacing)

    def finish(self, cells: Floats) -> Floats:
        return _finish(cells)


_SIDE_WEIGHTS = np.exp(-0.5 * ((np.arange(4) - 1.5) / _CELL_SIGMA) ** 2)
_CELL_WEIGHTS = floats(np.outer(_SIDE_WEIGHTS, _SIDE_WEIGHTS).repeat(4))


@summing_kernel
def _finish(cells: Floats) -> Floats:
    """Weight (N, 64) cell means by a Gaussian, and scale them towards unit length, in place."""
    for patch in range(len(cells)):
        square = np.float32(0)
        for k in range(len(_CELL_WEIGHTS)):
            cells[patch, k] *= _CELL_WEIGHTS[k]
            square += cells[patch, k] * cells[patch, k]
        scale = np.float32(1) / (np.sqrt(square) + np.float32(_NOISE_FLOOR))
        for k in range(len(_CELL_WEIGHTS)):
            cells[patch, k] *= scale
    return cells


@kernel
def _haar_tiles(grey: Image, spacing: int) -> Floats:
    """Return the (rows, columns, 4) tile means of the Haar responses of an (H, W) image.

    The last row of pixels is repeated, and the last column gives no response.
    """
    height, width = grey.shape
    tiles = np.empty((height // spacing, width // spacing, 4), np.float32)
    strip = np.empty((4, width), np.int16)  # 32 rows of at most 510
    for row in range(tiles.shape[0]):
        strip[:] = 0
        for y in range(row * spacing, (row + 1) * spacing):
            upper, lower = grey[y], grey[min(y + 1, height - 1)]
            for x in range(width - 1):
                falling = np.int32(lower[x + 1]) - np.int32(upper[x])
                rising = np.int32(upper[x + 1]) - np.int32(lower[x])
                dx, dy = np.int16(falling + rising), np.int16(falling - rising)
                strip[0, x] += dx
                strip[1, x] += dy
                strip[2, x] += abs(dx)
                strip[3, x] += abs(dy)
        for column in range(tiles.shape[1]):
            a = b = c = d = 0
            for x in range(column * spacing, (column + 1) * spacing):
                at = np.uint64(x)
                a, b, c, d = a + strip[0, at], b + strip[1, at], c + strip[2, at], d + strip[3, at]
            for k, total in enumerate((a, b, c, d)):
                tiles[row, column, k] = np.float32(total) * np.float32(1 / spacing**2)
    return tiles
