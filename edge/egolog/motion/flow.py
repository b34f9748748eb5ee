"""Dense optical flow, split into the camera's own motion and what moves against it."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from egolog.numeric import Flags, Floats, floats
from egolog.sources.frame import Image

Flow = NDArray[np.int16]  # (H, W, 2), in fixed point

_STEPS_A_PIXEL = 128
_FIT_POINTS_ACROSS = 30
_CENTRE_LEFT_OUT = 0.5  # of the half-axes: hands and objects move there, not the background
_TEXTURED_SHARE = 0.4  # flow on blank surfaces is a guess, so only the rest votes
_INLIER_LENGTHS = 0.0045


@dataclass(frozen=True)
class Motion:
    """How the picture moved between two grey frames, on the later frame's (H, W) pixels."""

    now: Image
    before: Image
    seconds: float
    origin: Floats  # (H, W, 2): the x, y at which each pixel lay in `before`
    camera: Floats  # (2, 3): the affine map that best gives `origin` for the background

    @cached_property
    def camera_origin(self) -> Floats:
        """(H, W, 2): where each pixel lay in `before` if only the camera moved."""
        return floats(cv2.transform(_pixel_grid(self.now.shape), self.camera))

    @cached_property
    def residual(self) -> Floats:
        """(H, W, 2): velocity against the background, in lengths a second."""
        return (self.camera_origin - self.origin) * self._per_second

    @property
    def pan(self) -> Floats:
        """(2,): the velocity at which the view sweeps over the scene, in lengths a second."""
        centre = (floats(self.now.shape[::-1]) - 1) / 2
        return floats(self.camera @ np.append(centre, 1) - centre) * self._per_second

    @property
    def _per_second(self) -> float:
        return 1 / float(max(self.now.shape) * self.seconds)


class MotionMeter:
    """Measures motion between pairs of equally sized grey frames."""

    def __init__(self, method: str) -> None:
        self._method = method
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)

    def measure(self, now: Image, before: Image, time: float, seconds: float) -> Motion:
        """`now` was seen at `time`, which is `seconds` after `before`."""
        flow, camera = self.flow_and_camera(now, before, time)
        return Motion(now, before, seconds, _origin(flow), camera)

    def flow_and_camera(self, now: Image, before: Image, time: float) -> tuple[Flow, Floats]:
        """The costly part, in a form that is small enough for the trainer to cache by `time`."""
        # Backwards, so that the flow lies on the pixels of the frame being described.
        if self._method == "farneback":
            flow = cv2.calcOpticalFlowFarneback(now, before, None, 0.5, 3, 15, 3, 5, 1.2, 0)
        else:
            self._dis.setFinestScale(0)  # the frames are small already
            flow = self._dis.calc(now, before, None)  # type: ignore[call-overload]
        fixed = np.rint(np.clip(flow * _STEPS_A_PIXEL, -32767, 32767)).astype(np.int16)
        return fixed, _fit_camera(now, _origin(fixed))


def _origin(flow: Flow) -> Floats:
    return floats(flow) / _STEPS_A_PIXEL + _pixel_grid(flow.shape[:2])


def _fit_camera(grey: Image, origin: Floats) -> Floats:
    """RANSAC on the best textured points of a sparse grid, the frame's centre left out."""
    rows, columns = _fit_points(grey.shape)
    texture = cv2.cornerMinEigenVal(grey, 3)[rows, columns]
    best = np.argsort(-texture, kind="stable")[: round(len(texture) * _TEXTURED_SHARE)]
    points = rows[best], columns[best]
    affine, _ = cv2.estimateAffine2D(
        _pixel_grid(grey.shape)[points],
        origin[points],
        ransacReprojThreshold=_INLIER_LENGTHS * max(grey.shape),
        maxIters=200,
    )
    return floats(np.eye(2, 3) if affine is None or not np.isfinite(affine).all() else affine)


@cache
def _pixel_grid(shape: tuple[int, ...]) -> Floats:
    """(H, W, 2): each pixel's own x, y."""
    return floats(np.moveaxis(np.indices(shape)[::-1], 0, 2))


@cache
def _fit_points(shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    stride = max(round(max(shape) / _FIT_POINTS_ACROSS), 1)
    grid, half = _pixel_grid(shape), floats(shape[::-1]) / 2
    outer: Flags = np.linalg.norm((grid - half) / half, axis=2) > _CENTRE_LEFT_OUT
    return np.nonzero(outer & (grid % stride == stride // 2).all(axis=2))
