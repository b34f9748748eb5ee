"""Dense HOG/HOF: cuboids of 3×3×2 cells on a grid in space and time, at several scales."""

from collections import deque

import cv2
import numpy as np

from egolog.channels.base import Assets, Block, FrameChannel, gather_cells
from egolog.channels.directions import STILL, add_to_tiles, gradient
from egolog.motion.pyramid import SCALE_STEP, scaled_flow
from egolog.motion.view import View
from egolog.numeric import Floats, floats
from egolog.saliency.estimator import Saliency
from egolog.schema import recipe

_LEVELS = 6
_FRAMES_A_CELL = (5, 7)  # the two scales in time
_TILE, _TILES_A_CELL, _CELLS = 3, 2, 3
_SPAN = _TILES_A_CELL * _CELLS  # tiles: 18 pixels of the level
_HOG_BINS, _HOF_BINS = 4, 5
_FLOOR = 1.0  # a cuboid with a smaller norm is not scaled up to unit length


class Cuboids(FrameChannel):
    """Describes cuboids by HOG (72 values) and HOF (90 values), each of unit length.

    HOG has 4 orientations. HOF has 4 directions and a bin for no motion.

    The smallest cuboid is 18×18 pixels by 10 frames, and neighbours overlap by half. Scales are
    √2 apart. The flow is that of Dense Trajectories. A cuboid has the saliency at its centre.
    """

    parts = ("hog", "hof")
    lag_frames = max(_FRAMES_A_CELL)

    def __init__(self, name: str, settings: recipe.Channel, assets: Assets) -> None:
        super().__init__(name, settings, assets)
        # For each frame of the run: its time, its saliency, and each level's tile sums.
        self._frames: deque[tuple[float, Saliency, list[Floats]]] = deque(
            maxlen=2 * max(_FRAMES_A_CELL)
        )
        self._count = 0

    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        if saliency is None or view.before is None:
            self._frames.clear()
            self._count = 0
            return []
        self._frames.append((view.time, saliency, _tiles(view.before, view.flows)))
        self._count += 1
        due = (n for n in _FRAMES_A_CELL if self._count % n == 0 and self._count >= 2 * n)
        return [block for frames in due for block in self._describe(view, frames)]

    def _describe(self, view: View, frames: int) -> list[Block]:
        times, saliencies, tiles = zip(*list(self._frames)[-2 * frames :], strict=True)
        found = []
        for level, own in enumerate(zip(*tiles, strict=True)):
            rows, columns = (
                np.arange(0, side - _SPAN + 1, _SPAN // 2) for side in own[0].shape[:2]
            )
            corners = np.stack(np.meshgrid(columns, rows), axis=2).reshape(-1, 2).astype(np.int32)
            centres = (corners + _SPAN / 2) * _TILE * SCALE_STEP**level
            values = self.saliency_at(saliencies[frames - 1], centres / view.size)
            kept = self.pruner.survivors(values[0])
            halves = [floats(sum(half)) for half in (own[:frames], own[frames:])]
            cells = gather_cells(halves, corners[kept], _TILES_A_CELL, _CELLS)
            found.append((cells, values.T[kept], centres[kept]))
        if not found:
            return []
        cells, values, centres = (np.concatenate(parts) for parts in zip(*found, strict=True))
        by_cell = cells.reshape(len(cells), 2 * _CELLS**2, _HOG_BINS + _HOF_BINS)
        descriptors = [_unit(part) for part in np.split(by_cell, [_HOG_BINS], axis=2)]
        return self.blocks(descriptors, values.T, centres, _SPAN * _TILE / 2, (times[0], times[-1]))


def _tiles(before: View, flows: list[Floats]) -> list[Floats]:
    """Return each level's (rows, columns, 9) sums of HOG and HOF bins over tiles.

    Levels beyond the pyramid are resampled from its last level.
    """
    pyramid, levels = before.pyramid, []
    for level in range(_LEVELS):
        size, last = pyramid.size_at(level), min(level, len(flows) - 1)
        if min(size) < _SPAN * _TILE:
            break
        grey, flow = pyramid.greys[last], flows[last]
        if level > last or flow.shape[1:] != grey.shape:
            grey = np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)
            flow = scaled_flow(flow, size, SCALE_STEP ** (last - level))
        tiles = np.zeros((size[1] // _TILE, size[0] // _TILE, _HOG_BINS + _HOF_BINS), np.float32)
        add_to_tiles(*gradient(grey), _HOG_BINS, 2, -1.0, _TILE, tiles, 0)
        add_to_tiles(flow[0], flow[1], _HOF_BINS - 1, 1, STILL, _TILE, tiles, _HOG_BINS)
        levels.append(tiles)
    return levels


def _unit(cells: Floats) -> Floats:
    """Flatten (N, cells, bins) histograms, and scale each row to at most unit length."""
    flat = cells.reshape(len(cells), cells.shape[1] * cells.shape[2])
    return floats(flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), _FLOOR))
