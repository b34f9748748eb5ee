"""Play a video file in real time, as a stand-in for a camera."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from threading import Event

from egolog.errors import EgologError
from egolog.sources.decoded import DecodedFrame
from egolog.sources.files import duration, is_still, read_frames
from egolog.sources.live.camera import CameraError, FootageEnded
from egolog.sources.live.encoder import SoftwareEncoder
from egolog.sources.live.scalers import ScalerCache
from egolog.sources.live.threaded import ThreadedCamera
from egolog.sources.live.timing import RateLimiter
from egolog.sources.video import video_frames
from egolog.util.uptime import boot_time


class PlaybackFile:
    """The video that a `PlaybackCamera` shows. Its time runs on while no camera is open."""

    def __init__(self, path: Path, loops: bool) -> None:
        next(read_frames(path))  # refuses what cannot be decoded
        if is_still(path):
            raise EgologError(f"{path}: a picture cannot be played; name a video")
        self._path, self._loops = path, loops
        self.length = duration(path)
        self.origin: float | None = None  # the `boot_time` of the file's first frame
        # The last camera's decoder, by lap, so that the next need not decode from the start.
        self._paused_decoders: dict[int, Iterator[DecodedFrame]] = {}

    def frames_from(self, start: float, closing: Event) -> Iterator[DecodedFrame]:
        """Yield the frames from `start` on, as fast as they decode. Times are `boot_time`s."""
        if self.origin is None:
            self.origin = start
        lap = int((start - self.origin) // self.length)
        while self._loops or lap == 0:
            frames = self._paused_decoders.pop(lap, None) or video_frames(self._path)
            for frame in frames:
                if closing.is_set():
                    self._paused_decoders = {lap: frames}
                    return
                frame.time += self.origin + lap * self.length
                if frame.time >= start:
                    yield frame
            lap += 1
        raise FootageEnded


class PlaybackCamera(ThreadedCamera):
    """A camera whose frame at `time` shows second `(time - origin) % length` of a file."""

    _remedy = "try a shorter or smaller video"

    def __init__(self, name: str, footage: PlaybackFile, rotation: int, rate: float) -> None:
        super().__init__(name)
        self._footage, self._rotation, self._rate = footage, rotation, rate
        self._opened = boot_time()
        self.origin = self._opened if footage.origin is None else footage.origin
        self.length = footage.length

    def _capture(self) -> None:
        limiter, scalers = RateLimiter(self._rate), ScalerCache()
        try:
            with SoftwareEncoder(self._rate) as encoder:
                for frame in self._footage.frames_from(self._opened, self._closing):
                    if limiter.keeps(frame.time) and not self._closing.wait(
                        frame.time - boot_time()
                    ):
                        live = replace(frame, reformatter=scalers, mounting=self._rotation)
                        encoder.offer(live, self._queue)
                        self._deliver(live)
        except EgologError as error:  # the file has gone, or changed
            raise CameraError(str(error)) from None
