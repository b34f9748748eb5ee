"""A take for training: recording it, and judging whether it is sharp and bright enough."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from egolog.log.live import LiveLog
from egolog.log.videos import LONGEST_SEGMENT_S
from egolog.motion.light import is_bright, sharpness
from egolog.motion.view import analysis_sizes
from egolog.schema.recipe import Analysis
from egolog.schema.requests import StartTake, TakeReport
from egolog.sources.frame import Frame
from egolog.sources.live.camera import Packet
from egolog.util.ticker import Ticker
from egolog.wearable.tracks import Track

_JUDGED_EVERY_S = 0.25
_SHARP = 0.33  # real footage gives 0.6 to 0.75, and a smear of 2% of the frame about 0.2


class Take:
    def __init__(self, request: StartTake, live: LiveLog) -> None:
        self._request, self._ticker = request, Ticker(_JUDGED_EVERY_S)
        self.track = Track(request.folder, LONGEST_SEGMENT_S, live) if request.folder else None
        self.running = True
        self._problem: str | None = None
        self._files: list[Path] = []
        self._start = self._seconds = math.nan
        self._frames, self._verdicts = 0, np.zeros(3)  # judged, bright, sharp
        self._last: Frame | None = None

    def see(self, frame: Frame | None, packets: Sequence[Packet]) -> None:
        """Its time runs from the first keyframe. Raises OSError if that cannot be stored."""
        if self.track:
            self._files += self.track.write(packets)
        if frame is None or (self.track and not self._files):
            return
        if not self._frames:
            self._start = frame.time
        self._frames, self._seconds = self._frames + 1, frame.time - self._start
        self._last = frame if self._request.snapshot else None
        if self._ticker.is_due(frame.time):
            picture = frame.bgr(analysis_sizes(frame.size, Analysis())[0])
            self._verdicts += True, is_bright(picture), sharpness(picture) >= _SHARP
        if self._seconds >= self._request.seconds:
            self.end()

    def end(self, problem: str | None = None) -> None:
        if self.running:
            self.running, self._problem = False, problem
            if self.track:
                with suppress(OSError):  # it reads without its index
                    self.track.close()

    def report(self) -> TakeReport:
        """The snapshot is given once, and then forgotten."""
        snapshot = None
        if self._last and not self.running:
            snapshot = cv2.imencode(".jpg", self._last.bgr(self._last.size))[1].tobytes()
            self._last = None
        judged, bright, sharp = self._verdicts.tolist()
        return TakeReport(
            self.running,
            self._seconds if self._frames else 0.0,
            tuple(map(str, self._files)),
            self._frames,
            bright / max(judged, 1),
            sharp / max(judged, 1),
            self._problem,
            snapshot,
        )
