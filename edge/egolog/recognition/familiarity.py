"""How much a step resembles the training footage, and the footage of each object."""

from dataclasses import dataclass

import numpy as np

from egolog.numeric import Flags, Floats, floats


@dataclass(frozen=True)
class ObjectViews:
    """Prototypes of the steps that showed objects. An object needs more evidence far from its own.

    They may have fewer bins than the histogram, whose neighbouring bins are then added up. A
    prototype that shows no object is of empty hands, and counts against those that it outdoes.
    """

    prototypes: Floats  # (K, bins): square roots of histograms, of unit length
    shows: Flags  # (K, objects)
    threshold: float  # the similarity below which an object loses log-odds
    penalty: float  # the log-odds that it loses at a similarity of 0
    empty_penalty: float = 0.0  # log-odds for each unit by which empty hands are more similar

    def penalties(self, histograms: Floats) -> Floats:
        """Return the (T, objects) log-odds that are lost at (T, all bins) histograms."""
        similarities = np.sqrt(coarsened(histograms, self.prototypes.shape[1])) @ self.prototypes.T
        best = (similarities[:, :, None] * self.shows).max(axis=1)
        empty = (similarities * ~self.shows.any(axis=1)).max(axis=1, keepdims=True)
        behind = np.maximum(empty - best, 0)
        return floats(self.penalty * shortfall(best, self.threshold) + self.empty_penalty * behind)


@dataclass(frozen=True)
class Familiarity:
    """Detects novel scenes, by comparing a histogram with prototypes from the training footage."""

    prototypes: Floats  # (K, bins): square roots of histograms, of unit length
    threshold: float
    objects: ObjectViews | None = None

    def similarity(self, histograms: Floats) -> Floats:
        """Return the (T,) best Hellinger similarity of (T, bins) histograms to a prototype.

        It is divided by the threshold, so a step is familiar from 1 up.
        """
        return np.asarray((np.sqrt(histograms) @ self.prototypes.T).max(axis=1) / self.threshold)


def coarsened(histograms: Floats, bins: int) -> Floats:
    """Return (T, all bins) histograms as (T, bins), by adding up equal runs of their bins."""
    if bins == histograms.shape[1]:
        return histograms
    return floats(histograms.reshape(-1, bins, histograms.shape[1] // bins).sum(axis=2))


def shortfall(similarity: Floats, threshold: float) -> Floats:
    """Return the share of `threshold` by which each similarity falls short of it, or 0."""
    return floats(np.maximum(1 - similarity / threshold, 0))
