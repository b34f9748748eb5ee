"""A Pi camera's frame. It is converted without FFmpeg, which only recording has to load."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from egolog.sources.frame import Image, Size, resized
from egolog.sources.live.camera import Coding
from egolog.sources.stored import BT601, BT709, turned, turned_size

_BLUE_AND_RED_IN_LUMA = {BT601: (0.114, 0.299), BT709: (0.0722, 0.2126)}


@dataclass(frozen=True)
class YuvFrame:
    """A `Frame` held as planar 4:2:0: (height * 3 / 2, stride), whose rows may be padded."""

    pixels: Image
    width: int
    time: float
    coding: Coding

    @property
    def size(self) -> Size:
        return turned_size((self.width, len(self.pixels) * 2 // 3), self.coding.quarter_turns)

    def bgr(self, size: Size) -> Image:
        coding, height = self.coding, len(self.pixels) * 2 // 3
        # A row of the array holds two rows of chroma, each with half of the padding.
        u, v = self.pixels[height:].reshape(2, height // 2, -1)[..., : self.width // 2]
        stored = turned_size(size, coding.quarter_turns)
        yuv = cv2.merge([resized(p, stored) for p in (self.pixels[:height, : self.width], u, v)])
        image = cv2.transform(yuv, _to_bgr(coding.matrix, coding.full_range))
        return turned(np.asarray(image, np.uint8), coding.quarter_turns)


@cache
def _to_bgr(matrix: int, full_range: bool) -> NDArray[np.float64]:
    """(3, 4): from (Y, U, V, 1) to full-range (B, G, R). OpenCV's own knows only BT.601."""
    blue, red = _BLUE_AND_RED_IN_LUMA[matrix]
    luma = np.array([blue, 1 - blue - red, red])
    differences = (np.eye(3)[[0, 2]] - luma) / [[2 - 2 * blue], [2 - 2 * red]]
    black, luma_span, chroma_span = (0, 255, 255) if full_range else (16, 219, 224)
    inverse = np.linalg.inv(np.vstack([luma * luma_span, differences * chroma_span]) / 255)
    return np.column_stack([inverse, -inverse @ [black, 128, 128]])
