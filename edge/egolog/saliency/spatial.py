"""The spatial cue: local colour contrast and dominance, in HSV."""

import cv2
import numpy as np

from egolog.numeric import Floats, kernel
from egolog.sources.frame import Image

_WARM_UNTIL_DEG, _WARM_FROM_DEG = 70.0, 340.0  # red, orange and yellow


def spatial_cue(bgr: Image) -> Floats:
    """Return the (H, W) mean of seven colour measures, scaled so that its maximum is 1.

    González-Díaz et al. name the measures but give no formulas, so these are ours. With hue
    distance h in 0..1 (1 for opposite hues) and chroma c = saturation × value, five are means
    over a pixel's eight neighbours:

    - contrast of saturation, |Δ saturation|, and of intensity, |Δ value|;
    - contrast of hue, h × the smaller c, since hue means little where either pixel is dull;
    - contrast of opponents: the same, where h is over 2/3;
    - contrast of warm and cold: the same, where only one of the two is warm.

    The other two are the pixel's own: c if it is warm, and c.
    """
    padded = cv2.copyMakeBorder(bgr, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    cue = _measures(*_hsv(np.asarray(padded, np.uint8)))
    return cue / max(float(cue.max()), 1e-6)


@kernel
def _hsv(bgr: Image) -> tuple[Floats, Floats, Floats]:
    """Return the (H, W) planes of hue in degrees, and of saturation and value in 0..1."""
    planes = np.empty((3, *bgr.shape[:2]), np.float32)
    source, target, tiny = bgr.reshape(-1), planes.reshape(3, -1), np.float32(1e-9)
    for k in range(target.shape[1]):
        b, g, r = (
            np.float32(source[3 * k]),
            np.float32(source[3 * k + 1]),
            np.float32(source[3 * k + 2]),
        )
        most = max(b, g, r)
        span = most - min(b, g, r)
        turn = g - b if most == r else b - r if most == g else r - g
        start = (360 if g < b else 0) if most == r else 120 if most == g else 240
        target[0, k] = np.float32(start) + np.float32(60) * turn / (span + tiny)
        target[1, k], target[2, k] = span / (most + tiny), most * np.float32(1 / 255)
    return planes[0], planes[1], planes[2]


@kernel
def _measures(hue: Floats, saturation: Floats, value: Floats) -> Floats:
    """Return the (H, W) sum of the measures, from (H + 2, W + 2) planes with hue in degrees."""
    height, width = hue.shape[0] - 2, hue.shape[1] - 2
    chroma = saturation * value
    warm = (hue < _WARM_UNTIL_DEG) | (hue >= _WARM_FROM_DEG)
    total = np.zeros((height, width), np.float32)
    one = np.float32(1)
    for y in range(height):
        for down in range(3):
            for across in range(0, 3, 2 if down == 1 else 1):
                for x in range(width):
                    here, there = (y + 1, x + 1), (y + down, x + across)
                    turn = abs(hue[here] - hue[there]) * np.float32(1 / 180)
                    apart = min(turn, one + one - turn)
                    opposed = np.float32(apart > np.float32(2 / 3))
                    counts = one + opposed + np.float32(warm[here] != warm[there])
                    total[y, x] += (
                        abs(saturation[here] - saturation[there])
                        + abs(value[here] - value[there])
                        + counts * apart * min(chroma[here], chroma[there])
                    )
        for x in range(width):
            here = y + 1, x + 1
            total[y, x] = total[y, x] / 8 + chroma[here] * (1 + warm[here])
    return total
