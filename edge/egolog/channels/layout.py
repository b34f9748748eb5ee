"""The layout channel, which keeps the position and direction that a bag of words discards."""

from functools import cache

import cv2
import numpy as np

from egolog.channels.base import Block, Channel
from egolog.motion.flow import directions
from egolog.motion.view import View
from egolog.numeric import Floats, floats, kernel
from egolog.saliency.estimator import Saliency

_PLACES, _FLOW_PLACES = (12, 8), (4, 3)  # cells across and down
_SLOW = 0.02  # lengths a second: the size of the bin that stands for stillness


class Layout(Channel):
    """Gives two histograms for each pool, over a coarse grid of the frame.

    `place` holds the saliency itself. `drift` holds 8 directions of the salient residual flow in
    each cell, 8 directions of the camera's pan, and a fixed bin that keeps slow apart from fast.
    """

    parts = ("place", "drift")
    pooled = True

    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        if saliency is None or view.motion is None:
            return []
        motion, pools = view.motion, self.settings.pools
        places = np.empty((len(pools), _PLACES[0] * _PLACES[1]), np.float32)
        drifts = np.empty((len(pools), 8 * _FLOW_PLACES[0] * _FLOW_PLACES[1] + 9), np.float32)
        drifts[:, -9:-1], drifts[:, -1] = directions(motion.pan[None, None])[0] / 4, _SLOW
        for place, drift, pool in zip(places, drifts, pools, strict=True):
            level = saliency[pool]
            down, across = _averagers(level.shape, _PLACES)
            place[:] = (down @ level @ across.T).ravel()
            sums = _weighted_means(motion.directions, level, *_averagers(level.shape, _FLOW_PLACES))
            drift[:-9] = sums / (place.sum() / 8 + 1e-9)
        own_pool, nowhere = np.eye(len(pools), dtype=np.float32), np.empty((0, 2), np.float32)
        return [
            Block(name, rows, own_pool, nowhere, 0, view.time, view.time)
            for name, rows in zip(self.block_names, (places, drifts), strict=True)
        ]


@kernel
def _weighted_means(flow: Floats, level: Floats, down: Floats, across: Floats) -> Floats:
    """Return each cell's mean of (H, W, 8) `flow` times (H, W) `level`, as (cells × 8,)."""
    means = np.zeros((len(down), len(across), 8), np.float32)
    strip = np.empty(flow[0].size, np.float32)
    for row in range(len(down)):
        strip[:] = 0
        for y in range(len(level)):
            if down[row, y]:
                source = flow[y].reshape(-1)
                for x in range(level.shape[1]):
                    for k in range(8):
                        strip[8 * x + k] += source[8 * x + k] * (level[y, x] * down[row, y])
        for column in range(len(across)):
            for x in range(level.shape[1]):
                for k in range(8):
                    means[row, column, k] += strip[8 * x + k] * across[column, x]
    return means.reshape(-1)


@cache
def _averagers(shape: tuple[int, ...], cells: tuple[int, int]) -> tuple[Floats, Floats]:
    return _averager(shape[0], cells[1]), _averager(shape[1], cells[0])


def _averager(pixels: int, cells: int) -> Floats:
    """Return a (cells, pixels) matrix that averages pixels into cells."""
    identity = np.eye(pixels, dtype=np.float32)
    return floats(cv2.resize(identity, (pixels, cells), interpolation=cv2.INTER_AREA))
