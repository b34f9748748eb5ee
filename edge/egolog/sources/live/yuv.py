"""A Pi camera's frame, which is converted without FFmpeg so that only recording loads that."""

from dataclasses import dataclass

from egolog.sources.frame import Image, Size
from egolog.sources.live.camera import StreamFormat
from egolog.sources.pixel_format import turned_size
from egolog.sources.planes import Planes


@dataclass(frozen=True)
class YuvFrame:
    """A `Frame` in planar YUV 4:2:0. `pixels` is (height * 3 / 2, stride), and may be padded."""

    pixels: Image
    width: int
    time: float
    stream_format: StreamFormat

    @property
    def size(self) -> Size:
        return turned_size(
            (self.width, len(self.pixels) * 2 // 3), self.stream_format.quarter_turns
        )

    def bgr(self, size: Size) -> Image:
        return self._planes().bgr(size)

    def grey(self, size: Size) -> Image:
        return self._planes().grey(size)

    def _planes(self) -> Planes:
        stream_format, height = self.stream_format, len(self.pixels) * 2 // 3
        # A row of the array holds two rows of chroma, each with half of the padding.
        u, v = self.pixels[height:].reshape(2, height // 2, -1)[..., : self.width // 2]
        y = self.pixels[:height, : self.width]
        return Planes(
            y, u, v, stream_format.matrix, stream_format.full_range, stream_format.quarter_turns
        )
