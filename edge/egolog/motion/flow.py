"""Dense optical flow, split into the camera's own motion and what moves against it."""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from egolog.motion.camera import fit_camera
from egolog.motion.lucas_kanade import dense_flow
from egolog.numeric import Floats, floats, kernel
from egolog.sources.frame import Image

Flow = NDArray[np.int16]  # (2, H, W), in fixed point

_STEPS_A_PIXEL = np.float32(128)
_EVIDENCE_BLUR = 0.016  # lengths
_FULL_EVIDENCE = 0.03  # a gain in fit of this share of the mean brightness is fully believed


class Motion:
    """The motion between two grey frames, given at each of the later frame's (H, W) pixels.

    Speeds are in lengths a second, where a length is the frame's longer side.
    """

    def __init__(
        self, now: Image, before: Image, seconds: float, origin: Floats, camera: Floats
    ) -> None:
        self.now, self.before = now, before
        self.origin = origin  # (H, W, 2): the x, y at which each pixel lay in `before`
        # `camera` is (2, 3): the affine map that best gives `origin` for the background.
        found = _split(origin, floats(camera), 1 / (max(now.shape) * seconds))
        self.camera_origin: Floats = found[0]  # as `origin`, if only the camera moved
        self.residual: Floats = found[1]  # (H, W, 2): against the background, lengths a second
        self.pan: Floats = found[2]  # (2,): the view's sweep over the scene, lengths a second

    @cached_property
    def directions(self) -> Floats:
        """The residual flow, split into 8 direction bins as an (H, W, 8) array."""
        return directions(self.residual)

    @cached_property
    def evidence(self) -> Floats:
        """How much better the flow fits than the camera's motion, as (H, W); 1 is conclusive."""
        now, before = floats(self.now), floats(self.before)

        def warp_error(origin: Floats) -> np.ndarray:
            """Return the (H, W) warping error, which is NaN for pixels that just came into view."""
            warped = cv2.remap(before, origin, None, cv2.INTER_LINEAR, borderValue=np.nan)
            return cv2.absdiff(warped, now)

        gain = cv2.patchNaNs(warp_error(self.camera_origin) - warp_error(self.origin), 0)
        gain = cv2.GaussianBlur(gain, (0, 0), _EVIDENCE_BLUR * max(now.shape))
        return floats(gain / (_FULL_EVIDENCE * cv2.mean(self.now)[0] + 1e-3))


class MotionEstimator:
    """Measures motion between pairs of equally sized grey frames."""

    def __init__(self, method: str) -> None:
        self.method = method

    def measure(self, now: Image, before: Image, time: float, seconds: float) -> Motion:
        """Return the motion from `before` to `now`, captured `seconds` later at `time`."""
        origin = _origin(self.flow(now, before, time))
        return Motion(now, before, seconds, origin, fit_camera(now, origin))

    def flow(self, now: Image, before: Image, time: float) -> Flow:
        """Return the (2, H, W) flow from `now` back to `before`, in 1/128 of a pixel.

        This is the costly step, so the trainer overrides it with a cache keyed by `time`.
        """
        # Backwards, so that the flow lies on the pixels of the frame being described.
        if self.method != "lucas-kanade":
            flow = cv2.calcOpticalFlowFarneback(now, before, None, 0.5, 3, 15, 3, 5, 1.2, 0)
            return _to_fixed_point(floats(np.moveaxis(flow, 2, 0)))
        return _to_fixed_point(dense_flow(now, before))


@kernel
def directions(vectors: Floats) -> Floats:
    """Split (H, W, 2) vectors into (H, W, 8) amounts along their two nearest of 8 directions.

    Bin k points k × 45° from x towards y. This needs no arctangent.
    """
    bins = np.empty((*vectors.shape[:2], 8), np.float32)
    source, target, zero = vectors.reshape(-1), bins.reshape(-1), np.float32(0)
    for k in range(len(source) // 2):
        x, y = source[2 * k], source[2 * k + 1]
        a, b = np.float32(math.sqrt(2)) * x, np.float32(math.sqrt(2)) * y
        amounts = x - abs(y), min(a, b), y - abs(x), min(-a, b)
        opposed = -x - abs(y), min(-a, -b), -y - abs(x), min(a, -b)
        for turn in range(4):
            target[8 * k + turn] = max(amounts[turn], zero)
            target[8 * k + 4 + turn] = max(opposed[turn], zero)
    return bins


@kernel
def _to_fixed_point(flow: Floats) -> Flow:
    """Convert (2, H, W) flow in pixels to 16-bit fixed point."""
    fixed, most = np.empty(flow.shape, np.int16), np.float32(32767)
    source, target = flow.reshape(-1), fixed.reshape(-1)
    for k in range(len(source)):
        target[k] = np.rint(max(min(source[k] * _STEPS_A_PIXEL, most), -most))
    return fixed


@kernel
def _origin(flow: Flow) -> Floats:
    """Return each pixel's (H, W, 2) position in the previous frame, from fixed-point flow."""
    _, height, width = flow.shape
    origin = np.empty((height, width, 2), np.float32)
    for y in range(height):
        row = origin[y].reshape(-1)
        for x in range(width):
            row[2 * x] = np.float32(x) + np.float32(flow[0, y, x]) / _STEPS_A_PIXEL
            row[2 * x + 1] = np.float32(y) + np.float32(flow[1, y, x]) / _STEPS_A_PIXEL
    return origin


@kernel
def _split(origin: Floats, camera: Floats, per_second: float) -> tuple[Floats, Floats, Floats]:
    """Return the camera's share of `origin`, the residual flow and the pan, as in `Motion`."""
    height, width, _ = origin.shape
    moved, residual, pan = np.empty_like(origin), np.empty_like(origin), np.empty(2, np.float32)
    (a, b, c), (d, e, f) = camera[0], camera[1]
    for y in range(height):
        row = moved[y].reshape(-1)
        for x in range(width):
            row[2 * x] = a * np.float32(x) + b * np.float32(y) + c
            row[2 * x + 1] = d * np.float32(x) + e * np.float32(y) + f
    expected, found, rest = moved.reshape(-1), origin.reshape(-1), residual.reshape(-1)
    for k in range(len(rest)):
        rest[k] = (expected[k] - found[k]) * np.float32(per_second)
    across, down = (width - 1) / 2, (height - 1) / 2
    pan[0] = (a * across + b * down + c - across) * per_second
    pan[1] = (d * across + e * down + f - down) * per_second
    return moved, residual, pan
