"""Choosing which patches of a dense grid are worth describing, and what each one weighs."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from egolog.numeric import Floats, Indices, floats, summing_kernel
from egolog.sources.frame import Image, Size


class Grid(NamedTuple):
    """Square patches that lie wholly inside a frame, which is cut into square tiles."""

    frame: Size
    spacing: int  # pixels: a tile's side, and the distance between patches
    span: int  # a patch's side, in tiles

    @property
    def tiles(self) -> Size:
        """The number of whole tiles across and down."""
        return self.frame[0] // self.spacing, self.frame[1] // self.spacing

    @property
    def is_whole(self) -> bool:
        """Whether the tiles cover the frame exactly."""
        return not (self.frame[0] % self.spacing or self.frame[1] % self.spacing)

    @property
    def radius(self) -> float:
        return self.span * self.spacing / 2

    def centres(self, corners: Indices) -> Floats:
        """Return the pixel coordinates of the centres of patches, given their first tiles."""
        return corners.astype(np.float32) * self.spacing + self.radius


class Patches(NamedTuple):
    """The patches that were selected from a grid, with their weight in each pool."""

    corners: Indices  # (N, 2): the column and row of each patch's first tile
    weights: Floats  # (pools, N)


def select_patches(
    grid: Grid, saliency: Sequence[Floats], budget: int, maximum: bool = False
) -> Patches:
    """Select up to about `budget` patches for each (H, W) saliency map, or all if it is 0.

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
    return Patches(
        *_importance_sample(tuple(saliency), rows, columns, budget, _dither(len(columns)))
    )


@cache
def _map_positions(grid: Grid, shape: tuple[int, ...]) -> tuple[Indices, Indices]:
    """Return the map's row under each row of patches, and its column under each column."""

    def under(axis: int) -> Indices:
        centres = grid.centres(np.arange(grid.tiles[axis] - grid.span + 1))
        return (centres * shape[1 - axis] / grid.frame[axis]).astype(np.uint32)

    return under(1), under(0)


@cache
def _disc(radius: float) -> Image:
    reach = np.arange(-int(radius), int(radius) + 1)
    return (reach[:, None] ** 2 + reach**2 <= radius**2).astype(np.uint8)


@cache
def _dither(columns: int) -> Floats:
    """Return (16, columns) thresholds spread evenly over 0..1, by tiling Bayer's matrix."""
    matrix = np.zeros((1, 1))
    for _ in range(4):
        matrix = np.block([[4 * matrix, 4 * matrix + 2], [4 * matrix + 3, 4 * matrix + 1]])
    return floats((matrix[:, np.arange(columns) % 16] + 0.5) / matrix.size)


@summing_kernel
def _importance_sample(
    maps: tuple[Floats, ...], rows: Indices, columns: Indices, budget: int, dither: Floats
) -> tuple[Indices, Floats]:
    """Return the kept patches' (N, 2) corners and their (pools, N) importance weights.

    Probabilities are computed on the maps' own pixels, where the loops vectorise.
    """
    height, width = maps[0].shape
    uses = np.zeros(width, np.float32)
    for column in columns:
        uses[column] += 1
    chance = np.full((height, width), 0.0 if budget else 1.0, np.float32)
    for pool in range(len(maps)):
        level, total = maps[pool], np.float32(0)
        for y in rows:
            for x in range(width):
                total += level[y, x] * uses[x]
        scale, flat, chances = (
            np.float32(budget / max(np.float64(total), np.float64(1e-20))),
            level.ravel(),
            chance.ravel(),
        )
        for k in range(len(flat)):
            chances[k] = max(chances[k], min(flat[k] * scale, np.float32(1)))
    places, count = np.empty(len(rows) * len(columns), np.uint32), np.uint64(0)
    for y in range(len(rows)):
        own, thresholds = chance[rows[y]], dither[y % 16]
        for x in range(len(columns)):
            places[count] = y << 16 | x
            count += np.uint64(own[columns[x]] > thresholds[x])
    corners, kept = np.empty((count, 2), np.int32), np.empty((len(maps), count), np.float32)
    for patch in range(count):
        corners[patch, 0], corners[patch, 1] = places[patch] & 0xFFFF, places[patch] >> 16
    for pool in range(len(maps)):
        level = maps[pool]
        for patch in range(count):
            at = rows[places[patch] >> 16], columns[places[patch] & 0xFFFF]
            kept[pool, patch] = level[at] / chance[at]
    return corners, kept
