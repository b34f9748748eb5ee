"""Video files through FFmpeg: timing their frames, and surviving damage."""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from egolog.errors import EgologError
from egolog.sources.container import (
    ASSUMED_RATE,
    MOST_PIXELS,
    open_video,
    rate_is_assumed,
    stated_length,
)
from egolog.sources.decoded import DecodedFrame

_CLOCK_RESTART = 1.0  # seconds; a longer step back is a new clock, a shorter one is jitter
_INDEXED, _WORTH_SEEKING_S = ("mov", "matroska"), 5.0
_NUDGE = 0.001  # seconds between frames that claim the same time
_SHORTFALL = 0.5  # seconds by which a whole file may fall short of its stated length


def video_frames(path: Path, start: float = 0.0) -> Iterator[DecodedFrame]:
    """Yield every decodable frame from `start` seconds on, and log a warning about damage."""
    with open_video(path) as (container, stream):
        decoder, clock = _Decoder(container, stream), _Clock(stream)
        reformatter, aspect = VideoReformatter(), float(stream.sample_aspect_ratio or 1)
        count, assumed = 0, rate_is_assumed(stream)
        if start > _WORTH_SEEKING_S and container.format.name.startswith(_INDEXED):
            for first in islice(decoder.pictures(), 1):
                clock.advance(first.pts, first.duration)
                container.seek(
                    (first.pts or 0) + int(start / (stream.time_base or 1)), stream=stream
                )
        for picture in decoder.pictures():
            count += 1
            if (time := clock.advance(_stamp(picture, stream), picture.duration)) >= start:
                yield DecodedFrame(picture, time, aspect, reformatter)
    if not count:
        raise EgologError(  # some decoders forget the size of a frame that they refuse
            f"{path}: no frame of the video can be decoded: it is damaged, or over the limit of "
            f"{MOST_PIXELS // 10**6} megapixels"
        )
    if assumed:
        logging.getLogger("egolog").warning(
            f"{path}: states no frame rate; timed at {ASSUMED_RATE} frames a second"
        )
    if decoder.damaged:
        logging.getLogger("egolog").warning(
            f"{path}: cut off or damaged; using the {count} frames that decode, "
            f"up to {clock.time:.1f} s"
        )


def video_duration(path: Path) -> float:
    """Return the video's length in seconds.

    The header is trusted if the file's index is complete. Otherwise the packets are timed.
    """
    with open_video(path) as (container, stream):
        index = stream.index_entries
        if stream.duration and stream.time_base and 0 < stream.frames <= len(index):
            last = index[len(index) - 1]
            if last.pos + last.size <= path.stat().st_size:
                return float(stream.duration * stream.time_base)
        clock = _Clock(stream)
        for stamp, length in _stamps_as_shown(container, stream):
            clock.advance(stamp, length)
    if not clock.end:
        raise EgologError(f"{path}: the video has no frames")
    return clock.end


def recorded_length(path: Path) -> float:
    """Return the seconds that the header states, even for a truncated file.

    If it states none, return `video_duration`.
    """
    with open_video(path) as (container, stream):
        return stated_length(container, stream) or video_duration(path)


def _stamps_as_shown(
    container: InputContainer, stream: VideoStream
) -> list[tuple[int | None, int | None]]:
    """Return each packet's timestamp and duration in ticks, in presentation order."""
    packets = []
    restarts, previous = 0, -math.inf
    with suppress(av.FFmpegError):  # the video ends at the damage, which reading it reports
        for packet in container.demux(stream):
            if packet.dts is not None:
                restarts += packet.dts < previous
                previous = packet.dts
            if packet.size and not packet.is_discard:
                stamp = _stamp(packet, stream)
                order = restarts, previous if stamp is None else stamp
                packets.append((order, (stamp, packet.duration)))
    return [timing for _, timing in sorted(packets, key=itemgetter(0))]


def _stamp(item: "av.VideoFrame | av.Packet[VideoStream]", stream: VideoStream) -> int | None:
    # AVI stores no presentation times, and FFmpeg's guesses come out of order with B-frames.
    return item.dts if stream.container.format.name == "avi" else item.pts


class _Decoder:
    """Decodes past bad packets, and remembers that there were any."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._container, self._stream = container, stream
        self.damaged = False

    def pictures(self) -> Iterator[av.VideoFrame]:
        reached = 0.0  # by any track, since the stated length is that of the longest
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    end = packet.pts + (packet.duration or 0)
                    reached = max(reached, end * float(packet.time_base))
                if packet.size and packet.stream_index == self._stream.index:
                    self.damaged |= packet.is_corrupt
                    yield from self._decode(packet)
        except av.FFmpegError:
            self.damaged = True
        yield from self._decode(None)
        # Other formats state no length, and FFmpeg's estimate proves nothing.
        if self._container.format.name.startswith(_INDEXED):
            self.damaged |= (self._container.duration or 0) / av.time_base > reached + _SHORTFALL

    def _decode(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        try:
            pictures: list[av.VideoFrame] = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []
        self.damaged |= any(picture.is_corrupt for picture in pictures)
        return pictures


class _Clock:
    """Turns a stream's stamps, which may be missing, repeated or restarted, into seconds."""

    def __init__(self, stream: VideoStream) -> None:
        self._tick = float(stream.time_base or 0)
        self._period = 1 / float(stream.guessed_rate or stream.average_rate or 25)
        self._origin: float | None = None
        self.time = -math.inf  # of the latest frame so far
        self.end = 0.0

    def advance(self, stamp: int | None, length: int | None) -> float:
        """Return the next frame's time in seconds, from its timestamp and duration in ticks.

        The first frame is at 0, and times then increase strictly.
        """
        time = self.end
        if stamp is not None:
            seconds = stamp * self._tick
            if self._origin is None or seconds - self._origin < self.time - _CLOCK_RESTART:
                self._origin = seconds - self.end
            time = seconds - self._origin
        self.time = time if time > self.time else self.time + _NUDGE
        self.end = self.time + (length * self._tick if length else self._period)
        return self.time
