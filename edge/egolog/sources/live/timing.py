"""Timestamp a camera's frames, limit their rate, and count the missing ones."""

import math
import time

from egolog.util.uptime import boot_time

_SHORTEST_SLEEP_S = 0.1  # a smaller change between two clocks is the delay in reading them
_OLDEST_STAMP_S = 10.0


class SensorClock:
    """Converts a driver's timestamps to the `boot_time` clock.

    libcamera promises CLOCK_BOOTTIME, but the Pi's and V4L2's drivers give CLOCK_MONOTONIC,
    which stands still during a suspend. A fresh stamp shows which it is: the nearer one.
    """

    def __init__(self) -> None:
        self.offset = 0.0  # seconds added to the latest stamp
        self._slept = 0.0

    def time_of(self, stamp: float) -> float:
        """Convert a driver's timestamp for a fresh frame to `boot_time` seconds."""
        now = boot_time()
        if abs((slept := now - time.monotonic()) - self._slept) > _SHORTEST_SLEEP_S:
            self._slept = slept
        age = now - stamp
        offset = min(0.0, self._slept, key=lambda offset: abs(age - offset))
        # If the stamp fits neither clock, use the time of arrival.
        self.offset = offset if abs(age - offset) < _OLDEST_STAMP_S else age
        return stamp + self.offset


class RateLimiter:
    """Drops frames down to `rate` per second, for sources that cannot be told to run slower."""

    def __init__(self, rate: float) -> None:
        self._period = 1 / rate
        self._due = -math.inf

    def keeps(self, time: float) -> bool:
        if time < self._due - self._period / 4:  # a little early is jitter
            return False
        self._due = (self._due if time < self._due + self._period else time) + self._period
        return True


def frames_missed(before: float | None, time: float, period: float) -> int:
    """Return how many frames, `period` seconds apart, are missing between two that arrived."""
    return 0 if before is None else max(int((time - before) / period - 0.75), 0)
