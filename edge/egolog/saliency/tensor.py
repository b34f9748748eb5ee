"""The invariants of the space-time structure tensor, as cues (Vig, Dorr and Cox 2012).

H lights up any change, such as an edge. S needs change in two directions, as at a corner or an
edge that appears. K needs all three, as at a corner that blinks.
"""

import math
from functools import cached_property

import cv2
import numpy as np

from egolog.numeric import Floats, floats, kernel
from egolog.sources.frame import Image, Size
from egolog.sources.scaling import resized

LAG = 7  # frames

_TAPS = 2 * LAG + 1
_BINOMIAL = floats([math.comb(_TAPS - 1, k) / 2 ** (_TAPS - 1) for k in range(_TAPS)])


class StructureTensor:
    """Takes every frame of an unbroken run, and describes the one `LAG` frames back.

    The paper names no derivative. Ours is central in space, and in time the step from the frame
    before, which adds no lag. Spatial borders repeat.
    """

    def __init__(self) -> None:
        self._last: Floats | None = None
        self._products: Floats = np.empty(0, np.float32)  # (taps, H, W, 6), as a ring
        self._count = 0

    def push(self, grey: Image) -> None:
        """Add the next (H, W) grey frame of the run."""
        half = floats(resized(grey, (grey.shape[1] // 2, grey.shape[0] // 2)))
        if self._last is None:
            self._products, self._last = np.empty((_TAPS, *half.shape, 6), np.float32), half
        _multiply(np.pad(half, 1, "edge"), self._last, self._products[self._count % _TAPS])
        self._last, self._count = half, self._count + 1
        vars(self).pop("invariants", None)

    @cached_property
    def invariants(self) -> Floats | None:
        """The (3, H/2, W/2) invariants H, S and K, or None until enough frames have come."""
        if self._count < _TAPS:
            return None
        weights = np.roll(_BINOMIAL, self._count % _TAPS)
        in_time = (weights @ self._products.reshape(_TAPS, -1)).reshape(self._products.shape[1:])
        tensor = cv2.sepFilter2D(in_time, -1, _BINOMIAL, _BINOMIAL, borderType=cv2.BORDER_REPLICATE)
        return _invariants(floats(tensor))


def tensor_cue(invariant: Floats, size: Size) -> Floats:
    """Return the invariant's eighth root, scaled to a maximum of 1 and resized to `size`."""
    root = np.sqrt(np.sqrt(np.sqrt(invariant)))
    return floats(
        cv2.resize(root / max(float(root.max()), 1e-6), size, interpolation=cv2.INTER_AREA)
    )


@kernel
def _multiply(padded: Floats, last: Floats, products: Floats) -> None:
    half = np.float32(0.5)
    for y in range(last.shape[0]):
        for x in range(last.shape[1]):
            dx = half * (padded[y + 1, x + 2] - padded[y + 1, x])
            dy = half * (padded[y + 2, x + 1] - padded[y, x + 1])
            dt = padded[y + 1, x + 1] - last[y, x]
            for k, product in enumerate((dx * dx, dy * dy, dt * dt, dx * dy, dx * dt, dy * dt)):
                products[y, x, k] = product


@kernel
def _invariants(tensor: Floats) -> Floats:
    """Return (3, H, W): a third of the trace, the sum of principal minors, and the determinant."""
    out = np.empty((3, *tensor.shape[:2]), np.float32)
    for y in range(tensor.shape[0]):
        for x in range(tensor.shape[1]):
            xx, yy, tt = (
                np.float64(tensor[y, x, 0]),
                np.float64(tensor[y, x, 1]),
                np.float64(tensor[y, x, 2]),
            )
            xy, xt, yt = (
                np.float64(tensor[y, x, 3]),
                np.float64(tensor[y, x, 4]),
                np.float64(tensor[y, x, 5]),
            )
            minor = yy * tt - yt * yt
            out[0, y, x] = (xx + yy + tt) / 3
            out[1, y, x] = max(minor + xx * tt - xt * xt + xx * yy - xy * xy, 0)
            out[2, y, x] = max(xx * minor - xy * (xy * tt - yt * xt) + xt * (xy * yt - yy * xt), 0)
    return out
