"""The input vector of a head: histograms averaged over its windows, and the object history."""

from collections.abc import Sequence

import numpy as np

from egolog.numeric import Floats, Times, kernel
from egolog.recognition.context import Context
from egolog.recognition.histograms import FeatureSlice
from egolog.schema.description import HeadSettings

HISTORY = "objects/history"
_IDLE_WEIGHT = 0.1  # so that a pause does not drown what was handled around it


class Inputs:
    """Builds each step's input vector: all histograms for each window in turn, then the history.

    The history has a histogram for each of its lengths: how much each of the `objects`, and none
    of them, was handled over that many seconds. It looks only backwards, so it adds no lag.
    """

    def __init__(
        self,
        settings: HeadSettings,
        parts: Sequence[FeatureSlice],
        objects: int,
        lookahead: float | None = None,
    ) -> None:
        """Prepare a head's inputs. Heads with the same `lookahead` complete steps together."""
        own = [part for part in parts if settings.kind in part.settings.used_for]
        self._bins = [slice(0), *(part.bins for part in own)]
        edges = np.cumsum([0, *(part.size for part in own)])
        self._counted = [slice(*edges[k : k + 2]) for k, part in enumerate(own) if part.is_counted]
        if lookahead is None:
            lookahead = max(end for _, end in settings.windows)
        self._context = Context(settings.windows, lookahead, sum(part.size for part in own))
        pasts = [(-length, 0.0) for length in settings.history_s]
        self._history = Context(pasts, 0.0, objects + 1) if pasts else None

        sizes = [(part.name, part.size) for _ in settings.windows for part in own]
        sizes += [(HISTORY, objects + 1)] * len(pasts)
        self.columns: dict[str, list[slice]] = {}  # by part: its bins in each window
        self.width = 0
        self.given = 0  # how many steps have been complete
        self.times: Times = np.empty(0)  # of those that the last push completed
        for name, size in sizes:
            self.columns.setdefault(name, []).append(slice(self.width, self.width + size))
            self.width += size

    def push(
        self,
        times: Times,
        histograms: Floats,
        now: float,
        chances: Floats | None,
        only: Times | None = None,
    ) -> Floats:
        """Add (T, all bins) histograms, and return (steps, width) inputs for the complete steps.

        `chances` holds (at least that many steps, objects) probabilities, from the first step not
        yet returned. With `only`, the result has just the steps at those times.
        """
        own = np.concatenate([histograms[:, bins] for bins in self._bins], axis=1)
        times, means = self._context.push(times, own, now, only)
        self.given, self.times = self.given + len(times), times
        for bins in self._counted:
            means[..., bins] /= np.maximum(means[..., bins].sum(axis=2, keepdims=True), 1e-20)
        rows = means.reshape(len(means), means.shape[1] * means.shape[2])
        if self._history is None or chances is None:
            return rows
        shares = self._history.push(times, _with_idle(chances[: len(times)]), np.inf, only)[1]
        shares /= shares.sum(axis=2, keepdims=True)
        return np.concatenate([rows, shares.reshape(len(rows), self.width - rows.shape[1])], axis=1)


@kernel
def _with_idle(chances: Floats) -> Floats:
    """Append a column for "no object" to (T, objects) probabilities."""
    handled = np.empty((len(chances), chances.shape[1] + 1), np.float32)
    for step in range(len(chances)):
        handled[step, :-1] = chances[step]
        handled[step, -1] = _IDLE_WEIGHT * (1 - chances[step].max())
    return handled
