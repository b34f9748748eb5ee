"""A timestamped picture whose pixels are made only on demand, at the size asked for."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Size = tuple[int, int]  # width, height in pixels


class Frame(Protocol):
    """Most frames are skipped and the rest are shrunk, so colour conversion waits for `bgr`."""

    @property
    def time(self) -> float:
        """Seconds; for a file, from its first frame."""

    @property
    def size(self) -> Size:
        """The upright picture's size, in square pixels."""

    def bgr(self, size: Size) -> Image:
        """The upright picture scaled to `size`: (height, width, 3), full range, contiguous."""


@dataclass(frozen=True)
class ArrayFrame:
    """A frame held as a (height, width, 3) BGR array."""

    image: Image
    time: float

    @property
    def size(self) -> Size:
        return self.image.shape[1], self.image.shape[0]

    def bgr(self, size: Size) -> Image:
        return resized(self.image, size)


def resized(image: Image, size: Size) -> Image:
    """Scale without aliasing: by area when shrinking, bilinearly when enlarging."""
    shrinking = size[0] < image.shape[1] or size[1] < image.shape[0]
    how = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=how), np.uint8)
