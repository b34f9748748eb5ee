"""A video frame left in the decoder's own format until its pixels are asked for."""

from dataclasses import dataclass

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from egolog.sources.frame import Image, Size, resized

# Without full chroma, swscale halves the colour resolution and leaves green 1.5 levels low.
# Without accurate rounding, a picture converted at its own size comes out darker.
_SCALING = Interpolation.AREA | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
_UNSPECIFIED_MATRIX = 2  # AVCOL_SPC_UNSPECIFIED
_HD_SIDE = 1280
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(slots=True)
class DecodedFrame:
    """A `Frame`. Those of one video share a reformatter, so use them from one thread."""

    picture: VideoFrame
    time: float
    pixel_aspect: float  # a stored pixel's width over its height
    reformatter: VideoReformatter

    @property
    def size(self) -> Size:
        return self._turned((round(self.picture.width * self.pixel_aspect), self.picture.height))

    def bgr(self, size: Size) -> Image:
        stored = self._turned(size)
        if self.picture.interlaced_frame:
            # swscale would shrink each field alone and keep the combing; this blends them.
            image = resized(self._converted((stored[0], self.picture.height)), stored)
        else:
            image = self._converted(stored)
        if turns := self._quarter_turns():
            return np.asarray(cv2.rotate(image, _TURNS[turns]), np.uint8)
        return image

    def _converted(self, size: Size) -> Image:
        """Scale and convert in one pass, by the range and matrix that the frame states."""
        picture = self.picture
        # Like players, take untagged HD for BT.709; swscale takes all untagged video for BT.601.
        untagged_hd = (
            picture.colorspace == _UNSPECIFIED_MATRIX
            and max(picture.width, picture.height) >= _HD_SIDE
        )
        converted = self.reformatter.reformat(
            picture,
            *size,
            format="bgr24",
            src_colorspace=Colorspace.ITU709 if untagged_hd else None,
            interpolation=_SCALING,
            threads=1,
        )
        return np.ascontiguousarray(converted.to_ndarray(), np.uint8)

    def _quarter_turns(self) -> int:
        """Anticlockwise, from the stored picture to the upright one."""
        return round(self.picture.rotation / 90) % 4

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._quarter_turns() % 2 else size
