"""Choosing which patches of a dense grid are worth describing, and what each one weighs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from egolog.numeric import Floats, Indices, floats, kernel
from egolog.sources.frame import Image, Size


@dataclass(frozen=True)
class Grid:
    """Square patches that lie wholly inside a frame, which is cut into square tiles."""

    frame: Size
    spacing: int  # pixels: a tile's side, and the distance between patches
    span: int  # a patch's side, in tiles

    @property
    def tiles(self) -> Size:
        return self.frame[0] // self.spacing, self.frame[1] // self.spacing

    @property
    def radius(self) -> float:
        return self.span * self.spacing / 2

    def centres(self, corners: Indices) -> Floats:
        """Pixel coordinates of the patches whose first tiles have these indices."""
        return floats(corners * self.spacing + self.radius)


@dataclass(frozen=True)
class Patches:
    corners: Indices  # (N, 2): the column and row of each patch's first tile
    weights: Floats  # (pools, N)


def select_patches(
    grid: Grid, saliency: Sequence[Floats], budget: int, maximum: bool = False
) -> Patches:
    """Up to about `budget` patches for each (H, W) saliency map, or all for a budget of 0.

    A patch's saliency is that of the map's pixel at its centre or, with `maximum` as in the
    paper, the largest of all the pixels within its radius of that one.

    This is importance sampling. A patch is kept with a chance in proportion to its saliency, and
    its weight is divided by that chance, so a histogram of the kept patches estimates that of all
    of them. An ordered dither stands in for chance: it spreads patches evenly, and repeats.
    """
    if maximum:
        disc = _disc(grid.radius * saliency[0].shape[1] / grid.frame[0])
        saliency = [floats(cv2.dilate(level, disc)) for level in saliency]
    rows, columns = _map_positions(grid, saliency[0].shape)
    weights = floats([level.take(rows, axis=0).take(columns, axis=1) for level in saliency])
    return Patches(*_thin(weights, budget, _dither()))


@cache
def _map_positions(grid: Grid, shape: tuple[int, ...]) -> tuple[Indices, Indices]:
    """The map's row under each row of patches, and its column under each column."""

    def under(axis: int) -> Indices:
        centres = grid.centres(np.arange(grid.tiles[axis] - grid.span + 1))
        return (centres * shape[1 - axis] / grid.frame[axis]).astype(np.intp)

    return under(1), under(0)


@cache
def _disc(radius: float) -> Image:
    reach = np.arange(-int(radius), int(radius) + 1)
    return (reach[:, None] ** 2 + reach**2 <= radius**2).astype(np.uint8)


@cache
def _dither() -> Floats:
    """(16, 16): Bayer's matrix, evenly spread over 0..1."""
    matrix = np.zeros((1, 1))
    for _ in range(4):
        matrix = np.block([[4 * matrix, 4 * matrix + 2], [4 * matrix + 3, 4 * matrix + 1]])
    return floats((matrix + 0.5) / matrix.size)


@kernel
def _thin(weights: Floats, budget: int, dither: Floats) -> tuple[Indices, Floats]:
    pools, rows, columns = weights.shape
    chance = np.full((rows, columns), 0.0 if budget else 1.0, np.float32)
    for pool in range(pools):
        scale = np.float32(budget / max(weights[pool].sum(), 1e-20))
        for y in range(rows):
            for x in range(columns):
                chance[y, x] = max(chance[y, x], min(weights[pool, y, x] * scale, np.float32(1)))
    corners = np.empty((rows * columns, 2), np.int32)
    count = 0
    for y in range(rows):
        for x in range(columns):
            corners[count, 0], corners[count, 1] = x, y
            count += chance[y, x] > dither[y % 16, x % 16]
    kept = np.empty((pools, count), np.float32)
    for pool in range(pools):
        for patch in range(count):
            x, y = corners[patch, 0], corners[patch, 1]
            kept[pool, patch] = weights[pool, y, x] / chance[y, x]
    return corners[:count], kept
