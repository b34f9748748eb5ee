"""Smoothing of a noisy cue map into a compact region."""

import cv2
import numpy as np

from egolog.numeric import Floats, floats
from egolog.saliency.geometric import gaussian_surface
from egolog.schema.recipe import Cues

_ITERATIONS = 40
# For each of amplitude, centre x, centre y, width x and width y: which of a profile's three
# derivatives it takes across, and which down.
_ACROSS, _DOWN = [0, 1, 0, 2, 0], [0, 0, 1, 0, 2]


def compact(cue: Floats, settings: Cues) -> Floats:
    """Return a smoothed copy of an (H, W) cue, in 0..1.

    The recipe chooses between a Gaussian blur (lpf) and the best fitting Gaussian surface (fgs).
    """
    if settings.compacting == "fgs":
        amplitude, centre, sigma = fit_gaussian(cue)
        surface = gaussian_surface(cue.shape[1], cue.shape[0], *centre.tolist(), *sigma.tolist())
        return floats(np.minimum(amplitude * surface, 1))
    sigma_pixels = settings.blur * max(cue.shape)
    return floats(cv2.GaussianBlur(cue, (0, 0), sigma_pixels)) if sigma_pixels else cue


def fit_gaussian(cue: Floats) -> tuple[float, Floats, Floats]:
    """Fit an axis-aligned Gaussian to an (H, W) map, and return its amplitude, centre and σ.

    Centre and σ are (2,) as x, y in pixels, and the centre stays in the frame. The fit is by
    Levenberg–Marquardt, starting from the moments of the squared map. The surface is an outer
    product of two profiles, so an iteration costs one thin matrix product.
    """
    size = np.array(cue.shape[::-1])
    values, axes = cue.astype(np.float64), [np.arange(side) for side in size]
    squares = np.square(values)
    if (total := squares.sum()) == 0:
        return 0.0, floats(size / 2), floats(size)
    masses = [squares.sum(axis=axis) / total for axis in (0, 1)]
    centre = [mass @ at for mass, at in zip(masses, axes, strict=True)]
    spread = [masses[k] @ (axes[k] - centre[k]) ** 2 for k in (0, 1)]
    low = np.array([0, 0, 0, *np.log([0.5, 0.5])])
    high = np.array([np.inf, *(size - 1), *np.log(4 * size)])

    def expand(x: Floats) -> tuple[float, Floats, Floats]:
        """Return the squared error less a constant, and both sides of the normal equations."""
        across, down = (_profiles(axes[k], x[1 + k], np.exp(x[3 + k])) for k in (0, 1))
        scale = np.array([1, *[x[0]] * 4])
        normal = (across @ across.T)[_ACROSS][:, _ACROSS] * (down @ down.T)[_DOWN][:, _DOWN]
        normal *= np.outer(scale, scale)
        match = (down @ values @ across.T)[_DOWN, _ACROSS] * scale
        return x[0] ** 2 * normal[0, 0] - 2 * x[0] * match[0], normal, match - x[0] * normal[0]

    x = np.array([total / values.sum(), *centre, *(np.log(2 * np.add(spread, 0.25)) / 2)])
    (error, normal, descent), damping = expand(x), 1e-2
    for _ in range(_ITERATIONS):
        damped = normal + np.diag(damping * np.diag(normal) + 1e-12)
        trial = np.clip(x + np.linalg.solve(damped, descent), low, high)
        if (expanded := expand(trial))[0] >= error:
            damping *= 10
            continue
        gain = error - expanded[0]
        x, (error, normal, descent), damping = trial, expanded, damping / 10
        if gain < 1e-6 * total:
            break
    return float(x[0]), floats(x[1:3]), floats(np.exp(x[3:]))


def _profiles(at: np.ndarray, centre: float, sigma: float) -> Floats:
    """Return (3, len(at)) rows: a Gaussian, and its derivatives by the centre and by log σ."""
    z = (at - centre) / sigma
    return np.asarray(np.exp(-0.5 * z**2) * [np.ones_like(z), z / sigma, z**2])
