"""The SVM's view of the footage: χ²-mapped histograms, averaged over each context window.

These features are too large to hold at once. The SVM is solved from their Gram matrix, built
one part at a time, and its weights are gathered in one more pass over the steps.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from egolog.numeric import Floats, Indices, floats
from egolog.recognition.context import Window, window_rows
from egolog.recognition.histograms import Part
from egolog_trainer.features.steps import StepTable
from egolog_trainer.learning.kernels import FeatureMap

_SIDE_WINDOW_WEIGHT = 0.5  # beside the first window, which is the present


class Design:
    """The features of N sampled rows, centred and scaled so that each part has variance 1."""

    def __init__(
        self, table: StepTable, features: FeatureMap, samples: Indices, windows: Sequence[Window]
    ) -> None:
        self._table, self._features = table, features
        means = _window_means(table, samples, windows)
        self._rows = np.unique(np.concatenate([mean.indices for mean in means]))
        self._means = [mean[:, self._rows].tocsc() for mean in means]
        shares = np.array([1] + [_SIDE_WINDOW_WEIGHT] * (len(windows) - 1))
        self._shares = shares / shares.sum()
        self._gains: dict[str, Floats] = {}  # by part: (windows,) factors on its dot products

    def gram(self, part: Part) -> Floats:
        """(N, N), with a mean diagonal of 1, or all 0 if the part never varies."""
        count = self._means[0].shape[0]
        width = self._features.width(part)
        features = np.zeros((len(self._means), count, width), np.float32)
        for place, histograms in self._table.chunks(self._rows, part.bins):
            mapped = self._features.of_part(histograms, part)
            for window, mean in zip(features, self._means, strict=True):
                weights = mean[:, place].tocsr()
                touched = np.flatnonzero(np.diff(weights.indptr))
                window[touched] += weights[touched] @ mapped
        features -= features.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
        variance = np.einsum("wnd,wnd->wn", features, features).mean(axis=1)
        gains = self._gains[part.name] = floats(
            np.divide(self._shares, variance, out=np.zeros(len(variance)), where=variance > 1e-6)
        )
        gram = np.zeros((count, count), np.float32)
        for window, gain in zip(features, gains, strict=True):
            window *= np.sqrt(gain)
            gram += window @ window.T
        return gram

    def primal(self, duals: Floats, mix: dict[str, float]) -> tuple[Floats, Floats]:
        """The linear classifiers that (N, K) `duals` stand for, under the Gram Σ mix × gram(part).

        They apply to features as they are: (bins × 3, windows, K) weights, and a (K,) offset.
        """
        count, outputs = duals.shape
        # A last column of equal weights gathers the features' mean in the same pass.
        coefficients = floats(
            np.column_stack([duals - duals.mean(axis=0), np.full(count, 1 / count)])
        )
        sums = np.zeros((self._features.total_width, len(self._means) * (outputs + 1)), np.float32)
        for place, histograms in self._table.chunks(self._rows, self._table.all_bins):
            spread = np.hstack([mean[:, place].T @ coefficients for mean in self._means])
            sums += self._features.of_all(histograms).T @ spread
        by_window = sums.reshape(len(sums), len(self._means), outputs + 1)
        weights, centre = by_window[..., :-1], by_window[..., -1]
        for part in self._table.parts:
            gains = mix[part.name] * self._gains[part.name][:, None] if part.name in mix else 0
            weights[self._features.columns[part.name]] *= gains
        return weights, -np.einsum("dw,dwk->k", centre, weights, dtype=np.float64)


def _window_means(
    table: StepTable, rows: Indices, windows: Sequence[Window]
) -> list[sparse.csr_array]:
    """For each window, the (len(rows), T) matrix that averages the steps around each row."""
    first, stop = np.empty((2, len(rows), len(windows)), np.intp)
    for stretch in table.stretches:
        inside = slice(*np.searchsorted(rows, [stretch.start, stretch.stop]))
        bounds = window_rows(table.times[stretch], table.times[rows[inside]], windows)
        first[inside], stop[inside] = np.add(bounds, stretch.start)
    means = []
    for starts, lengths in zip(first.T, (stop - first).T, strict=True):
        pointers = np.append(0, np.cumsum(lengths))
        columns = np.arange(pointers[-1]) + np.repeat(starts - pointers[:-1], lengths)
        values = floats(np.repeat(1 / lengths, lengths))
        means.append(sparse.csr_array((values, columns, pointers), (len(rows), len(table.times))))
    return means
