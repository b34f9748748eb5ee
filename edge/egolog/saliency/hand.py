"""The hand cue: the ends of the arms, which is where handled objects are.

It assumes no colour. Training finds the colours that move against the background and reach in
from the border, whether those are of skin, sleeves or gloves.
"""

import math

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
_SQUARE = np.ones((3, 3), np.uint8)


def colour_bins(bgr: Image) -> Indices:
    """Return each pixel's index into a flattened table of shape COLOUR_BINS, as (H, W)."""
    return _bins(np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb), np.uint8))


def hand_cue(bgr: Image, arm_colours: Floats) -> Floats | None:
    """Return an (H, W) map in 0..1 that peaks at the hands, or None if no arm is in view.

    `arm_colours` has the shape COLOUR_BINS, and holds the probability that a colour is an arm's.
    """
    tips = find_arms(arm_colours.take(colour_bins(bgr)), ARM_THRESHOLD)
    if not cv2.hasNonZero(tips):
        return None
    cue = floats(cv2.GaussianBlur(tips, (0, 0), _SPREAD * max(tips.shape)))
    return cue / float(cue.max())


def find_arms(probability: Floats, threshold: float) -> Floats:
    """Return an (H, W) map that is positive on the arms and grows towards the hands.

    `probability` (H, W) is the probability that each pixel belongs to an arm.
    """
    mask = (cv2.blur(probability, (3, 3)) > threshold).astype(np.uint8)
    mask = np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SQUARE), np.uint8)
    count, regions = cv2.connectedComponents(mask, connectivity=4)
    tips = _weigh_tips(np.asarray(regions, np.int32), count)
    return tips if cv2.countNonZero(tips) <= _LARGEST_ARMS * tips.size else np.zeros_like(tips)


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
    """Return (H, W) weights that are concentrated at the far end of each arm.

    `regions` labels connected components. One that enters from the border weighs up to 1 in all.
    """
    height, width = regions.shape
    reach, length = _reach(regions), max(height, width)
    furthest, areas, totals = np.zeros(count), np.zeros(count), np.zeros(count)
    tips, places, inside = (
        np.zeros((height, width), np.float32),
        np.empty((regions.size, 2), np.uint32),
        0,
    )
    for y in range(height):
        for x in range(width):
            if reach[y, x] < np.inf:
                furthest[regions[y, x]] = max(furthest[regions[y, x]], reach[y, x])
                areas[regions[y, x]] += 1
                places[inside, 0], places[inside, 1] = y, x
                inside += 1
    for k in range(inside):
        y, x = places[k, 0], places[k, 1]
        if areas[regions[y, x]] >= _SMALLEST_ARM * regions.size:
            short = (furthest[regions[y, x]] - reach[y, x]) / (_HAND_LENGTH * length)
            tips[y, x] = math.exp(np.float32(-min(short, 30)))
            totals[regions[y, x]] += tips[y, x]
    for k in range(inside):
        y, x = places[k, 0], places[k, 1]
        if tips[y, x]:
            region = regions[y, x]
            tips[y, x] *= min((furthest[region] + 1) / (_FULL_REACH * length), 1) / totals[region]
    return tips


@kernel
def _reach(regions: Indices) -> Floats:
    """Return (H, W) geodesic distances in pixels from where each region enters the frame.

    They are infinite for the background, and for regions that do not touch an entry border.
    """
    height, width = regions.shape
    reach = np.full((height + 2, width + 2), np.inf, np.float32)
    filled, counts = np.empty((height, width), np.int32), np.zeros(height, np.int32)  # by row
    for y in range(height):
        for x in range(width):
            if not regions[y, x]:
                continue
            filled[y, counts[y]] = x + 1
            counts[y] += 1
            at_side = (x == 0 or x == width - 1) and y >= (1 - _ENTRY_SHARE) * height
            if at_side or y == height - 1:
                reach[y + 1, x + 1] = 0
    for rise in (1, -1, 1):
        for row in range(height):
            y = height - row if rise == 1 else row + 1
            own, last, columns = reach[y], reach[y + rise], filled[y - 1, : counts[y - 1]]
            for side in (-1, 1):
                for k in range(len(columns)):
                    x = columns[k if side == -1 else len(columns) - 1 - k]
                    slanted = min(own[x], last[x] + np.float32(1), last[x + side] + np.float32(1.4))
                    own[x] = min(slanted, own[x + side] + np.float32(1))
    return reach[1:-1, 1:-1]
