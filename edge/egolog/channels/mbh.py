"""Motion boundary histograms: the gradients of the residual flow."""

import numpy as np

from egolog.channels.base import tile_means
from egolog.channels.oriented import OrientedChannel
from egolog.motion.view import View
from egolog.numeric import Float32, Floats, kernel
from egolog.saliency.pruning import Grid


class Mbh(OrientedChannel):
    """Motion boundary histograms: 96 gradients of the residual flow, in 2×2 cells over 3 steps.

    For flow (u, v), a cell has the positive parts of du/dx, dv/dx, du/dy and dv/dy, and then of
    their negatives.
    """

    cells, depth = 2, 3
    mirrored_bins = (0, 5, 6, 3, 4, 1, 2, 7)
    floor = 7.0  # per second

    def tiles(self, view: View, grid: Grid) -> Floats | None:
        if view.motion is None:
            return None
        scale = max(grid.frame) / grid.spacing / 2  # central differences, per length
        return _boundaries(tile_means(view.motion.residual, grid), np.float32(scale))


@kernel
def _boundaries(flow: Floats, scale: Float32) -> Floats:
    """Return the (H, W, 8) rectified gradients of (H, W, 2) flow; 0 across the border."""
    height, width, _ = flow.shape
    bins, zero = np.empty((height, width, 8), np.float32), np.float32(0)
    across = np.zeros(2 * width, np.float32)
    for y in range(height):
        row, target, reach = flow[y].reshape(-1), bins[y].reshape(-1), int(0 < y < height - 1)
        above, below = flow[y - reach].reshape(-1), flow[y + reach].reshape(-1)
        for k in range(2 * width - 4):
            across[k + 2] = row[k + 4] - row[k]
        for x in range(width):
            u, v = 2 * x, 2 * x + 1
            slopes = across[u], across[v], below[u] - above[u], below[v] - above[v]
            for k in range(4):
                target[8 * x + k] = max(slopes[k] * scale, zero)
                target[8 * x + 4 + k] = max(-slopes[k] * scale, zero)
    return bins
