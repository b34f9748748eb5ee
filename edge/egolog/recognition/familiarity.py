"""Whether a step looks like anything in the training footage."""

from dataclasses import dataclass

import numpy as np

from egolog.numeric import Floats


@dataclass(frozen=True)
class Familiarity:
    """Detects novel scenes, by comparing a histogram with prototypes from the training footage."""

    prototypes: Floats  # (K, bins): square roots of histograms, of unit length
    threshold: float

    def similarity(self, histograms: Floats) -> Floats:
        """Return the (T,) best Hellinger similarity of (T, bins) histograms to a prototype.

        It is divided by the threshold, so a step is familiar from 1 up.
        """
        return np.asarray((np.sqrt(histograms) @ self.prototypes.T).max(axis=1) / self.threshold)
