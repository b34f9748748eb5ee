"""Whether a step looks like anything in the training footage."""

from dataclasses import dataclass

import numpy as np

from egolog.numeric import Floats


@dataclass(frozen=True)
class Familiarity:
    """Typical histograms of one part, and how near to one of them a familiar step comes."""

    prototypes: Floats  # (K, the part's bins): square roots of histograms, of unit length
    bar: float

    def likeness(self, histograms: Floats) -> Floats:
        """(T,) from (T, bins): the best Hellinger similarity, where 1 just reaches the bar."""
        return np.asarray((np.sqrt(histograms) @ self.prototypes.T).max(axis=1) / self.bar)
