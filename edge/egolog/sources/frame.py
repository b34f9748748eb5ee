"""A timestamped picture whose pixels are made only on demand, at the size asked for."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from egolog.sources.scaling import Image as Image
from egolog.sources.scaling import Size as Size
from egolog.sources.scaling import resized

_FEW = 48  # a picture that keeps under one value in this many is cheaper to shrink first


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

    def grey(self, size: Size) -> Image:
        """Its luma in the same way: (height, width)."""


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

    def grey(self, size: Size) -> Image:
        if size[0] * size[1] * _FEW < self.image.size:
            return grey_of(self.bgr(size))
        return resized(grey_of(self.image), size)


def grey_of(bgr: Image) -> Image:
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), np.uint8)
