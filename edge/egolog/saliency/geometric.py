"""The geometric cue: people look at the middle of the view, and ahead of where they turn."""

import numpy as np

from egolog.numeric import Floats, floats
from egolog.schema.recipe import Cues
from egolog.sources.frame import Size


def geometric_cue(size: Size, pan: Floats | None, settings: Cues) -> Floats:
    """(H, W) in 0..1: a Gaussian at the resting point, moved the way that the camera turns.

    `pan` (2,) is in lengths a second. Degrees become pixels in proportion to the field of view,
    as on the wide lenses that wearables have.
    """
    length = max(size)
    centre = floats(settings.rest) * size - 0.5
    if pan is not None:
        centre = np.clip(centre + pan * settings.lead_s * length, 0, floats(size) - 1)
    sigma = length * settings.sigma_deg / settings.field_of_view_deg
    return gaussian_surface(size, centre, np.full(2, sigma))


def gaussian_surface(size: Size, centre: Floats, sigma: Floats) -> Floats:
    """(H, W), peaking at 1; `centre` and `sigma` are (2,) as x, y in pixels."""
    across, down = (
        floats(np.exp(-0.5 * ((np.arange(size[axis]) - centre[axis]) / sigma[axis]) ** 2))
        for axis in (0, 1)
    )
    return np.outer(down, across)
