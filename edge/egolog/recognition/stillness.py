"""Which steps lie in a still scene."""

import math
from collections.abc import Iterable

from egolog.numeric import Flags, Times, floats
from egolog.recognition.context import Context
from egolog.schema.recipe import Inference


class Stillness:
    """Averages the motion of a stream around each step, looking at most `lookahead` seconds on."""

    def __init__(self, settings: Inference, lookahead: float) -> None:
        ahead = min(settings.motion_window_s / 2, lookahead)
        self._context = Context([(ahead - settings.motion_window_s, ahead)], lookahead, 1)
        self._still_below = settings.still_below

    def push(self, times: Times, motion: Iterable[float], now: float) -> Flags:
        """Add (T,) steps, and return which of those that are now complete are still.

        Motion that could not be measured, as between separate pictures, counts as the fullest.
        """
        levels = floats([1 if math.isnan(level) else level for level in motion])
        return self._context.push(times, levels[:, None], now)[1][:, 0, 0] < self._still_below
