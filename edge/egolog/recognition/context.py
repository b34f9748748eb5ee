"""Temporal context: means over windows of time around each step."""

from collections.abc import Sequence

import numpy as np

from egolog.numeric import Floats, Indices, Times, floats, kernel

Window = tuple[float, float]  # seconds from a step: negative is the past

LONGEST_GAP_S = 2.0  # steps further apart than this share no context and no event
SLACK_S = 0.03  # so that jitter does not move a step on a window's edge in or out


def _window_rows(times: Times, at: Times, windows: Sequence[Window]) -> tuple[Indices, Indices]:
    """Two (len(at), windows) arrays: the first and one past the last of `times` in each window.

    An empty window, as at either end of a recording, takes the next step on the side of `at`.
    """
    starts, ends = np.transpose(windows)
    first = np.searchsorted(times, at[:, None] + (starts - SLACK_S))
    stop = np.searchsorted(times, at[:, None] + (ends + SLACK_S), side="right")
    first = np.where((first == stop) & (starts > 0), first - 1, first)
    return first, np.maximum(stop, first + 1)


class Context:
    """Streaming window means. Pushing steps singly or all at once gives the same result."""

    def __init__(self, windows: Sequence[Window], lookahead: float, width: int) -> None:
        self._windows, self._lookahead = windows, lookahead
        self._memory = max(-min(start for start, _ in windows), 0) + 2 * SLACK_S
        self._times: Times = np.empty(0)
        self._given = 0  # how many of them have been given back
        # Running totals, so that a long window costs no more. Row `_first` precedes `_times[0]`.
        self._sums, self._first = np.zeros((1, width)), 0

    def push(
        self, times: Times, values: Floats, now: float, only: Times | None = None
    ) -> tuple[Times, Floats]:
        """Take (T, width) values; give the steps whose windows are now complete.

        The result is their times and (steps, windows, width) means. No other step will come
        before `now`; at infinity, all that was held back is given. With `only`, the means are those
        of just the steps at these times.
        """
        self._append(values)
        self._times = known = np.concatenate([self._times, times])
        done = int(np.searchsorted(known, now - self._lookahead + SLACK_S, "right"))
        at = known[self._given : done]
        asked = at if only is None else at[np.isin(at, only)]
        means = _means(self._sums[self._first :], *_window_rows(known, asked, self._windows))
        if len(at):
            old = int(np.searchsorted(known, at[-1] - self._memory))
            self._times, self._given, self._first = known[old:], done - old, self._first + old
        return at, means

    def _append(self, values: Floats) -> None:
        held = len(self._times) + 1
        if self._first + held + len(values) > len(self._sums):
            roomier = np.empty((2 * held + len(values), self._sums.shape[1]))
            roomier[:held] = self._sums[self._first :][:held]
            self._sums, self._first = roomier, 0
        _accumulate(self._sums[self._first + held - 1 :], floats(values))


@kernel
def _accumulate(sums: Floats, values: Floats) -> None:
    for row in range(len(values)):
        for k in range(values.shape[1]):
            sums[row + 1, k] = sums[row, k] + values[row, k]


@kernel
def _means(sums: Floats, first: Indices, stop: Indices) -> Floats:
    means = np.empty((*first.shape, sums.shape[1]), np.float32)
    for step in range(first.shape[0]):
        for window in range(first.shape[1]):
            before, after = sums[first[step, window]], sums[stop[step, window]]
            share = 1 / (stop[step, window] - first[step, window])
            for k in range(len(after)):
                means[step, window, k] = (after[k] - before[k]) * share
    return means
