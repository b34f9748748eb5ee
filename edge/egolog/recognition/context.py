"""Temporal context: means over windows of time around each step."""

from collections.abc import Sequence

import numpy as np

from egolog.numeric import Floats, Indices, Times

Window = tuple[float, float]  # seconds from a step: negative is the past

LONGEST_GAP_S = 2.0  # steps further apart than this share no context and no event
_SLACK_S = 0.03  # so that jitter does not move a step on a window's edge in or out


def window_rows(times: Times, at: Times, windows: Sequence[Window]) -> tuple[Indices, Indices]:
    """Two (len(at), windows) arrays: the first and one past the last of `times` in each window.

    An empty window, as at either end of a recording, takes the next step on the side of `at`.
    """
    starts, ends = np.transpose(windows)
    first = np.searchsorted(times, at[:, None] + (starts - _SLACK_S))
    stop = np.searchsorted(times, at[:, None] + (ends + _SLACK_S), side="right")
    first = np.where((first == stop) & (starts > 0), first - 1, first)
    return first, np.maximum(stop, first + 1)


class Context:
    """Streaming window means. Pushing steps singly or all at once gives the same result."""

    def __init__(self, windows: Sequence[Window], lookahead: float, width: int) -> None:
        self._windows, self._lookahead = windows, lookahead
        self._memory = max(-min(start for start, _ in windows), 0) + 2 * _SLACK_S
        self._times: Times = np.empty(0)
        self._sums = np.zeros((1, width))  # running totals: a long window costs no more
        self._next = 0

    def push(self, times: Times, values: Floats, last: bool) -> tuple[Times, Floats]:
        """Take (T, width) values; give the steps whose windows are now complete.

        The result is their times and (steps, windows, width) means. With `last`, that is all
        the steps that were held back.
        """
        self._times = known = np.concatenate([self._times, times])
        totals = self._sums[-1] + np.cumsum(values, axis=0, dtype=np.float64)
        self._sums = np.concatenate([self._sums, totals])
        done = len(known)
        if done and not last:
            done = int(np.searchsorted(known, known[-1] - self._lookahead + _SLACK_S, "right"))
        at = known[self._next : done]
        first, stop = window_rows(known, at, self._windows)
        means = (self._sums[stop] - self._sums[first]) / (stop - first)[..., None]
        if len(at):
            old = int(np.searchsorted(known, at[-1] - self._memory))
            self._times, self._sums, self._next = known[old:], self._sums[old:], done - old
        return at, means
