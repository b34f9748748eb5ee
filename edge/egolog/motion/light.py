"""Whether a frame shows anything, and undoing the camera's exposure and white balance."""

import math

import cv2
import numpy as np

from egolog.numeric import Floats, floats
from egolog.schema.events import Sight
from egolog.sources.frame import Image, resized

_THUMBNAIL_PIXELS = 80 * 60
_WHITE_SHARE = 0.98  # of the pixels are no brighter than what is taken for white
_BLACK, _DIM = 20, 80  # levels of white: too dark to use, and dark enough for noise to show
_EDGE = 0.18  # of white: the Laplacian of a sharp edge in the thumbnail
_ABOVE_NOISE = 5  # times the median Laplacian, which noise alone almost never reaches
_FEWEST_EDGES = 0.005  # of the pixels
_FAINTEST_STEP = 4  # levels between neighbours

_BALANCED_WHITE = 200.0
_STRONGEST_CAST = 3.0  # between channels; beyond it the scene is coloured, not the light
_DEAD_BAND = 1.25  # the remembered white is never further than this from the frame's own


def inspect(bgr: Image) -> tuple[Sight, Floats]:
    """Whether the frame can be used, and the (3,) levels of its brightest surfaces.

    A covered lens and a badly blurred frame have no edges. Nor has a blank wall.
    """
    shrink = max(round(math.sqrt(bgr.size / 3 / _THUMBNAIL_PIXELS)), 1)
    small = resized(bgr, (bgr.shape[1] // shrink, bgr.shape[0] // shrink))
    counts = np.reshape(
        [cv2.calcHist([small], [k], None, [256], [0, 256]) for k in range(3)], (3, -1)
    )
    white = floats(np.argmax(counts.cumsum(axis=1) >= _WHITE_SHARE * small.size / 3, axis=1))
    level = float(np.median(white))
    bends = np.abs(cv2.Laplacian(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), cv2.CV_16S))
    edge = _EDGE * max(level, _DIM)
    if level < _DIM:
        edge = max(edge, _ABOVE_NOISE * float(np.median(bends)))
    edges = np.count_nonzero(bends > edge) / bends.size
    if white.max() >= _BLACK and edges >= _FEWEST_EDGES:
        return "watching", white
    return ("dark" if white.max() < _DIM else "blurred"), white


def is_bright(bgr: Image) -> bool:
    """Whether there is light enough for the sensor's noise not to show."""
    return float(np.median(inspect(bgr)[1])) >= _DIM


def sharpness(bgr: Image) -> float:
    """0 to 1: how much of its edges the picture would lose to more blur, on the worse axis."""
    grey, shares = floats(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)), []
    for axis, smear in enumerate([(1, 7), (7, 1)]):
        steps, blurred = (np.abs(np.diff(g, axis=axis)) for g in (grey, cv2.blur(grey, smear)))
        edges = steps > _FAINTEST_STEP
        shares.append(np.maximum(steps - blurred, 0)[edges].sum() / max(steps[edges].sum(), 1))
    return float(min(shares))


class Balancer:
    """Scales each colour channel so that the brightest surfaces of the last seconds are white.

    The memory keeps colours steady while bright objects come and go.
    """

    def __init__(self, memory_s: float = 10.0) -> None:
        self._memory_s = max(memory_s, 1e-6)
        self._time, self._weight = -math.inf, 0.0
        self._log_white: Floats = np.zeros(3)

    def balance(self, bgr: Image, white: Floats, time: float) -> Image:
        now = np.log(np.maximum(white, white.max() / _STRONGEST_CAST))
        self._weight = self._weight * math.exp((self._time - time) / self._memory_s) + 1
        self._time, band = time, math.log(_DEAD_BAND)
        # A brief dip in the light must not drag the memory with it.
        change = now - self._log_white
        self._log_white += (
            change if self._weight < 2 else np.clip(change, -band, band)
        ) / self._weight
        gains = _BALANCED_WHITE / np.exp(np.clip(self._log_white, now - band, now + band))
        table = np.minimum(np.arange(256)[:, None, None] * gains + 0.5, 255).astype(np.uint8)
        return np.asarray(cv2.LUT(bgr, table), np.uint8)
