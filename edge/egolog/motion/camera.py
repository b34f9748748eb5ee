"""Estimation of the camera's motion, as the affine map that most of the background follows."""

from functools import cache

import numpy as np

from egolog.numeric import Floats, Indices, floats, kernel
from egolog.sources.frame import Image

_POINTS_ACROSS = 30
_CENTRE_LEFT_OUT = 0.5  # of the half-axes: hands and objects move there, not the background
_TEXTURED_SHARE = 0.4  # flow on blank surfaces is a guess, so only the rest votes
_INLIER_LENGTHS = 0.0045
_DRAWS = floats(np.random.default_rng(0).random((60, 3)) * 0.9999)


def fit_camera(grey: Image, origin: Floats) -> Floats:
    """Return the (2, 3) affine map from a pixel's x, y to its position in the previous frame.

    `grey` is the (H, W) frame, and `origin` (H, W, 2) gives each pixel's previous position by
    optical flow. The map is fitted by RANSAC to the best textured points of a sparse grid.
    """
    points = _textured(grey, origin, _grid_points(grey.shape))
    return _ransac(points, _DRAWS, _INLIER_LENGTHS * max(grey.shape))


@cache
def _grid_points(shape: tuple[int, ...]) -> Indices:
    """Return the (N, 2) x, y of a grid that omits the frame's centre and a two-pixel border."""
    stride = max(round(max(shape) / _POINTS_ACROSS), 1)
    axes = (np.arange(2, side - 2, stride) for side in shape[::-1])
    points, half = np.stack(np.meshgrid(*axes), axis=2).reshape(-1, 2), np.divide(shape[::-1], 2)
    return np.asarray(points[np.linalg.norm((points - half) / half, axis=1) > _CENTRE_LEFT_OUT])


@kernel
def _textured(grey: Image, origin: Floats, points: Indices) -> Floats:
    """Return the best textured points as (4, M) rows: x, y, previous x and previous y.

    Texture is measured by the smaller eigenvalue of the gradients' covariance.
    """
    texture = np.empty(len(points), np.float32)
    for k in range(len(points)):
        near = grey[points[k, 1] - 2 :, points[k, 0] - 2 :]
        xx = xy = yy = np.int64(0)
        for y in range(1, 4):
            for x in range(1, 4):
                dx = np.int32(near[y, x + 1]) - np.int32(near[y, x - 1])
                dy = np.int32(near[y + 1, x]) - np.int32(near[y - 1, x])
                xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
        texture[k] = xx + yy - np.sqrt((xx - yy) ** 2 + 4 * xy * xy)
    chosen, count = np.empty((4, len(points)), np.float32), 0
    for k in range(len(points)):
        better = np.int32(0)
        for other in range(len(points)):
            better = np.int32(better + (texture[other] > texture[k]))
        if better < _TEXTURED_SHARE * len(points):
            x, y = points[k, 0], points[k, 1]
            chosen[0, count], chosen[1, count] = x, y
            chosen[2, count], chosen[3, count] = origin[y, x, 0], origin[y, x, 1]
            count += 1
    return chosen[:, :count].copy()


@kernel
def _ransac(points: Floats, draws: Floats, tolerance: float) -> Floats:
    """Return the (2, 3) least-squares affine map for the inliers of the best random triple.

    `points` is (4, M), `draws` is (trials, 3) random numbers in 0..1, and `tolerance` is in pixels.
    """
    count = points.shape[1]
    affine, members = np.zeros((2, 3), np.float32), np.empty(count, np.int64)
    best, agree, most = np.zeros(count, np.bool_), np.empty(count, np.bool_), np.int32(0)
    for draw in draws:
        for k in range(3):
            members[k] = int(draw[k] * count)
        if _fit(points, members[:3], affine):
            (a, b, c), (d, e, f), votes = affine[0], affine[1], np.int32(0)
            for k in range(count):
                x = a * points[0, k] + b * points[1, k] + c - points[2, k]
                y = d * points[0, k] + e * points[1, k] + f - points[3, k]
                agree[k] = x * x + y * y <= np.float32(tolerance**2)
                votes = np.int32(votes + agree[k])
            if votes > most:
                best, agree, most = agree, best, votes
    found = 0
    for k in range(count):
        members[found] = k
        found += best[k]
    if not _fit(points, members[:found], affine):
        affine[:] = 0
        affine[0, 0] = affine[1, 1] = 1
    return affine


@kernel
def _fit(points: Floats, members: Indices, affine: Floats) -> bool:
    """Fit `affine` in place to the points indexed by `members`.

    Return False if they are collinear.
    """
    mean_x = mean_y = xx = xy = yy = 0.0
    for k in members:
        mean_x, mean_y = mean_x + points[0, k] / len(members), mean_y + points[1, k] / len(members)
    for k in members:
        x, y = points[0, k] - mean_x, points[1, k] - mean_y
        xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
    determinant = xx * yy - xy * xy
    if determinant < 0.1:
        return False
    for axis in range(2):
        mean = by_x = by_y = 0.0
        for k in members:
            target = points[2 + axis, k]
            mean += target / len(members)
            by_x += target * (points[0, k] - mean_x)
            by_y += target * (points[1, k] - mean_y)
        a, b = (yy * by_x - xy * by_y) / determinant, (xx * by_y - xy * by_x) / determinant
        affine[axis, 0], affine[axis, 1], affine[axis, 2] = a, b, mean - a * mean_x - b * mean_y
    return True
