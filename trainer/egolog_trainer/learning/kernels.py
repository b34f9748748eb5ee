"""Feature maps for the χ² kernel: the explicit one that models use, and exact ones to judge it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import linalg

from egolog.errors import EgologError
from egolog.numeric import Floats, floats, kernel
from egolog.recognition.chi2 import chi2_map

KernelName = Literal["map", "additive", "exponential"]

_MAX_EXACT_VALUES = 250_000_000


class FeatureMap:
    """The explicit χ² map, for inputs that hold several histograms end to end."""

    def of_one(self, histograms: Floats, bins: slice) -> Floats:
        """Map (N, bins) histograms, which lie at `bins` in the inputs, to (N, features)."""
        return chi2_map(histograms)

    def of_all(self, inputs: Floats) -> Floats:
        """Map (N, all bins) inputs to (N, all features), in the order of the bins."""
        return chi2_map(inputs)


class ExactMap(FeatureMap):
    """Features whose dot product with any training sample's is the exact kernel.

    They are the kernel's values against all samples, whitened by those samples' own Gram matrix.
    The exponential kernel is exp(−χ² / A), with A the mean χ² distance in training.
    """

    def __init__(self, samples: Floats, columns: Sequence[slice], exponential: bool) -> None:
        self._exponential = exponential
        self._columns = sorted(columns, key=lambda bins: bins.start)
        self._anchors = floats(samples.T)
        self._scales, self._whiteners = {}, {}
        for bins in columns:
            rows = floats(samples[:, bins])
            additive = additive_chi2(rows, self._anchors[bins])
            self._scales[bins.start] = max(2 * (np.diag(additive).mean() - additive.mean()), 1e-6)
            values, vectors = linalg.eigh(self._kernel(rows, bins).astype(np.float64))
            self._whiteners[bins.start] = floats(vectors / np.sqrt(np.maximum(values, 1e-4)))

    def of_one(self, histograms: Floats, bins: slice) -> Floats:
        return self._kernel(floats(histograms), bins) @ self._whiteners[bins.start]

    def of_all(self, inputs: Floats) -> Floats:
        return np.hstack([self.of_one(inputs[:, bins], bins) for bins in self._columns])

    def respond(self, weights: Floats, inputs: Floats) -> Floats:
        """Return one step's (outputs,) scores.

        `weights` is (outputs, all features), and `inputs` is (all bins,).
        """
        return floats(weights @ self.of_all(inputs[None])[0])

    def _kernel(self, histograms: Floats, bins: slice) -> Floats:
        additive = additive_chi2(histograms, self._anchors[bins])
        if not self._exponential:
            return additive
        # Σ (x − y)² / (x + y) = Σ x + Σ y − 2 Σ 2xy / (x + y)
        distance = histograms.sum(axis=1)[:, None] + self._anchors[bins].sum(axis=0) - 2 * additive
        return floats(np.exp(-distance / self._scales[bins.start]))


def feature_map(name: KernelName, samples: Floats, columns: Sequence[slice]) -> FeatureMap:
    """Return the named map. An exact one is built from the (N, all bins) training `samples`."""
    if name == "map":
        return FeatureMap()
    if len(columns) * len(samples) ** 2 > _MAX_EXACT_VALUES:
        raise EgologError(
            f"an exact kernel on {len(samples)} samples of {len(columns)} histograms needs too "
            "much memory; lower training.samples, or use a recipe such as paper-objects"
        )
    return ExactMap(samples, columns, name == "exponential")


@kernel
def additive_chi2(rows: Floats, columns: Floats) -> Floats:
    """Return the (N, M) kernel Σ 2xy / (x + y) of (N, bins) rows and (bins, M) columns."""
    gram = np.zeros((len(rows), columns.shape[1]), np.float32)
    for row in range(len(rows)):
        out = gram[row]
        for k in range(len(columns)):
            x, y = rows[row, k], columns[k]
            if x > 0:
                for column in range(len(out)):
                    out[column] += (x + x) * y[column] / (x + y[column])
    return gram
