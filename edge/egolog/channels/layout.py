"""Where in the frame the action is, and which way it goes: what a bag of words forgets."""

from functools import cache

import cv2
import numpy as np

from egolog.channels.base import Block, Channel
from egolog.channels.hof import directions
from egolog.motion.view import View
from egolog.numeric import Floats, floats
from egolog.saliency.attention import Saliency

_PLACES, _FLOW_PLACES = (12, 8), (4, 3)  # cells across and down
_SLOW = 0.02  # lengths a second: the size of the bin that stands for stillness


class Layout(Channel):
    """For each pool, two histograms over a coarse grid of the frame.

    `place` holds the saliency itself. `drift` holds 8 directions of the salient residual flow in
    each cell, 8 directions of the camera's pan, and a fixed bin that keeps slow apart from fast.
    """

    parts = ("place", "drift")
    pooled = True

    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        if saliency is None or view.motion is None:
            return []
        maps = [saliency[pool] for pool in self.settings.pools]
        flow, pan = (
            directions(view.motion.residual),
            directions(view.motion.pan[None, None]).ravel(),
        )
        places = [_cell_means(level[..., None], _PLACES) for level in maps]
        drifts = [
            np.hstack(
                [
                    _cell_means(flow * level[..., None], _FLOW_PLACES) / (12 * level.mean() + 1e-9),
                    pan / 4,
                    _SLOW,
                ]
            )
            for level in maps
        ]
        own_pool = floats(np.eye(len(maps)))
        return [
            Block(
                name, floats(rows), own_pool, np.empty((0, 2), np.float32), 0, view.time, view.time
            )
            for name, rows in zip(self.block_names, (places, drifts), strict=True)
        ]


def _cell_means(values: Floats, cells: tuple[int, int]) -> Floats:
    """(down × across × F,) from (H, W, F)."""
    height, width, features = values.shape
    rows = _averager(height, cells[1]) @ values.reshape(height, -1)
    return (_averager(width, cells[0]) @ rows.reshape(-1, width, features)).ravel()


@cache
def _averager(pixels: int, cells: int) -> Floats:
    """(cells, pixels): each pixel's share of each cell's mean."""
    identity = np.eye(pixels, dtype=np.float32)
    return floats(cv2.resize(identity, (pixels, cells), interpolation=cv2.INTER_AREA))
