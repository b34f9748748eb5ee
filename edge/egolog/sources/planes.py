"""Planar YUV pictures, which are shrunk before they are converted to BGR or grey."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from egolog.sources.frame import Image, Size
from egolog.sources.pixel_format import BT709, turned, turned_size
from egolog.sources.scaling import resized

_BLACK, _LUMA_SPAN, _CHROMA_SPAN = 16, 219, 224  # of video that is not full range
_BT601_SHARES, _BT2020_SHARES = (0.114, 0.299), (0.0593, 0.2627)  # of blue and red in luma
_OTHER_SHARES = {BT709: (0.0722, 0.2126), 7: (0.087, 0.212), 9: _BT2020_SHARES, 10: _BT2020_SHARES}


@dataclass(slots=True)
class Planes:
    """The Y, U and V planes of a picture as a camera or decoder stores them, each of any size."""

    y: Image
    u: Image
    v: Image
    matrix: int  # H.264's code
    full_range: bool
    quarter_turns: int  # anticlockwise, to make it upright

    def bgr(self, size: Size) -> Image:
        """Return the upright picture at `size`, as full-range (height, width, 3) BGR."""
        stored = turned_size(size, self.quarter_turns)
        yuv = cv2.merge([resized(plane, stored) for plane in (self.y, self.u, self.v)])
        image = cv2.transform(yuv, _to_bgr(self.matrix, self.full_range))
        return turned(np.asarray(image, np.uint8), self.quarter_turns)

    def grey(self, size: Size) -> Image:
        """Return the upright (height, width) luma at `size`.

        It uses BT.601's weights whatever the matrix, so that all sources give the same grey.
        """
        stored, (y, u, v, level) = (
            turned_size(size, self.quarter_turns),
            _to_grey(self.matrix, self.full_range),
        )
        luma = resized(self.y, stored)
        if self.matrix in _OTHER_SHARES:
            tint = resized(
                np.asarray(cv2.addWeighted(self.u, u / (u + v), self.v, v / (u + v), 0), np.uint8),
                stored,
            )
            cv2.addWeighted(luma, y, tint, u + v, level, luma)
        elif not self.full_range:
            cv2.addWeighted(luma, y, luma, 0, level, luma)
        return turned(luma, self.quarter_turns)


@cache
def _to_grey(matrix: int, full_range: bool) -> list[float]:
    """Return the coefficients of Y, U, V and 1 that give full-range BT.601 luma."""
    blue, red = _BT601_SHARES
    return [float(factor) for factor in [blue, 1 - blue - red, red] @ _to_bgr(matrix, full_range)]


@cache
def _to_bgr(matrix: int, full_range: bool) -> NDArray[np.float64]:
    """Return the (3, 4) matrix from (Y, U, V, 1) to full-range (B, G, R).

    OpenCV's own conversion supports only BT.601.
    """
    blue, red = _OTHER_SHARES.get(matrix, _BT601_SHARES)
    luma = np.array([blue, 1 - blue - red, red])
    differences = (np.eye(3)[[0, 2]] - luma) / [[2 - 2 * blue], [2 - 2 * red]]
    black, *spans = (0, 255, 255) if full_range else (_BLACK, _LUMA_SPAN, _CHROMA_SPAN)
    inverse = np.linalg.inv(np.vstack([luma * spans[0], differences * spans[1]]) / 255)
    return np.column_stack([inverse, -inverse @ [black, 128, 128]])
