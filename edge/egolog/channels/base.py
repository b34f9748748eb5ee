"""The base classes of descriptor channels, and the grid arithmetic that they share."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import cv2
import numpy as np

from egolog.motion.view import View
from egolog.numeric import Float32, Floats, Indices, floats, kernel
from egolog.saliency.estimator import Saliency
from egolog.saliency.pruning import Grid, select_patches
from egolog.saliency.weibull import Pruner
from egolog.schema import recipe


@dataclass(slots=True)
class Block:
    """Local descriptors of one type, from one span of time."""

    name: str
    descriptors: Floats  # (N, dimensions)
    weights: Floats  # (the channel's pools, N)
    centres: Floats  # (N, 2): x, y in pixels of the analysis frame
    radius: float  # pixels
    start: float
    end: float
    saliency: Floats | None = None  # (N,) that pruning goes by; NaN where there is none


@dataclass(frozen=True)
class Assets:
    """The learned data, besides the recipe, that is needed to compute descriptors."""

    arm_colours: Floats | None = None  # for the hand cue; None if training saw no arms
    networks: Mapping[str, bytes] = field(default_factory=dict)  # ONNX graphs, by channel
    pruning_scales: Mapping[str, float] = field(default_factory=dict)  # Weibull's λ, by channel


class Channel(ABC):
    """Takes every analysed frame in turn, and gives blocks of descriptors."""

    parts: tuple[str, ...] = ()  # the types of descriptor that it gives, if there are several
    pooled: ClassVar[bool] = False  # its dimensions are bins already, and need no vocabulary
    depth: ClassVar[int] = 1  # a descriptor draws on this many steps, the newest first
    lag_frames: ClassVar[int] = 0  # the most by which a block comes after the middle of its span

    def __init__(self, name: str, settings: recipe.Channel, assets: Assets) -> None:
        self.name, self.settings, self.assets = name, settings, assets
        self.block_names = [f"{name}-{part}" for part in self.parts] or [name]
        self.pruner = Pruner(settings.keep, assets.pruning_scales.get(name))

    @abstractmethod
    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        """Return the blocks that this frame completes.

        `saliency` is given for usable frames on which a time step falls, and is otherwise None.
        """

    def hold(self) -> None:  # noqa: B027 (most channels remember nothing)
        """Account for a step that was not analysed, by treating it as a repeat of the last."""

    def weights_for(self, saliency: Floats) -> Floats:
        """Return (pools, N) histogram weights, from the (pools, N) saliency of descriptors."""
        if self.settings.weight == "none":
            return np.ones(saliency.shape, np.float32)
        return floats(saliency)


class FrameChannel(Channel):
    """A channel that processes every frame, and is given the saliency of each usable one.

    Its descriptors come unevenly, so its histograms are normalised over a window, not a step.
    """

    def saliency_at(self, saliency: Saliency, places: Floats) -> Floats:
        """Return the (pools, N) saliency at (N, 2) positions, given as shares of the frame.

        A pool whose map is blank gives NaN.
        """
        values = np.full((len(self.settings.pools), len(places)), np.nan, np.float32)
        for row, pool in zip(values, self.settings.pools, strict=True):
            if not saliency.is_blank(pool):
                level = saliency[pool]
                across, down = (np.minimum(places, 0.999) * level.shape[::-1]).astype(np.intp).T
                row[:] = level[down, across]
        return values

    def blocks(
        self,
        descriptors: Sequence[Floats],
        saliency: Floats,
        centres: Floats,
        radius: float,
        span: tuple[float, float],
    ) -> list[Block]:
        """Return a block for each type of descriptor, all with the same weights and positions."""
        weights = self.weights_for(np.where(np.isnan(saliency), 1, saliency))
        shared = weights, floats(centres), radius, *span, saliency[0]
        return [
            Block(name, floats(own), *shared)
            for name, own in zip(self.block_names, descriptors, strict=True)
        ]


class GridChannel(Channel):
    """Describes the salient patches of each step's frame, each as a square of cells.

    The frame is cut into tiles, and a cell is a square of tiles. So each tile and each cell is
    summed once, however many patches overlap on it.
    """

    cells: ClassVar[int]  # along a patch's side

    def __init__(self, name: str, settings: recipe.Channel, assets: Assets) -> None:
        super().__init__(name, settings, assets)
        self._recent: deque[list[Floats]] = deque(maxlen=self.depth)  # cell means, by scale

    @abstractmethod
    def tiles(self, view: View, grid: Grid) -> Floats | None:
        """Return (rows, columns, F) mean features of the tiles, or None if the frame has none."""

    def finish(self, cells: Floats) -> Floats:
        """Return descriptors from (N, depth × cells² × F) cell means, which may be overwritten."""
        return cells

    def hold(self) -> None:
        if self._recent:
            self._recent.appendleft(self._recent[0])

    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        settings = self.settings
        if view.before is None:
            self._recent.clear()
        if saliency is None:
            return []
        grids = [Grid(view.size, settings.spacing, cell * self.cells) for cell in settings.scales]
        if (tiles := self.tiles(view, grids[0])) is None:
            return []
        means = [_cell_means(tiles, cell) for cell in settings.scales]
        self._recent.extendleft([means] * (1 if self._recent else self.depth))
        maps, blocks = [saliency[pool] for pool in settings.pools], []
        budget = -(-settings.patches // len(grids))
        for scale, (grid, cell) in enumerate(zip(grids, settings.scales, strict=True)):
            if min(grid.tiles) >= grid.span:
                patches = select_patches(grid, maps, budget, settings.weight == "maximum")
                corners, weights, levels = patches.corners, patches.weights, patches.weights[0]
                if not settings.patches and saliency.is_blank(settings.pools[0]):
                    levels = np.full_like(levels, np.nan)
                if settings.keep < 1:
                    kept = self.pruner.survivors(levels)
                    corners, weights, levels = corners[kept], weights[:, kept], levels[kept]
                steps = tuple(step[scale] for step in self._recent)
                descriptors = self.finish(_gathered(steps, corners, cell, self.cells))
                where = grid.centres(corners), grid.radius, view.time, view.time
                blocks.append(
                    Block(self.name, descriptors, self.weights_for(weights), *where, levels)
                )
        return blocks


def gather_cells(tiles: Sequence[Floats], corners: Indices, cell: int, cells: int) -> Floats:
    """Return the (N, len(tiles) × cells² × F) cell means of the patches at (N, 2) `corners`.

    Each of `tiles` is (rows, columns, F). A cell is `cell` tiles wide, and a patch `cells` cells.
    """
    return _gathered(tuple(_cell_means(own, cell) for own in tiles), corners, cell, cells)


def _cell_means(tiles: Floats, cell: int) -> Floats:
    """Return the (rows, columns, F) mean of the cell that starts at each tile, where one fits."""
    return _box_means(tiles, cell) if cell > 1 else tiles


@kernel
def _box_means(tiles: Floats, cell: int) -> Floats:
    rows, columns, features = tiles.shape
    means = np.empty((max(rows - cell + 1, 0), max(columns - cell + 1, 0), features), np.float32)
    strip, share = np.empty(columns * features, np.float32), np.float32(1 / cell**2)
    source, width = tiles.reshape(-1), means.shape[1] * features
    for row in range(len(means)):
        _add_shifted(source[row * len(strip) :], len(strip), cell, np.float32(1), strip)
        _add_shifted(strip, features, cell, share, means.reshape(-1)[row * width :][:width])
    return means


@kernel
def _add_shifted(values: Floats, shift: int, count: int, scale: Float32, sums: Floats) -> None:
    """Fill `sums` with `count` ≥ 2 runs of `values` added up, each starting `shift` later."""
    second = values[shift:]
    for k in range(len(sums)):
        sums[k] = (values[k] + second[k]) * scale
    for run in range(2, count):
        later = values[run * shift :]
        for k in range(len(sums)):
            sums[k] += later[k] * scale


def tile_means(picture: np.ndarray, grid: Grid) -> Floats:
    """Return the (rows, columns, F) mean of each tile of an (H, W, F) picture.

    The picture may have any size, and must cover the grid's frame.
    """
    if picture.shape[1::-1] == grid.tiles and grid.is_whole:
        return floats(picture)
    width, height = (
        round(grid.tiles[axis] * grid.spacing * picture.shape[1 - axis] / grid.frame[axis])
        for axis in (0, 1)
    )
    return floats(cv2.resize(picture[:height, :width], grid.tiles, interpolation=cv2.INTER_AREA))


def _gathered(steps: tuple[Floats, ...], corners: Indices, cell: int, cells: int) -> Floats:
    """Return each patch's cells from each step, row by row, as (N, steps × cells² × F)."""
    # A tuple's length is part of its type, so the copying is compiled for this number of features.
    return _gather(steps, corners, cell, cells, (0,) * steps[0].shape[2])


@kernel
def _gather(
    steps: tuple[Floats, ...], corners: Indices, cell: int, cells: int, per_cell: tuple[int, ...]
) -> Floats:
    columns, features, width = steps[0].shape[1], len(per_cell), cells * cells * len(per_cell)
    descriptors = np.empty((len(corners), len(steps) * width), np.float32)
    target = descriptors.reshape(-1)
    for step in range(len(steps)):
        source = steps[step].reshape(-1)
        for down in range(cells):
            for patch in range(len(corners)):
                # Unsigned indices spare numba its check for negative ones.
                row = (corners[patch, 1] + down * cell) * columns + corners[patch, 0]
                first = np.uint64(row * features)
                at = np.uint64((patch * len(steps) + step) * width + down * cells * features)
                for _ in range(cells):
                    for feature in range(features):
                        target[at + np.uint64(feature)] = source[first + np.uint64(feature)]
                    first, at = first + np.uint64(cell * features), at + np.uint64(features)
    return descriptors
