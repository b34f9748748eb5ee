"""The HOG, HOF and MBH channels, which describe patches by cells of orientation histograms."""

import math
from typing import ClassVar

import numpy as np

from egolog.channels.base import Assets, GridChannel, tile_means
from egolog.motion.flow import directions
from egolog.motion.view import View
from egolog.numeric import Float32, Floats, Indices, floats, kernel, summing_kernel
from egolog.saliency.pruning import Grid
from egolog.schema import recipe
from egolog.sources.frame import Image
from egolog.sources.scaling import resized


class OrientedChannel(GridChannel):
    """A grid channel whose histograms are L1-normalised and square-rooted.

    A patch and its mirror image get the same descriptor, so that what was taught going one way
    is known going the other.
    """

    mirrored_bins: ClassVar[tuple[int, ...]]  # the bin that each becomes in a mirror
    floor: ClassVar[float]  # added to a patch's sum, so that faint patches are not amplified

    def __init__(self, name: str, settings: recipe.Channel, assets: Assets) -> None:
        super().__init__(name, settings, assets)
        shape = self.depth, self.cells, self.cells, len(self.mirrored_bins)
        places = np.arange(np.prod(shape)).reshape(shape)
        self._mirror = places[:, :, ::-1, self.mirrored_bins].ravel().astype(np.uint32)
        self._moves = floats(self._mirror - places.ravel())

    def finish(self, cells: Floats) -> Floats:
        return _finish(cells, self._mirror, self._moves, self.floor)


@summing_kernel
def _finish(histograms: Floats, mirror: Indices, moves: Floats, floor: float) -> Floats:
    """Normalise (N, D) histograms, and mirror those whose mass would then lie earlier."""
    count, width = histograms.shape
    finished = np.empty_like(histograms)
    for patch in range(count):
        lean, total = np.float32(0), np.float32(floor)
        for k in range(width):
            lean += histograms[patch, k] * moves[k]
            total += histograms[patch, k]
        scale = np.float32(1) / total
        if lean >= 0:
            for k in range(width):
                finished[patch, k] = histograms[patch, k] * scale
        else:
            for k in range(width):
                finished[patch, mirror[k]] = histograms[patch, k] * scale
    flat = finished.reshape(-1)
    for k in range(len(flat)):
        flat[k] = np.sqrt(flat[k])
    return finished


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


class Hof(OrientedChannel):
    """Histograms of residual flow: 40 values, for 8 directions in one cell over 5 steps."""

    cells, depth = 1, 5
    mirrored_bins = (4, 3, 2, 1, 0, 7, 6, 5)
    floor = 0.05  # lengths a second

    def tiles(self, view: View, grid: Grid) -> Floats | None:
        if view.motion is None:
            return None
        flow = tile_means(view.motion.residual, grid)
        return view.motion.directions if flow is view.motion.residual else directions(flow)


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
