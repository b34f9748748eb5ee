"""Feature maps for the χ² kernel: the explicit one that models use, and exact ones to judge it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np
from scipy import linalg

from egolog.numeric import Floats, floats, kernel
from egolog.recognition.chi2 import VALUES_A_BIN, chi2_map, chi2_responses
from egolog.recognition.histograms import Part
from egolog.schema.errors import EgologError
from egolog_trainer.features.steps import StepTable

KernelName = Literal["map", "additive", "exponential"]

MOST_EXACT_STEPS = 5000


class FeatureMap:
    """The explicit χ² map."""

    def __init__(self, parts: Sequence[Part]) -> None:
        edges = list(accumulate(map(self.width, parts), initial=0))
        self.columns = {
            p.name: slice(*ends) for p, ends in zip(parts, pairwise(edges), strict=True)
        }
        self.total_width = edges[-1]

    def width(self, part: Part) -> int:
        return part.size * VALUES_A_BIN

    def of_part(self, histograms: Floats, part: Part) -> Floats:
        """(N, the part's width) from its (N, bins)."""
        return chi2_map(histograms)

    def of_all(self, histograms: Floats) -> Floats:
        """(N, total width) from (N, all bins)."""
        return chi2_map(histograms)

    def respond(self, histograms: Floats, weights: Floats) -> Floats:
        """(outputs,) from one step's (all bins,) and (total width, outputs) weights."""
        return chi2_responses(histograms, weights)


class ExactMap(FeatureMap):
    """Features whose dot product with any training step's is the exact kernel.

    They are the kernel's values against all training steps, whitened by those steps' own Gram
    matrix. The exponential kernel is exp(−χ² / A), with A the mean χ² distance in training.
    """

    def __init__(self, table: StepTable, exponential: bool) -> None:
        self._count, self._parts = len(table.times), table.parts
        if self._count > MOST_EXACT_STEPS:
            raise EgologError(
                f"an exact kernel takes at most {MOST_EXACT_STEPS} training steps, not "
                f"{self._count}; use less footage or a longer analysis.step_s"
            )
        super().__init__(table.parts)
        self._exponential = exponential
        self._anchors, self._scales, self._whiteners = {}, {}, {}
        for part in table.parts:
            chunks = table.chunks(np.arange(self._count), part.bins)
            rows = np.concatenate([histograms for _, histograms in chunks])
            self._anchors[part.name] = anchors = floats(rows.T)
            additive = additive_chi2(rows, anchors)
            self._scales[part.name] = max(
                2 * float(np.diag(additive).mean() - additive.mean()), 1e-6
            )
            values, vectors = linalg.eigh(self._kernel(rows, part).astype(np.float64))
            self._whiteners[part.name] = floats(vectors / np.sqrt(np.maximum(values, 1e-4)))

    def width(self, part: Part) -> int:
        return self._count

    def of_part(self, histograms: Floats, part: Part) -> Floats:
        return self._kernel(histograms, part) @ self._whiteners[part.name]

    def of_all(self, histograms: Floats) -> Floats:
        return np.hstack([self.of_part(floats(histograms[:, p.bins]), p) for p in self._parts])

    def respond(self, histograms: Floats, weights: Floats) -> Floats:
        return floats(self.of_all(histograms[None])[0] @ weights)

    def _kernel(self, histograms: Floats, part: Part) -> Floats:
        anchors = self._anchors[part.name]
        additive = additive_chi2(histograms, anchors)
        if not self._exponential:
            return additive
        # Σ (x − y)² / (x + y) = Σ x + Σ y − 2 Σ 2xy / (x + y)
        distance = histograms.sum(axis=1)[:, None] + anchors.sum(axis=0) - 2 * additive
        return floats(np.exp(-distance / self._scales[part.name]))


def feature_map(name: KernelName, table: StepTable) -> FeatureMap:
    return FeatureMap(table.parts) if name == "map" else ExactMap(table, name == "exponential")


@kernel
def additive_chi2(rows: Floats, columns: Floats) -> Floats:
    """(N, M): Σ 2xy / (x + y) between (N, bins) rows and (bins, M) columns."""
    gram = np.zeros((len(rows), columns.shape[1]), np.float32)
    for row in range(len(rows)):
        out = gram[row]
        for k in range(len(columns)):
            x, y = rows[row, k], columns[k]
            if x > 0:
                for column in range(len(out)):
                    out[column] += (x + x) * y[column] / (x + y[column])
    return gram
