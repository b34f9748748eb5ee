"""A grey frame at scales √2 apart, and the flow at each, as Dense Trajectories defines them."""

import math
from functools import cached_property

import cv2
import numpy as np

from egolog.motion import farneback
from egolog.numeric import Floats, floats
from egolog.sources.frame import Image, Size

SCALE_STEP = math.sqrt(2)

_MOST_LEVELS, _SHORTEST_SIDE = 8, 32
_MEDIAN = 5


class Pyramid:
    def __init__(self, grey: Image) -> None:
        self.greys = [grey]
        while len(self.greys) < _MOST_LEVELS:
            if min(grey.shape) / SCALE_STEP ** len(self.greys) < _SHORTEST_SIDE:
                break
            size = self.size_at(len(self.greys))
            self.greys.append(np.asarray(cv2.resize(self.greys[-1], size), np.uint8))

    def size_at(self, level: int) -> Size:
        height, width = self.greys[0].shape
        return round(width / SCALE_STEP**level), round(height / SCALE_STEP**level)

    @cached_property
    def expansions(self) -> list[Floats]:
        grey, levels = floats(self.greys[0]), []
        for level in range(len(self.greys)):
            sigma = (SCALE_STEP**level - 1) / 2
            side = max(round(5 * sigma) | 1, 3)
            smooth = cv2.GaussianBlur(grey, (side, side), sigma)
            levels.append(farneback.expand(floats(cv2.resize(smooth, self.size_at(level)))))
        return levels


def flows_between(before: Pyramid, now: Pyramid) -> list[Floats]:
    """For each level, (H, W, 2): how far each pixel of `before` moves, in that level's pixels."""
    flows: list[Floats] = []
    for first, second in zip(before.expansions[::-1], now.expansions[::-1], strict=True):
        size = first.shape[1], first.shape[0]
        if flows:
            guess = floats(cv2.resize(flows[0], size)) * np.float32(SCALE_STEP)
        else:
            guess = np.zeros((*first.shape[:2], 2), np.float32)
        parts = cv2.split(farneback.refine(first, second, guess))
        flows.insert(0, floats(cv2.merge([cv2.medianBlur(part, _MEDIAN) for part in parts])))
    return flows
