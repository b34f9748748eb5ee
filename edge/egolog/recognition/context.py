"""Temporal context: means over windows of time around each step."""

from collections.abc import Sequence

import numpy as np

from egolog.numeric import Floats, Times, floats, kernel
from egolog.schema.description import Window

LONGEST_GAP_S = 2.0  # steps further apart than this share no context and no event
SLACK_S = 0.03  # so that jitter does not move a step on a window's edge in or out


class Context:
    """Computes window means on a stream, with the same result however the steps are batched."""

    def __init__(self, windows: Sequence[Window], lookahead: float, width: int) -> None:
        self._windows, self._lookahead = np.array(windows, np.float64), lookahead
        self._memory = max(-min(start for start, _ in windows), 0) + 2 * SLACK_S
        # Running totals, so that a long window costs no more. Row k precedes step k.
        self._sums, self._times = np.zeros((1, width)), np.empty(1)
        self._first = self._returned = self._end = 0  # first needed, first not returned, and end

    def push(
        self, times: Times, values: Floats, now: float, only: Times | None = None
    ) -> tuple[Times, Floats]:
        """Add (T, width) values at (T,) times, and return the steps whose windows are complete.

        The result is their times and (steps, windows, width) means. The caller promises that no
        other step will come before `now`; infinity releases all remaining steps. With `only`, means
        are computed just for the steps at those times.
        """
        self._append(times, values)
        first, known = self._first, self._times[self._first : self._end]
        done = first + int(known.searchsorted(now - self._lookahead + SLACK_S, "right"))
        at = self._times[self._returned : done].copy()
        asked = at if only is None else at[np.isin(at, only)]
        means = _means(self._sums[first:], known, asked, self._windows)
        if len(at):
            self._first, self._returned = (
                first + int(known.searchsorted(at[-1] - self._memory)),
                done,
            )
        return at, means

    def _append(self, times: Times, values: Floats) -> None:
        if self._end + len(times) >= len(self._sums):
            kept, held = slice(self._first, self._end + 1), self._end + 1 - self._first
            sums, known = self._sums[kept], self._times[kept]
            if len(self._sums) < 1.5 * held + len(times):
                rows = 2 * held + len(times)
                self._sums, self._times = np.empty((rows, sums.shape[1])), np.empty(rows)
            self._sums[:held], self._times[:held] = sums, known
            self._first, self._returned, self._end = 0, self._returned - self._first, held - 1
        self._times[self._end : self._end + len(times)] = times
        _accumulate(self._sums[self._end :], floats(values))
        self._end += len(times)


@kernel
def _accumulate(sums: Floats, values: Floats) -> None:
    for row in range(len(values)):
        before, after = sums[row], sums[row + 1]
        for k in range(values.shape[1]):
            after[k] = before[k] + values[row, k]


@kernel
def _means(sums: Floats, times: Times, at: Times, windows: Times) -> Floats:
    """Return the (len(at), windows, width) means, from running totals of the steps at `times`.

    An empty window, as at either end of a recording, uses the nearest step on the side of `at`.
    """
    means = np.empty((len(at), len(windows), sums.shape[1]), np.float32)
    for step in range(len(at)):
        for window in range(len(windows)):
            start, end = windows[window, 0], windows[window, 1]
            first = np.searchsorted(times, at[step] + (start - SLACK_S))
            stop = np.searchsorted(times, at[step] + (end + SLACK_S), side="right")
            if first == stop:
                first, stop = (first - 1, stop) if start > 0 else (first, stop + 1)
            before, after, share = sums[first], sums[stop], 1 / (stop - first)
            for k in range(len(after)):
                means[step, window, k] = (after[k] - before[k]) * share
    return means
