"""The hand cue: the ends of the arms, which is where handled objects are.

It assumes no colour. Training finds the colours that move against the background and reach in
from the border, whether those are of skin, sleeves or gloves.
"""

import cv2
import numpy as np

from egolog.numeric import Floats, Indices, floats, kernel
from egolog.sources.frame import Image

COLOUR_BINS = (16, 48, 48)  # of Y, Cr and Cb
ARM_THRESHOLD = 0.4  # on the chance that a colour is an arm's

_ENTRY_SHARE = 2 / 3  # arms come in at the bottom, or by this much of either side
_SMALLEST_ARM, _LARGEST_ARMS = 0.006, 0.45  # of the frame; more is a table of the same colour
_HAND_LENGTH, _FULL_REACH = 0.045, 0.16  # lengths
_SPREAD = 0.055  # lengths: σ of the cue around a hand


def colour_bins(bgr: Image) -> Indices:
    """(H, W) indices into a flattened table of COLOUR_BINS."""
    return _bins(np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb), np.uint8))


def hand_cue(bgr: Image, arm_colours: Floats) -> Floats | None:
    """(H, W) in 0..1, or None if no arm is in view. `arm_colours` has the shape COLOUR_BINS."""
    tips = find_arms(arm_colours.take(colour_bins(bgr)), ARM_THRESHOLD)
    if not tips.any():
        return None
    cue = floats(cv2.GaussianBlur(tips, (0, 0), _SPREAD * max(tips.shape)))
    return cue / float(cue.max())


def find_arms(likeness: Floats, threshold: float) -> Floats:
    """(H, W), positive on the arms and growing towards their ends, from how arm-like pixels are."""
    mask = (cv2.blur(likeness, (3, 3)) > threshold).astype(np.uint8)
    mask = np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)), np.uint8)
    count, regions = cv2.connectedComponents(mask, connectivity=4)
    tips = _weigh_tips(np.asarray(regions, np.int32), count)
    return tips if np.count_nonzero(tips) <= _LARGEST_ARMS * tips.size else np.zeros_like(tips)


@kernel
def _bins(ycrcb: Image) -> Indices:
    bins = np.empty(ycrcb.shape[:2], np.int32)
    for y in range(ycrcb.shape[0]):
        for x in range(ycrcb.shape[1]):
            index = 0
            for axis in range(3):
                index = index * COLOUR_BINS[axis] + ycrcb[y, x, axis] * COLOUR_BINS[axis] // 256
            bins[y, x] = index
    return bins


@kernel
def _weigh_tips(regions: Indices, count: int) -> Floats:
    """Each region that enters from the border gets a weight of up to 1, heaped at its far end."""
    height, width = regions.shape
    reach = _reach(regions)
    furthest, areas, totals = np.zeros(count), np.zeros(count), np.zeros(count)
    inside = np.argwhere(reach < np.inf)
    for y, x in inside:
        furthest[regions[y, x]] = max(furthest[regions[y, x]], reach[y, x])
        areas[regions[y, x]] += 1
    length, tips = max(height, width), np.zeros((height, width), np.float32)
    for y, x in inside:
        if areas[regions[y, x]] >= _SMALLEST_ARM * regions.size:
            short = (furthest[regions[y, x]] - reach[y, x]) / (_HAND_LENGTH * length)
            tips[y, x] = np.exp(-min(short, 30))
            totals[regions[y, x]] += tips[y, x]
    for y, x in inside:
        if tips[y, x]:
            region = regions[y, x]
            tips[y, x] *= min((furthest[region] + 1) / (_FULL_REACH * length), 1) / totals[region]
    return tips


@kernel
def _reach(regions: Indices) -> Floats:
    """(H, W): pixels walked within a region from where arms enter, by sweeps up and down."""
    height, width = regions.shape
    reach = np.full((height + 2, width + 2), np.inf, np.float32)
    for y in range(height):
        for x in range(width):
            at_side = (x == 0 or x == width - 1) and y >= (1 - _ENTRY_SHARE) * height
            if regions[y, x] and (at_side or y == height - 1):
                reach[y + 1, x + 1] = 0
    for rise in (1, -1, 1):
        for row in range(height):
            y = height - row if rise == 1 else row + 1
            for side in (-1, 1):
                for column in range(width):
                    x = column + 1 if side == -1 else width - column
                    if regions[y - 1, x - 1]:
                        straight = min(reach[y + rise, x], reach[y, x + side]) + 1
                        reach[y, x] = min(reach[y, x], straight, reach[y + rise, x + side] + 1.4)
    return reach[1:-1, 1:-1]
