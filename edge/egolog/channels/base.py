"""What a channel is, and the part that all channels on a dense grid share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from egolog.motion.view import View
from egolog.numeric import Floats, Indices, floats, kernel
from egolog.saliency.attention import Saliency
from egolog.saliency.pruning import Grid, select_patches
from egolog.schema import recipe


@dataclass(frozen=True)
class Block:
    """Local descriptors of one type, from one span of time."""

    name: str
    descriptors: Floats  # (N, dimensions)
    weights: Floats  # (the channel's pools, N)
    centres: Floats  # (N, 2): x, y in pixels of the analysis frame
    radius: float  # pixels
    start: float
    end: float


class Channel(ABC):
    """Takes every analysed frame in turn, and gives blocks of descriptors."""

    parts: ClassVar[dict[str, int]]  # the dimensions of each type of descriptor that it gives
    lag = 0.0  # seconds: the most by which a block comes after the middle of its span

    def __init__(self, name: str, settings: recipe.Channel) -> None:
        self.settings = settings
        self.block_names = [name if len(self.parts) == 1 else f"{name}-{p}" for p in self.parts]

    @abstractmethod
    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        """`saliency` is given for the frames on which a time step falls."""

    def flush(self) -> list[Block]:
        """The blocks still held back at the end of the stream."""
        return []


class GridChannel(Channel):
    """Describes the salient patches of each step's frame, each as a square of cells."""

    cells: ClassVar[int]  # along a patch's side

    @abstractmethod
    def describe(self, view: View, grid: Grid, corners: Indices) -> list[Floats]:
        """(N, dimensions) for each part, or an empty list if this frame cannot give them."""

    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        settings = self.settings
        grid = Grid(view.size, settings.spacing, settings.cell * self.cells)
        if saliency is None or min(grid.tiles) < grid.span:
            return []
        maps = [saliency[pool] for pool in settings.pools]
        patches = select_patches(grid, maps, settings.patches, settings.weight == "maximum")
        centres = grid.centres(patches.corners)
        described = self.describe(view, grid, patches.corners)
        return [
            Block(name, descriptors, patches.weights, centres, grid.radius, view.time, view.time)
            for name, descriptors in zip(self.block_names, described, strict=False)
        ]

    def gather(self, tiles: Floats, corners: Indices) -> Floats:
        """(N, cells² × F) cell means, row by row, from (rows, columns, F) tile means.

        Each cell is summed once, however many patches overlap on it.
        """
        cell = self.settings.cell
        means = floats(cv2.blur(tiles, (cell, cell), anchor=(0, 0))) if cell > 1 else tiles
        return _gather(means, corners, cell, self.cells)


def tile_means(picture: np.ndarray, grid: Grid) -> Floats:
    """(rows, columns, F) from an (H, W, F) picture, of any size, that covers the grid's frame."""
    width, height = (
        round(grid.tiles[axis] * grid.spacing * picture.shape[1 - axis] / grid.frame[axis])
        for axis in (0, 1)
    )
    return floats(cv2.resize(picture[:height, :width], grid.tiles, interpolation=cv2.INTER_AREA))


@kernel
def _gather(means: Floats, corners: Indices, cell: int, cells: int) -> Floats:
    features = means.shape[2]
    descriptors = np.empty((len(corners), cells * cells * features), np.float32)
    source, target = means.reshape(-1), descriptors.reshape(-1)
    at = np.uint64(0)  # unsigned indices spare numba its check for negative ones
    for patch in range(len(corners)):
        for down in range(cells):
            row = (corners[patch, 1] + down * cell) * means.shape[1] + corners[patch, 0]
            for across in range(cells):
                first = np.uint64((row + across * cell) * features)
                for feature in range(features):
                    target[at] = source[first + np.uint64(feature)]
                    at += np.uint64(1)
    return descriptors
