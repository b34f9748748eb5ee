"""A timestamped picture whose pixels are made only on demand, at the size asked for."""

from typing import Protocol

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

    def grey(self, size: Size) -> Image:
        """Its luma in the same way: (height, width)."""
