"""Farnebäck's optical flow (2003), one level at a time.

OpenCV's version expands both frames on every call and has its own pyramid. A stream needs each
frame expanded only once, and Dense Trajectories needs a median between the levels.
"""

from functools import cache

import cv2
import numpy as np

from egolog.numeric import Floats, floats, kernel

_RADIUS, _SIGMA = 7, 1.5  # of the polynomial fit, in pixels
_WINDOW, _WINDOW_SIGMA = (11, 11), 1.5  # the flow is assumed constant within this window
_ITERATIONS = 2
_BORDER_WEIGHTS = (0.14, 0.14, 0.4472, 0.4472, 0.4472)  # by distance from the border, as in OpenCV


def expand(grey: Floats) -> Floats:
    """Return the (H, W, 5) polynomial expansion of an (H, W) image.

    The five values are the x, y, xx, yy and xy terms of the quadratic fitted around each pixel.
    """
    filters = _filters()
    return floats(
        cv2.merge([cv2.sepFilter2D(grey, -1, *f, borderType=cv2.BORDER_REPLICATE) for f in filters])
    )


def refine(before: Floats, now: Floats, flow: Floats) -> Floats:
    """Return the (H, W, 2) flow in pixels from `before` to `now`, starting from the guess `flow`.

    Both frames are given as their (H, W, 5) polynomial expansions.
    """
    for _ in range(_ITERATIONS):
        equations = _equations(
            before, now, flow, _border_weights(flow.shape[0]), _border_weights(flow.shape[1])
        )
        summed = cv2.GaussianBlur(
            equations, _WINDOW, _WINDOW_SIGMA, borderType=cv2.BORDER_REPLICATE
        )
        flow = _solve(floats(summed))
    return flow


@cache
def _filters() -> list[tuple[Floats, Floats]]:
    """Return the horizontal and vertical filter for each term of the expansion.

    A least-squares fit under Gaussian weights is separable.
    """
    x = np.arange(-_RADIUS, _RADIUS + 1)
    gaussian = np.exp(-0.5 * (x / _SIGMA) ** 2)
    gaussian /= gaussian.sum()
    second, fourth = gaussian @ x**2, gaussian @ x**4
    slope, curvature = gaussian * x / second, gaussian * (x**2 - second) / (fourth - second**2)
    pairs = [
        (slope, gaussian),
        (gaussian, slope),
        (curvature, gaussian),
        (gaussian, curvature),
        (slope, slope),
    ]
    return [(floats(across), floats(down)) for across, down in pairs]


@cache
def _border_weights(length: int) -> Floats:
    """Return (length,) weights that reduce the influence of pixels near the border."""
    weight = np.ones(length, np.float32)
    weight[: len(_BORDER_WEIGHTS)] *= _BORDER_WEIGHTS
    weight[::-1][: len(_BORDER_WEIGHTS)] *= _BORDER_WEIGHTS
    return weight


@kernel
def _equations(before: Floats, now: Floats, flow: Floats, rows: Floats, columns: Floats) -> Floats:
    """Return the (H, W, 5) normal equations for each pixel's displacement."""
    height, width = flow.shape[:2]
    out = np.empty((height, width, 5), np.float32)
    here, there, target = before.reshape(-1), now.reshape(-1), out.reshape(-1)
    one, half, below = np.float32(1), np.float32(0.5), np.uint64(5 * width)
    five = np.uint64(5)
    for y in range(height):
        for x in range(width):
            dx, dy, own = flow[y, x, 0], flow[y, x, 1], np.uint64(5 * (y * width + x))
            fx, fy = np.float32(x) + dx, np.float32(y) + dy
            bx, by = here[own], here[own + np.uint64(1)]
            xx, yy = here[own + np.uint64(2)], here[own + np.uint64(3)]
            xy = here[own + np.uint64(4)]
            if 0 <= fx < width - 1 and 0 <= fy < height - 1:
                left, top = np.int32(fx), np.int32(fy)
                u, v, at = (
                    fx - np.float32(left),
                    fy - np.float32(top),
                    np.uint64(5 * (top * width + left)),
                )
                shares = (one - u) * (one - v), u * (one - v), (one - u) * v, u * v
                bx -= _bilinear(there, at, five, below, shares)
                by -= _bilinear(there, at + np.uint64(1), five, below, shares)
                xx = half * (xx + _bilinear(there, at + np.uint64(2), five, below, shares))
                yy = half * (yy + _bilinear(there, at + np.uint64(3), five, below, shares))
                xy = half * (xy + _bilinear(there, at + np.uint64(4), five, below, shares))
            xy *= half
            weight = (rows[y] * columns[x]) ** 2
            bx, by = half * bx + xx * dx + xy * dy, half * by + xy * dx + yy * dy
            target[own] = weight * (xx * xx + xy * xy)
            target[own + np.uint64(1)] = weight * (xx + yy) * xy
            target[own + np.uint64(2)] = weight * (yy * yy + xy * xy)
            target[own + np.uint64(3)] = weight * (xx * bx + xy * by)
            target[own + np.uint64(4)] = weight * (xy * bx + yy * by)
    return out


@kernel
def _bilinear(
    values: Floats, at: np.uint64, right: np.uint64, below: np.uint64, shares: tuple[float, ...]
) -> float:
    """Interpolate bilinearly between the four values around the flat index `at`."""
    return (  # type: ignore[no-any-return]
        shares[0] * values[at]
        + shares[1] * values[at + right]
        + shares[2] * values[at + below]
        + shares[3] * values[at + below + right]
    )


@kernel
def _solve(equations: Floats) -> Floats:
    """Solve (H, W, 5) normal equations, and return the (H, W, 2) flow in pixels."""
    flow = np.empty((*equations.shape[:2], 2), np.float32)
    rows, target = equations.reshape(-1, 5), flow.reshape(-1, 2)
    for k in range(len(rows)):
        xx, xy, yy, bx, by = (
            np.float64(rows[k, 0]),
            rows[k, 1],
            np.float64(rows[k, 2]),
            rows[k, 3],
            rows[k, 4],
        )
        scale = 1 / (xx * yy - np.float64(xy) ** 2 + 1e-3)
        target[k, 0], target[k, 1] = (
            (yy * bx - np.float64(xy) * by) * scale,
            (xx * by - np.float64(xy) * bx) * scale,
        )
    return flow
