"""A frame that is held as an array."""

from dataclasses import dataclass

from egolog.sources.frame import Image, Size
from egolog.sources.scaling import grey_of, resized

_FEW = 48  # a picture that keeps under one value in this many is cheaper to shrink first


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
