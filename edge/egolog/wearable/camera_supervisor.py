"""Keep a camera open, notice when it stalls, and reopen it after a failure."""

import math
from collections.abc import Callable

from egolog.log.clock import Clock
from egolog.sources.frame import Frame
from egolog.sources.live.camera import Camera, CameraError, CameraStuckError

_WAIT_S, _STALL_S = 0.2, 2.0
_FIRST_RETRY_S, _MAX_RETRY_S = 0.5, 10.0


class CameraSupervisor:
    """Opens the camera on demand, and retries with exponential backoff when it fails."""

    def __init__(self, opener: Callable[[], Camera], clock: Clock) -> None:
        self._opener, self._clock = opener, clock
        self.camera: Camera | None = None
        self.problem: str | None = None  # cleared by the next frame
        self.frames = self._dropped_before = 0
        self._last_frame_at, self._retry_at, self._retry_s = 0.0, -math.inf, _FIRST_RETRY_S

    @property
    def dropped(self) -> int:
        return self._dropped_before + (self.camera.dropped if self.camera else 0)

    def next_frame(self) -> Frame | None:
        """Return the next frame, or None if none arrives soon or a retry is not yet due.

        Raises CameraError if the camera fails. It is then left open, and the caller must `close`
        it.
        """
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
        """Skip the backoff, so that the next call of `next_frame` opens the camera."""
        self._retry_at = -math.inf

    def close(self) -> None:
        if self.camera:
            self.camera.close()
            self._dropped_before, self.camera = self.dropped, None
