"""The colour matrix and the rotation with which a video's pictures are stored."""

import cv2
import numpy as np

from egolog.sources.frame import Image, Size

BT709, UNSPECIFIED_MATRIX, BT601 = 1, 2, 6  # the codes of H.264 and FFmpeg alike
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def turned(image: Image, quarter_turns: int) -> Image:
    """Return the image rotated anticlockwise by 0 to 3 quarter turns."""
    if not quarter_turns:
        return image
    return np.asarray(cv2.rotate(image, _TURNS[quarter_turns]), np.uint8)


def turned_size(size: Size, quarter_turns: int) -> Size:
    """Return the size that a picture has after that many quarter turns."""
    return (size[1], size[0]) if quarter_turns % 2 else size
