"""Encode H.264 in software, for cameras that have no encoder of their own."""

import math
from fractions import Fraction
from queue import SimpleQueue

import av
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, Interpolation

from egolog.sources.decoded import DecodedFrame
from egolog.sources.live.camera import Packet, StreamFormat
from egolog.sources.live.encoder_thread import ThreadedEncoder
from egolog.sources.live.packets import BITRATE, MOST_PIXELS, PacketQueue
from egolog.sources.live.timing import RateLimiter

_BACKLOG = 4  # frames; an encoder that falls further behind skips some
_TICK = Fraction(1, 90_000)
_X264 = {
    "preset": "ultrafast",
    "tune": "zerolatency",  # no B-frames, and each picture comes out as it goes in
    "crf": "20",
    "maxrate": str(BITRATE),
    "bufsize": str(2 * BITRATE),
    "forced-idr": "1",
}


class SoftwareEncoder(ThreadedEncoder):
    """Encodes with x264. Leaving the `with` block finishes the frames still queued."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self._rate = rate

    def offer(self, frame: DecodedFrame, queue: PacketQueue | None) -> None:
        """Submit the frame to be encoded onto `queue`, unless that is None. This never blocks."""
        self.follow(queue)
        if self._inbox and self._inbox.qsize() < _BACKLOG:
            self._inbox.put(frame)

    def _encode(self, queue: PacketQueue, inbox: SimpleQueue[DecodedFrame | None]) -> None:
        session = None
        while frame := inbox.get():
            session = session or _EncoderSession(queue, frame, self._rate)
            session.add(frame)


class _EncoderSession:
    """One run of x264, which feeds one packet queue.

    Pictures keep their colour matrix and rotation, since stating those is cheaper than converting.
    """

    def __init__(self, queue: PacketQueue, first: DecodedFrame, rate: float) -> None:
        self._queue = queue
        self._rate, self._start, self._keyframes = rate, first.time, RateLimiter(1)
        width, height = first.stored_size
        shrink = min(math.sqrt(MOST_PIXELS / (width * height)), 1)
        self._codec: VideoCodecContext = av.CodecContext.create("libx264", "w")
        self._codec.width = 2 * math.ceil(round(width * shrink) / 2)
        self._codec.height = 2 * math.ceil(round(height * shrink) / 2)
        self._codec.pix_fmt = "yuv420p"
        self._codec.time_base = _TICK
        self._codec.framerate = Fraction(rate).limit_denominator(1001)
        self._codec.thread_count = 1
        self._codec.options = dict(_X264)

    def add(self, frame: DecodedFrame) -> None:
        picture = frame.reformatter.reformat(
            frame.picture,
            self._codec.width,
            self._codec.height,
            format="yuv420p",
            dst_colorspace=Colorspace.ITU601 if frame.picture.format.is_rgb else None,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.AREA,
            threads=1,
        )
        picture.pts, picture.time_base = round((frame.time - self._start) / _TICK), _TICK
        # By time and not by count, since cameras slow down in dim light.
        picture.pict_type = PictureType.I if self._keyframes.keeps(frame.time) else PictureType.NONE
        stream_format = StreamFormat(self._rate, frame.quarter_turns, picture.colorspace)
        for packet in self._codec.encode(picture):
            self._queue.add(Packet(bytes(packet), frame.time, packet.is_keyframe, stream_format))
