"""A video frame left in the decoder's own format until its pixels are asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, Interpolation

from egolog.sources.frame import Image, Size
from egolog.sources.hdr import HLG, PQ, tone_mapped
from egolog.sources.pixel_format import BT601, BT709, UNSPECIFIED_MATRIX, turned_size
from egolog.sources.planes import Planes
from egolog.sources.scaling import grey_of

_PLANAR = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444)}
_HD_SIDE = 1280


class Reformatter(Protocol):
    """The interface of PyAV's `VideoReformatter`, which a wrapper may also provide."""

    @property
    def reformat(self) -> Callable[..., VideoFrame]: ...


@dataclass(slots=True)
class DecodedFrame:
    """A `Frame` that wraps a picture from FFmpeg's decoder.

    The frames of one video share a reformatter, so use them from one thread.
    """

    picture: VideoFrame
    time: float
    pixel_aspect: float  # a stored pixel's width over its height
    reformatter: Reformatter
    mounting: int = 0  # degrees to turn clockwise, besides any turn that the picture states
    _coding: tuple[int, bool, int] = field(init=False)  # matrix, whether full range, transfer
    _planes: Planes | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        picture = self.picture
        # Like players, take untagged HD for BT.709; swscale takes all untagged video for BT.601.
        if picture.colorspace == UNSPECIFIED_MATRIX:
            picture.colorspace = BT709 if max(picture.width, picture.height) >= _HD_SIDE else BT601
        # Read now, as PyAV alters these while the encoder's thread converts the picture.
        self._coding = picture.colorspace, picture.color_range == ColorRange.JPEG, picture.color_trc

    @property
    def size(self) -> Size:
        return turned_size(self.stored_size, self.quarter_turns)

    @property
    def stored_size(self) -> Size:
        """The size in square pixels, before the picture is rotated upright."""
        return round(self.picture.width * self.pixel_aspect), self.picture.height

    @property
    def quarter_turns(self) -> int:
        """The number of anticlockwise quarter turns that make the picture upright."""
        return round((self.picture.rotation - self.mounting) / 90) % 4

    def bgr(self, size: Size) -> Image:
        image, transfer = self._as_planes().bgr(size), self._coding[2]
        return tone_mapped(image, transfer) if transfer in (HLG, PQ) else image

    def grey(self, size: Size) -> Image:
        is_hdr = self._coding[2] in (HLG, PQ)
        return grey_of(self.bgr(size)) if is_hdr else self._as_planes().grey(size)

    def _as_planes(self) -> Planes:
        if self._planes is None:
            picture, (matrix, full_range, _) = self.picture, self._coding
            layout = picture.format
            full_range |= layout.name.startswith(("yuvj", "gray"))
            if layout.name not in _PLANAR:
                is_rgb = layout.is_rgb or layout.has_palette
                matrix, full_range = (BT601, True) if is_rgb else (matrix, full_range)
                picture = self.reformatter.reformat(
                    picture,
                    picture.width,
                    picture.height,
                    format="yuv444p" if is_rgb else "yuv420p",
                    dst_colorspace=Colorspace.ITU601 if is_rgb else None,
                    src_color_range=ColorRange.JPEG if full_range else ColorRange.MPEG,
                    dst_color_range=ColorRange.JPEG if full_range else ColorRange.MPEG,
                    interpolation=Interpolation.AREA,
                    threads=1,
                )
            y, u, v = (
                np.ndarray(
                    (plane.height, plane.width),
                    np.uint8,
                    memoryview(plane),
                    0,
                    (plane.line_size, 1),
                )
                for plane in picture.planes
            )
            self._planes = Planes(y, u, v, matrix, full_range, self.quarter_turns)
        return self._planes
