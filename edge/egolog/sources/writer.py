"""Writes timestamped pictures as an H.264 MP4 that ordinary players show."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from egolog.errors import EgologError
from egolog.sources.frame import Image, Size
from egolog.sources.pixel_format import BT709

_TICK = Fraction(1, 90_000)


class VideoWriter:
    """A context manager that encodes BGR images, each with its own time, into an MP4 file.

    Frames keep their own times; `rate` is nominal. Pictures are scaled to `size`, an odd side
    of which is rounded up, as 4:2:0 video needs.
    """

    def __init__(self, path: Path, size: Size, rate: float) -> None:
        self._path = path
        self._reformatter = VideoReformatter()
        self._last_tick = -1
        with self._reporting():
            self._container = av.open(f"file:{Path(path).absolute()}", "w", format="mp4")
            self._stream = self._container.add_stream(
                "libx264",
                rate=Fraction(rate).limit_denominator(1001),
                # With B-frames, the stated length of variable-rate video comes out wrong.
                options={"preset": "veryfast", "crf": "20", "bf": "0"},
            )
            codec = self._stream.codec_context
            codec.width, codec.height = (side + side % 2 for side in size)
            codec.pix_fmt = "yuv420p"
            codec.time_base = self._stream.time_base = _TICK
            codec.colorspace = codec.color_primaries = codec.color_trc = BT709  # one code for all
            codec.color_range = ColorRange.MPEG
            codec.thread_count = 1  # x264's output depends on the number of threads
            self._container.start_encoding()

    def write(self, image: Image, time: float) -> None:
        """Add a (height, width, 3) BGR picture at `time` seconds, later than the one before."""
        tick = round(time / _TICK)
        if tick <= self._last_tick:
            raise ValueError(f"frame times must increase from 0, but got {time}")
        picture = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(image, format="bgr24"),
            self._stream.codec_context.width,
            self._stream.codec_context.height,
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        picture.pts = self._last_tick = tick
        picture.time_base = _TICK
        with self._reporting():
            self._container.mux(self._stream.encode(picture))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._reporting(), self._container:
            self._container.mux(self._stream.encode(None))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EgologError(f"{self._path}: cannot be written ({error.strerror})") from None
