"""Dense optical flow by Lucas and Kanade's method, coarse to fine.

Each pixel takes the shift that best explains a window around it, allowing for a change of
brightness. Where the window is blank, it keeps the shift of the coarser level. A median at each
level removes stray shifts.
"""

import cv2
import numpy as np

from egolog.numeric import Float32, Floats, floats, kernel
from egolog.sources.frame import Image

_SHORTEST_SIDE = 10  # of the coarsest level
_RADIUS = 2  # pixels from a window's middle to its edge
_ITERATIONS, _MEDIAN = 2, 5
# Squared gradients, in grey levels a pixel, that count as blank. A coarse level's errors double.
_FINE_REGULARISATION, _COARSE_REGULARISATION = 2.0, 30.0


def dense_flow(first: Image, second: Image) -> Floats:
    """Return the (2, H, W) x and y displacement in pixels from `first` to `second`."""
    return _flow(floats(first), floats(second), _FINE_REGULARISATION)


def _flow(first: Floats, second: Floats, regularisation: float) -> Floats:
    """Estimate the flow at half size recursively, and then refine it at this size."""
    height, width = first.shape
    flow = np.zeros((2, height, width), np.float32)
    if min(height, width) >= 2 * _SHORTEST_SIDE:
        coarse = 2 * _flow(
            floats(cv2.pyrDown(first)), floats(cv2.pyrDown(second)), _COARSE_REGULARISATION
        )
        for axis in (0, 1):
            cv2.pyrUp(coarse[axis], flow[axis], (width, height))
    _refine(first, second, flow.reshape(2, -1), np.float32(regularisation))
    for plane in flow:
        cv2.medianBlur(plane, _MEDIAN, plane)
    return flow


@kernel
def _refine(first: Floats, second: Floats, flow: Floats, regularisation: Float32) -> None:
    """Improve (2, H × W) `flow` in place."""
    width, size, picture = first.shape[1], first.size, first.reshape(-1)
    work = np.empty((14, size), np.float32)
    dx, dy, mean_x, mean_y, xx, xy, yy = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
        work[6],
    )
    rhs_x, rhs_y, residual, guess_x, guess_y = work[7], work[8], work[9], work[10], work[11]
    warped, scratch, across, down = work[12], work[13], flow[0], flow[1]
    _gradient(first, dx.reshape(first.shape), dy.reshape(first.shape))
    for k in range(size):
        mean_x[k], mean_y[k], guess_x[k], guess_y[k] = dx[k], dy[k], across[k], down[k]
    for k in range(size):
        xx[k], xy[k], yy[k] = dx[k] * dx[k], dx[k] * dy[k], dy[k] * dy[k]
    for plane in range(2, 7):
        _window_means(work[plane], width, scratch)
    for k in range(size):
        xx[k] += regularisation - mean_x[k] * mean_x[k]
        xy[k] -= mean_x[k] * mean_y[k]
        yy[k] += regularisation - mean_y[k] * mean_y[k]
    for _ in range(_ITERATIONS):
        _warp(second, across, down, warped)
        for k in range(size):  # the change that the whole shift must explain, to first order
            residual[k] = picture[k] - warped[k] + dx[k] * across[k] + dy[k] * down[k]
        for k in range(size):
            rhs_x[k], rhs_y[k] = dx[k] * residual[k], dy[k] * residual[k]
        for plane in range(7, 10):
            _window_means(work[plane], width, scratch)
        for k in range(size):
            rhs_x[k] += regularisation * guess_x[k] - mean_x[k] * residual[k]
        for k in range(size):
            rhs_y[k] += regularisation * guess_y[k] - mean_y[k] * residual[k]
        for k in range(size):
            scale = np.float32(1) / (xx[k] * yy[k] - xy[k] * xy[k])
            across[k] = (yy[k] * rhs_x[k] - xy[k] * rhs_y[k]) * scale
            down[k] = (xx[k] * rhs_y[k] - xy[k] * rhs_x[k]) * scale


@kernel
def _gradient(picture: Floats, dx: Floats, dy: Floats) -> None:
    """Fill (H, W) `dx` and `dy` with central differences, which are 0 across the border."""
    height, width = picture.shape
    for y in range(height):
        row, left, right = dx[y, 1:], picture[y], picture[y, 2:]
        dx[y, 0] = dx[y, width - 1] = 0
        for x in range(width - 2):
            row[x] = np.float32(0.5) * (right[x] - left[x])
        above, below = (picture[y - 1], picture[y + 1]) if 0 < y < height - 1 else (left, left)
        for x in range(width):
            dy[y, x] = np.float32(0.5) * (below[x] - above[x])


@kernel
def _warp(picture: Floats, across: Floats, down: Floats, warped: Floats) -> None:
    """Fill `warped` with `picture` sampled at each displaced pixel, repeating the border."""
    height, width = picture.shape
    flat, one, below = picture.reshape(-1), np.uint32(1), np.uint32(width)
    places, shares = np.empty(width, np.int32), np.empty((2, width), np.float32)
    zero, last_x, last_y = np.float32(0), np.float32(width - 1.001), np.float32(height - 1.001)
    for y in range(height):
        right, lower = across[y * width :], down[y * width :]
        for x in range(width):
            u, v = np.float32(x) + right[x], np.float32(y) + lower[x]
            u, v = min(u, last_x) if u > 0 else zero, min(v, last_y) if v > 0 else zero
            left, top = np.floor(u), np.floor(v)
            places[x] = top * np.float32(width) + left
            shares[0, x], shares[1, x] = u - left, v - top
        row = warped[y * width :]
        for x in range(width):
            at, share = np.uint32(places[x]), shares[0, x]
            upper = flat[at] + share * (flat[at + one] - flat[at])
            under = flat[at + below] + share * (flat[at + below + one] - flat[at + below])
            row[x] = upper + shares[1, x] * (under - upper)


@kernel
def _window_means(plane: Floats, width: int, scratch: Floats) -> None:
    """Box-filter a flat (H × W) plane in place. Windows at the border are moved inwards."""
    side = 2 * _RADIUS + 1
    rows, share = len(plane) // width - side + 1, np.float32(1 / side**2)
    for k in range(rows * width):
        total = plane[k]
        for step in range(1, side):
            total += plane[np.uint64(k + step * width)]
        scratch[k] = total * share
    inner = plane[_RADIUS * width + _RADIUS :]
    for k in range(rows * width - side + 1):
        total = scratch[k]
        for step in range(1, side):
            total += scratch[np.uint64(k + step)]
        inner[k] = total
    grid = plane.reshape(-1, width)
    for y in range(_RADIUS, _RADIUS + rows):
        for x in range(_RADIUS):
            grid[y, x], grid[y, width - 1 - x] = grid[y, _RADIUS], grid[y, width - 1 - _RADIUS]
    for y in range(_RADIUS):
        for x in range(width):
            grid[y, x] = grid[_RADIUS, x]
        for x in range(width):
            grid[_RADIUS + rows + y, x] = grid[_RADIUS + rows - 1, x]
