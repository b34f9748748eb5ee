"""A timestamped picture whose pixels are made only on demand, at the size asked for."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Size = tuple[int, int]  # width, height in pixels

MAX_STILL_PIXELS = 120_000_000


class Frame(Protocol):
    """The interface of a video frame or a still.

    Most frames are skipped and the rest are shrunk, so pixels are converted only on request.
    """

    @property
    def time(self) -> float:
        """The frame's time in seconds. A file's first frame is at 0."""

    @property
    def size(self) -> Size:
        """The upright picture's size, in square pixels."""

    def bgr(self, size: Size) -> Image:
        """Return the upright picture at `size`, as contiguous full-range (height, width, 3) BGR."""

    def grey(self, size: Size) -> Image:
        """Return the upright picture's luma at `size`, as (height, width)."""
