"""The input vector of a head: histograms averaged over its windows, and the history of labels."""

from collections.abc import Mapping, Sequence

import numpy as np

from egolog.numeric import Floats, Times, kernel
from egolog.recognition.context import Context
from egolog.recognition.histograms import FeatureSlice
from egolog.schema.description import HeadName, HeadSettings

_IDLE_WEIGHT = 0.1  # so that a pause does not drown what was handled around it


class Inputs:
    """Builds each step's input vector: all histograms for each window in turn, then the history.

    The history has a histogram for each of its sources and lengths: how much each of the source's
    labels, and none of them, was found over that many seconds. It looks only backwards, so it adds
    no lag.
    """

    def __init__(
        self,
        settings: HeadSettings,
        parts: Sequence[FeatureSlice],
        label_counts: Mapping[HeadName, int],
        lookahead: float | None = None,
    ) -> None:
        """Prepare a head's inputs, given how many labels each of its sources has.

        Heads with the same `lookahead` complete steps together.
        """
        own = [part for part in parts if settings.kind in part.settings.used_for]
        self._bins = [slice(0), *(part.bins for part in own)]
        edges = np.cumsum([0, *(part.size for part in own)])
        self._counted = [slice(*edges[k : k + 2]) for k, part in enumerate(own) if part.is_counted]
        if lookahead is None:
            lookahead = max(end for _, end in settings.windows)
        self._context = Context(settings.windows, lookahead, sum(part.size for part in own))
        pasts = [(-length, 0.0) for length in settings.history_s]
        widths = {source: label_counts[source] + 1 for source in settings.sources}
        self._histories = {source: Context(pasts, 0.0, width) for source, width in widths.items()}

        sizes = [(part.name, part.size) for _ in settings.windows for part in own]
        sizes += [(f"{source}/history", width) for source, width in widths.items() for _ in pasts]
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
        chances: Mapping[HeadName, Floats],
        only: Times | None = None,
    ) -> Floats:
        """Add (T, all bins) histograms, and return (steps, width) inputs for the complete steps.

        `chances` holds each source's (at least that many steps, labels) probabilities, from the
        first step not yet returned. With `only`, the result has just the steps at those times.
        """
        own = np.concatenate([histograms[:, bins] for bins in self._bins], axis=1)
        times, means = self._context.push(times, own, now, only)
        self.given, self.times = self.given + len(times), times
        for bins in self._counted:
            means[..., bins] /= np.maximum(means[..., bins].sum(axis=2, keepdims=True), 1e-20)
        blocks = [means]
        for source, history in self._histories.items():
            shares = history.push(times, _with_idle(chances[source][: len(times)]), np.inf, only)[1]
            blocks.append(shares / shares.sum(axis=2, keepdims=True))
        rows = [block.reshape(len(block), block.shape[1] * block.shape[2]) for block in blocks]
        return np.concatenate(rows, axis=1) if self._histories else rows[0]


@kernel
def _with_idle(chances: Floats) -> Floats:
    """Append a column for "none" to (T, labels) probabilities."""
    handled = np.empty((len(chances), chances.shape[1] + 1), np.float32)
    for step in range(len(chances)):
        handled[step, :-1] = chances[step]
        handled[step, -1] = _IDLE_WEIGHT * (1 - chances[step].max())
    return handled
