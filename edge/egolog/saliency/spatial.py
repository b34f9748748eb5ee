"""The spatial cue: local colour contrast and dominance, in HSV."""

import cv2
import numpy as np

from egolog.numeric import Floats, floats, kernel
from egolog.sources.frame import Image

_WARM_UNTIL_DEG, _WARM_FROM_DEG = 70.0, 340.0  # red, orange and yellow


def spatial_cue(bgr: Image) -> Floats:
    """(H, W) in 0..1: the mean of seven measures, scaled so that the frame's largest is 1.

    González-Díaz et al. name the measures but give no formulas, so these are ours. With hue
    distance h in 0..1 (1 for opposite hues) and chroma c = saturation × value, five are means
    over a pixel's eight neighbours:

    - contrast of saturation, |Δ saturation|, and of intensity, |Δ value|;
    - contrast of hue, h × the smaller c, since hue means little where either pixel is dull;
    - contrast of opponents: the same, where h is over 2/3;
    - contrast of warm and cold: the same, where only one of the two is warm.

    The other two are the pixel's own: c if it is warm, and c.
    """
    hue, saturation, value = cv2.split(cv2.cvtColor(floats(bgr) / 255, cv2.COLOR_BGR2HSV))
    cue = _measures(*(floats(np.pad(plane, 1, mode="edge")) for plane in (hue, saturation, value)))
    return cue / max(float(cue.max()), 1e-6)


@kernel
def _measures(hue: Floats, saturation: Floats, value: Floats) -> Floats:
    """The sum of the measures, from planes with a border of one pixel; hue in degrees."""
    height, width = hue.shape[0] - 2, hue.shape[1] - 2
    chroma = saturation * value
    warm = (hue < _WARM_UNTIL_DEG) | (hue >= _WARM_FROM_DEG)
    total = np.zeros((height, width), np.float32)
    one = np.float32(1)
    for y in range(height):
        for down in range(3):
            for across in range(3):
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
