"""The ideal cue: true boxes around the handled objects, as a ceiling for the real cues."""

from collections.abc import Iterable

import numpy as np

from egolog.motion.view import Box
from egolog.numeric import Floats
from egolog.sources.frame import Size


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
