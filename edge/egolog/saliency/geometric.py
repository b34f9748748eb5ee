"""The cues that come from geometry and not from pixels: the centre prior, and true boxes.

People look at the middle of the view, and ahead of where they turn.
"""

import math
from collections.abc import Iterable

import numpy as np

from egolog.motion.view import Box
from egolog.numeric import Floats, kernel
from egolog.schema.recipe import Cues
from egolog.sources.frame import Size


def geometric_cue(size: Size, pan: Floats | None, settings: Cues) -> Floats:
    """Return an (H, W) Gaussian in 0..1 at the resting point, shifted as the camera turns.

    `pan` (2,) is in lengths a second. Degrees become pixels in proportion to the field of view,
    as on the wide lenses that wearables have.
    """
    length = max(size)
    x, y = (rest * side - 0.5 for rest, side in zip(settings.rest, size, strict=True))
    if pan is not None:
        across, down = (speed * settings.lead_s * length for speed in pan.tolist())
        x, y = min(max(x + across, 0.0), size[0] - 1.0), min(max(y + down, 0.0), size[1] - 1.0)
    sigma = length * settings.sigma_deg / settings.field_of_view_deg
    return gaussian_surface(*size, x, y, sigma, sigma)


@kernel
def gaussian_surface(
    width: int, height: int, x: float, y: float, sigma_x: float, sigma_y: float
) -> Floats:
    """Return an (H, W) Gaussian that peaks at 1. All arguments are in pixels."""
    surface, across = np.empty((height, width), np.float32), np.empty(width, np.float32)
    for column in range(width):
        across[column] = math.exp(-0.5 * ((column - x) / sigma_x) ** 2)
    for row in range(height):
        down = np.float32(math.exp(-0.5 * ((row - y) / sigma_y) ** 2))
        for column in range(width):
            surface[row, column] = down * across[column]
    return surface


def box_cue(size: Size, boxes: Iterable[Box]) -> Floats:
    """Return an (H, W) map that is 1 on every pixel that a box touches, and 0 elsewhere.

    The boxes are the true ones around the handled objects, so this cue is an upper bound for the
    others.
    """
    mask = np.zeros(size[::-1], np.float32)
    for box in boxes:
        left, top = np.floor(np.multiply(box[:2], size)).astype(int)
        right, bottom = np.ceil(np.multiply(box[2:], size)).astype(int)
        mask[top:bottom, left:right] = 1
    return mask
