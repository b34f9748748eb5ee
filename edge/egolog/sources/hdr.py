"""Tone mapping of high dynamic range video (BT.2100), to look like an ordinary camera's."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from egolog.sources.frame import Image

PQ, HLG = 16, 18  # the codes of H.265 and FFmpeg alike

_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000  # a white card by BT.2408; HLG's reference display
_KNEE = 0.5  # of white; brighter light is squeezed into the range that is left
_GAMMA = 2.4
# Both take blue, green and red of BT.2020.
_LUMINANCE = np.array([[0.0593, 0.6780, 0.2627]], np.float32)
_TO_BT709 = np.array(
    [[1.1187, -0.1006, -0.0181], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5877, 1.6605]], np.float32
)


def tone_mapped(signal: Image, transfer: int) -> Image:
    """Convert (height, width, 3) BGR from BT.2020 with a PQ or HLG transfer to BT.709."""
    light = cv2.LUT(signal, _light_of_levels(transfer))
    if transfer == HLG:  # a display raises the scene's luminance to the power 1.2
        gain = cv2.transform(light, _LUMINANCE) ** 0.2 * (_HLG_PEAK_NITS / _WHITE_NITS)
        light *= gain[..., None]
    light = np.maximum(cv2.transform(light, _TO_BT709), 0)
    # One gain for the three colours keeps the hue of what is bright.
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], _KNEE))
    squeezed = 1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)
    light *= (squeezed / peak)[..., None]
    return np.asarray(cv2.convertScaleAbs(light ** (1 / _GAMMA), alpha=255), np.uint8)


@cache
def _light_of_levels(transfer: int) -> NDArray[np.float32]:
    """Return a (256,) table from signal level to linear light.

    HLG gives scene light in 0..1, and PQ gives multiples of reference white.
    """
    level = np.arange(256) / 255
    if transfer == HLG:
        bright = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.asarray(np.where(level <= 0.5, level**2 / 3, bright), np.float32)
    root = level ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return np.asarray(10_000 / _WHITE_NITS * ratio ** (1 / 0.1593017578125), np.float32)
