"""A grey frame at scales √2 apart, and the flow at each, as Dense Trajectories defines them."""

import math
from functools import cached_property

import cv2
import numpy as np

from egolog.motion import farneback
from egolog.motion.lucas_kanade import dense_flow
from egolog.numeric import Floats, floats
from egolog.sources.frame import Image, Size
from egolog.sources.scaling import resized

SCALE_STEP = math.sqrt(2)

_MAX_LEVELS, _SHORTEST_SIDE = 8, 32
_MEDIAN = 5


class Pyramid:
    """An image pyramid of up to 8 levels, each √2 smaller than the one before."""

    def __init__(self, grey: Image) -> None:
        self.greys = [grey]
        while len(self.greys) < _MAX_LEVELS:
            if min(grey.shape) / SCALE_STEP ** len(self.greys) < _SHORTEST_SIDE:
                break
            size = self.size_at(len(self.greys))
            self.greys.append(np.asarray(cv2.resize(self.greys[-1], size), np.uint8))

    def size_at(self, level: int) -> Size:
        """Return the width and height of a level, even of one beyond the last."""
        height, width = self.greys[0].shape
        return round(width / SCALE_STEP**level), round(height / SCALE_STEP**level)

    @cached_property
    def half(self) -> "Pyramid":
        """The pyramid of the same frame at half its size."""
        height, width = self.greys[0].shape
        return Pyramid(resized(self.greys[0], (width // 2, height // 2)))

    @cached_property
    def expansions(self) -> list[Floats]:
        """Each level's (H, W, 5) polynomial expansion, for Farnebäck's flow."""
        grey, levels = floats(self.greys[0]), []
        for level in range(len(self.greys)):
            sigma = (SCALE_STEP**level - 1) / 2
            side = max(round(5 * sigma) | 1, 3)
            smooth = cv2.GaussianBlur(grey, (side, side), sigma)
            levels.append(farneback.expand(floats(cv2.resize(smooth, self.size_at(level)))))
        return levels


def flows_between(before: Pyramid, now: Pyramid, method: str) -> list[Floats]:
    """Return each level's (2, H, W) flow from `before` to `now`, in that level's pixels.

    The paper's Farnebäck flow is refined at every level. The others are found once, at half the
    frame's size, and each level's is stored at half its size too.
    """
    if method == "farneback":
        return _refined_flows(before, now)
    if method == "half-farneback":
        flow = _refined_flows(before.half, now.half)[0]
    else:
        flow = dense_flow(before.half.greys[0], now.half.greys[0])
    sizes = [(grey.shape[1] // 2, grey.shape[0] // 2) for grey in before.greys]
    return [scaled_flow(flow, size, 2 * size[0] / flow.shape[2]) for size in sizes]


def _refined_flows(before: Pyramid, now: Pyramid) -> list[Floats]:
    flows: list[Floats] = []
    for first, second in zip(before.expansions[::-1], now.expansions[::-1], strict=True):
        if flows:
            guess = scaled_flow(flows[0], (first.shape[1], first.shape[0]), SCALE_STEP)
        else:
            guess = np.zeros((2, *first.shape[:2]), np.float32)
        parts = cv2.split(farneback.refine(first, second, floats(cv2.merge(list(guess)))))
        flows.insert(0, floats([cv2.medianBlur(part, _MEDIAN) for part in parts]))
    return flows


def scaled_flow(flow: Floats, size: Size, gain: float) -> Floats:
    """Return (2, H, W) `flow` resampled to `size` and multiplied by `gain`."""
    scaled = np.empty((2, size[1], size[0]), np.float32)
    for axis in (0, 1):
        cv2.resize(flow[axis], size, scaled[axis])
    scaled *= np.float32(gain)
    return scaled
