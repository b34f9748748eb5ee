"""Detection of dark and blurred frames, and correction of exposure and white balance."""

import math

import cv2
import numpy as np

from egolog.numeric import Floats, Indices, floats, kernel
from egolog.schema.events import Visibility
from egolog.sources.frame import Image
from egolog.sources.scaling import grey_of, resized

Gains = list[float]  # for blue, green and red

_THUMBNAIL_PIXELS = 80 * 60
MIN_PIXELS = _THUMBNAIL_PIXELS // 2  # a smaller image is too small for `inspect`
_WHITE_SHARE = 0.98  # the quantile of the pixels that is taken as white
_BLACK, _DIM = 20, 80  # levels of white: too dark to use, and dark enough for noise to show
_EDGE = 0.18  # of white: the Laplacian of a sharp edge in the thumbnail
_ABOVE_NOISE = 5  # times the median Laplacian, which noise alone almost never reaches
_MIN_EDGES = 0.005  # of the pixels
_FAINTEST_STEP = 4  # levels between neighbours

_BALANCED_WHITE = 200.0
_STRONGEST_CAST = 3.0  # between channels; beyond it the scene is coloured, not the light
_DEAD_BAND = 1.25  # the remembered white is never further than this from the frame's own


def inspect(bgr: Image) -> tuple[Visibility, Floats]:
    """Return whether a BGR frame is usable, dark or blurred, and its (3,) white levels.

    The white levels are those of the brightest surfaces, in 0..255. A frame without edges counts as
    blurred or dark, which also covers a blocked lens and a blank wall.
    """
    shrink = max(round(math.sqrt(bgr.size / 3 / _THUMBNAIL_PIXELS)), 1)
    small = resized(bgr, (bgr.shape[1] // shrink, bgr.shape[0] // shrink)) if shrink > 1 else bgr
    white, edges = _white_and_edges(small, cv2.Laplacian(grey_of(small), cv2.CV_16S))
    brightest = max(white.tolist())
    if brightest >= _BLACK and edges >= _MIN_EDGES:
        return "watching", white
    return ("dark" if brightest < _DIM else "blurred"), white


@kernel
def _white_and_edges(bgr: Image, laplacian: np.ndarray) -> tuple[Floats, float]:
    """Return the (3,) white levels, and the share of pixels that lie on an edge."""
    counts, pixels, flat = np.zeros((4, 1024), np.int32), bgr.reshape(-1, 3), laplacian.reshape(-1)
    for pixel in range(len(flat)):
        for colour in range(3):
            counts[colour, pixels[pixel, colour]] += 1
        counts[3, np.uint16(abs(flat[pixel]))] += 1
    white = np.empty(3, np.float32)
    for colour in range(3):
        white[colour] = _quantile_level(counts[colour], _WHITE_SHARE * len(flat))
    level = white.sum() - white.min() - white.max()
    edge = _EDGE * max(level, _DIM)
    if level < _DIM:
        edge = max(edge, _ABOVE_NOISE * _quantile_level(counts[3], len(flat) / 2))
    return white, counts[3, int(edge) + 1 :].sum() / len(flat)


@kernel
def _quantile_level(counts: Indices, below: float) -> int:
    """Return the first level at which a histogram's cumulative count reaches `below`."""
    level, total = 0, counts[0]
    while total < below:
        level += 1
        total += counts[level]
    return level


def is_bright(bgr: Image) -> bool:
    """Return whether a frame is bright enough for the sensor's noise not to show."""
    return float(np.median(inspect(bgr)[1])) >= _DIM


def sharpness(bgr: Image) -> float:
    """Return the share (0..1) of edge strength that more blur would remove, on the worse axis."""
    grey, shares = floats(grey_of(bgr)), []
    for axis, smear in enumerate([(1, 7), (7, 1)]):
        steps, blurred = (np.abs(np.diff(g, axis=axis)) for g in (grey, cv2.blur(grey, smear)))
        edges = steps > _FAINTEST_STEP
        shares.append(np.maximum(steps - blurred, 0)[edges].sum() / max(steps[edges].sum(), 1))
    return float(min(shares))


class WhiteBalancer:
    """Scales each colour channel so that the brightest surfaces of the last seconds are white.

    The memory keeps colours steady while bright objects come and go.
    """

    def __init__(self, memory_s: float = 10.0) -> None:
        self._memory_s = max(memory_s, 1e-6)
        self._time, self._weight = -math.inf, 0.0
        self._log_white = [0.0] * 3

    def gains(self, white: Floats, time: float) -> Gains:
        """Return the blue, green and red gains for a frame with these (3,) white levels."""
        self._weight = self._weight * math.exp((self._time - time) / self._memory_s) + 1
        self._time, band, levels, gains = time, math.log(_DEAD_BAND), white.tolist(), []
        for colour, level in enumerate(levels):
            now = math.log(max(level, max(levels) / _STRONGEST_CAST))
            change = now - self._log_white[colour]
            if self._weight >= 2:  # a brief dip in the light must not drag the memory with it
                change = min(max(change, -band), band)
            self._log_white[colour] += change / self._weight
            remembered = min(max(self._log_white[colour], now - band), now + band)
            gains.append(_BALANCED_WHITE / math.exp(remembered))
        return gains


def balanced(image: Image, gains: Gains | None) -> Image:
    """Return a BGR or grey image scaled by `gains`, or the image itself if there are none."""
    if gains is None:
        return image
    if image.ndim == 3:
        return np.asarray(cv2.transform(image, np.diag(gains)), np.uint8)
    gain = 0.114 * gains[0] + 0.587 * gains[1] + 0.299 * gains[2]
    return np.asarray(cv2.convertScaleAbs(image, alpha=gain), np.uint8)
