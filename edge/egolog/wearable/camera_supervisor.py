"""Keeping a camera open: noticing that it has stalled, and trying again."""

import math
from collections.abc import Callable

from egolog.log.clock import Clock
from egolog.sources.frame import Frame
from egolog.sources.live.camera import Camera, CameraError, CameraStuckError

_WAIT_S, _STALL_S = 0.2, 2.0
_FIRST_RETRY_S, _MAX_RETRY_S = 0.5, 10.0


class CameraSupervisor:
    def __init__(self, opener: Callable[[], Camera], clock: Clock) -> None:
        self._opener, self._clock = opener, clock
        self.camera: Camera | None = None
        self.problem: str | None = None  # until a frame comes again
        self.frames = self._dropped_before = 0
        self._last_frame_at, self._retry_at, self._retry_s = 0.0, -math.inf, _FIRST_RETRY_S

    @property
    def dropped(self) -> int:
        return self._dropped_before + (self.camera.dropped if self.camera else 0)

    def next_frame(self) -> Frame | None:
        """The next frame, if one comes soon. A camera that fails is left open for `close`."""
        if self.camera is None and self._clock.now() < self._retry_at:
            return None
        try:
            if self.camera is None:
                self.camera = self._opener()
                self._last_frame_at = self._clock.now()
            frame = self.camera.frame(_WAIT_S)
            if frame is None and self._clock.now() - self._last_frame_at > _STALL_S:
                raise CameraError("the camera has stopped giving frames; check its cable")
        except CameraStuckError:
            raise
        except CameraError as error:
            self.problem, self._retry_at = str(error), self._clock.now() + self._retry_s
            self._retry_s = min(2 * self._retry_s, _MAX_RETRY_S)
            raise
        if frame is not None:
            self.problem, self._last_frame_at, self._retry_s = (
                None,
                self._clock.now(),
                _FIRST_RETRY_S,
            )
            self.frames += 1
        return frame

    def retry_now(self) -> None:
        """Someone is waiting for the camera, so the next `look` opens it."""
        self._retry_at = -math.inf

    def close(self) -> None:
        if self.camera:
            self.camera.close()
            self._dropped_before, self.camera = self.dropped, None
