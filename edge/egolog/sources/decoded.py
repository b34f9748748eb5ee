"""A video frame left in the decoder's own format until its pixels are asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation

from egolog.sources.frame import Image, Size, resized
from egolog.sources.hdr import HLG, PQ, tone_mapped
from egolog.sources.stored import BT601, BT709, UNSPECIFIED_MATRIX, turned, turned_size

# Without full chroma, swscale halves the colour resolution and leaves green 1.5 levels low.
# Without accurate rounding, a picture converted at its own size comes out darker.
_SCALING = Interpolation.AREA | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
_HD_SIDE = 1280


class Reformatter(Protocol):
    """PyAV's `VideoReformatter`, or something in front of several."""

    @property
    def reformat(self) -> Callable[..., VideoFrame]: ...


@dataclass(slots=True)
class DecodedFrame:
    """A `Frame`. Those of one video share a reformatter, so use them from one thread."""

    picture: VideoFrame
    time: float
    pixel_aspect: float  # a stored pixel's width over its height
    reformatter: Reformatter
    mounting: int = 0  # degrees to turn clockwise, besides any turn that the picture states

    def __post_init__(self) -> None:
        # Like players, take untagged HD for BT.709; swscale takes all untagged video for BT.601.
        if self.picture.colorspace == UNSPECIFIED_MATRIX:
            is_hd = max(self.picture.width, self.picture.height) >= _HD_SIDE
            self.picture.colorspace = BT709 if is_hd else BT601

    @property
    def size(self) -> Size:
        return turned_size(self.stored_size, self.quarter_turns)

    @property
    def stored_size(self) -> Size:
        """In square pixels, before the picture is turned upright."""
        return round(self.picture.width * self.pixel_aspect), self.picture.height

    @property
    def quarter_turns(self) -> int:
        """Anticlockwise, from the stored picture to the upright one."""
        return round((self.picture.rotation - self.mounting) / 90) % 4

    def bgr(self, size: Size) -> Image:
        stored = turned_size(size, self.quarter_turns)
        if self.picture.interlaced_frame:
            # swscale would shrink each field alone and keep the combing; this blends them.
            image = resized(self._converted((stored[0], self.picture.height)), stored)
        else:
            image = self._converted(stored)
        if (transfer := self.picture.color_trc) in (HLG, PQ):
            image = tone_mapped(image, transfer)
        return turned(image, self.quarter_turns)

    def _converted(self, size: Size) -> Image:
        """Scale and convert in one pass, by the range and matrix that the frame states."""
        converted = self.reformatter.reformat(
            self.picture, *size, format="bgr24", interpolation=_SCALING, threads=1
        )
        return np.ascontiguousarray(converted.to_ndarray(), np.uint8)
