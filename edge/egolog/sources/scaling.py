"""Image scaling. OpenCV's area averaging is ten times slower than this, except for halving."""

from functools import lru_cache

import cv2
import numpy as np

from egolog.numeric import Indices, kernel
from egolog.sources.frame import Image, Size

_WHOLE = 256  # the weights of the rows that are averaged add up to this


def resized(image: Image, size: Size) -> Image:
    """Return a new image of `size`, averaged by area if smaller, and bilinear if larger."""
    height, width = image.shape[:2]
    if (size[0] >= width and size[1] >= height) or (2 * size[0], 2 * size[1]) == (width, height):
        return np.asarray(cv2.resize(image, size), np.uint8)
    # Whole rows can be averaged many pixels at a time, so the columns are turned into rows.
    turned = _with_rows(cv2.transpose(_with_rows(image, size[1])), size[0])
    return np.asarray(cv2.transpose(turned), np.uint8)


def _with_rows(image: np.ndarray, count: int) -> Image:
    """Return the image resampled to `count` rows."""
    if count >= len(image):
        return np.asarray(cv2.resize(image, (image.shape[1], count)), np.uint8)
    rows = image.reshape(len(image), -1)
    rows.flags.writeable = False  # always read-only, so that numba compiles only one variant
    return _average(rows, *_shares(len(image), count)).reshape(count, *image.shape[1:])


@lru_cache(maxsize=64)
def _shares(rows: int, count: int) -> tuple[Indices, Indices]:
    """Return each new row's first source row, as (count,), and (count, K) weights from there."""
    starts = np.arange(count) * rows / count
    first = starts.astype(np.int64)
    edges = first[:, None] + np.arange(-(-rows // count) + 2) - starts[:, None]
    covered = np.rint(np.clip(edges * count / rows, 0, 1) * _WHOLE)
    return first, np.diff(covered).astype(np.uint16)


@kernel
def _average(rows: Image, first: Indices, weights: Indices) -> Image:
    width = rows.shape[1]
    averaged, sums = np.empty((len(first), width), np.uint8), np.empty(width, np.uint16)
    for y in range(len(first)):
        for x in range(width):
            sums[x] = _WHOLE // 2
        for k in range(weights.shape[1]):
            weight, source = weights[y, k], np.uint64(first[y] + k)
            if weight > 0:  # the last may lie beyond the picture
                for x in range(width):
                    sums[x] += weight * rows[source, x]
        for x in range(width):
            averaged[y, x] = sums[x] // _WHOLE
    return averaged


def grey_of(bgr: Image) -> Image:
    """Convert (H, W, 3) BGR to (H, W) grey."""
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), np.uint8)
