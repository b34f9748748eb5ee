"""Do something once per period, on a clock that the caller supplies."""

import math


class Ticker:
    """Picks the first moment of each period from a stream of increasing times."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._due = -math.inf

    def would_be_due(self, time: float) -> bool:
        """Return what `is_due` would, without starting a new period."""
        return time >= self._due - 0.1 * self._period  # the slack absorbs jitter in timestamps

    def is_due(self, time: float) -> bool:
        """Return whether a new period has begun at `time`, and if so, schedule the next."""
        if not self.would_be_due(time):
            return False
        on_schedule = time < self._due + 0.9 * self._period
        self._due = (self._due if on_schedule else time) + self._period
        return True
