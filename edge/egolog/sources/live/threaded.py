"""A base class for cameras that use their device on one thread, so a hang blocks no other."""

import atexit
import math
from abc import abstractmethod
from threading import Condition, Event, Thread
from typing import Self

from egolog.sources.frame import Frame
from egolog.sources.live.camera import (
    Camera,
    CameraError,
    CameraStuckError,
    FootageEnded,
    Packet,
    cause_of,
)
from egolog.sources.live.packets import PacketQueue

_OPENING_S = 10.0
_CLOSING_S = 4.0
_unfinished: dict[str, Thread] = {}  # by camera name, threads that `close` gave up waiting for


class ThreadedCamera(Camera):
    """A camera with a capture thread. Subclasses implement `_capture`, and `open` starts it."""

    _remedy: str  # what to try when the camera fails

    def __init__(self, name: str) -> None:
        self._name = name
        self._closing = Event()
        self._queue: PacketQueue | None = None  # new for each encoder run
        self._changed = Condition()
        self._newest: Frame | None = None
        self._latest = -math.inf
        self._ending: Exception | None = None
        self._thread = Thread(target=self._run, name=name, daemon=True)

    @abstractmethod
    def _capture(self) -> None:
        """Open the device, `_deliver` frames and fill `_queue` until `_closing`, and release it."""

    def open(self) -> Self:
        """Wait for the first frame, so that a slow start is not taken for a stall."""
        if (earlier := _unfinished.get(self._name)) and earlier.is_alive():
            raise CameraStuckError(
                f"{self._name}: the camera hangs and cannot be released; "
                "restart egolog, or else the device"
            )
        self._thread.start()
        atexit.register(self.close)
        try:
            with self._changed:
                if not self._changed.wait_for(self._has_frame_or_ended, _OPENING_S):
                    raise self._error(f"no picture came in {_OPENING_S:g} s")
                if isinstance(self._ending, CameraError):
                    raise self._ending
        except BaseException:
            self.close()
            raise
        return self

    def frame(self, timeout_s: float) -> Frame | None:
        with self._changed:
            self._changed.wait_for(self._has_frame_or_ended, timeout_s)
            frame, self._newest = self._newest, None
            if frame is None and self._ending:
                raise self._ending.with_traceback(None)
        return frame

    def set_encoding(self, on: bool) -> None:
        self._queue = (self._queue or PacketQueue()) if on else None

    def encoder_failure(self) -> str | None:
        return queue.failure if (queue := self._queue) else None

    def packets(self) -> list[Packet]:
        return queue.drain() if (queue := self._queue) else []

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        atexit.unregister(self.close)
        self._thread.join(_CLOSING_S)
        if self._thread.is_alive():
            _unfinished[self._name] = self._thread

    def _deliver(self, frame: Frame, missed: int = 0) -> None:
        """Make this the newest frame. `missed` counts those the driver lost since the last."""
        with self._changed:
            self.dropped += missed + (self._newest is not None or frame.time <= self._latest)
            if frame.time > self._latest:
                self._newest, self._latest = frame, frame.time
                self._changed.notify_all()

    def _error(self, cause: str) -> CameraError:
        return CameraError(f"{self._name}: {cause}; {self._remedy}")

    def _has_frame_or_ended(self) -> bool:
        return self._newest is not None or self._ending is not None

    def _run(self) -> None:
        ending: Exception = CameraError(f"{self._name}: the camera is closed")
        try:
            self._capture()
        except (CameraError, FootageEnded) as error:
            ending = error
        except Exception as error:  # drivers and their bindings raise all sorts
            ending = self._error(f"the camera failed ({cause_of(error)})")
        with self._changed:
            self._ending = ending
            self._changed.notify_all()
