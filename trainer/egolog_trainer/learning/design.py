"""The SVM's view of the footage: a head's inputs at the sampled steps, χ²-mapped.

The mapped features are too large to hold at once. The SVM is solved from their Gram matrix, which
is built one histogram at a time, and its weights are gathered in the same way.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from egolog.numeric import Floats, Indices, floats
from egolog.recognition.head import HeadSettings
from egolog.recognition.inputs import Inputs
from egolog_trainer.features.steps import StepTable
from egolog_trainer.learning.kernels import FeatureMap

_SIDE_WINDOW_WEIGHT = 0.5  # beside the first window, which is the present
_VALUES_A_CHUNK = 4_000_000


@dataclass(frozen=True)
class InputStream:
    """A head's inputs over a step table, by the code that the recogniser runs."""

    table: StepTable
    settings: HeadSettings
    chances: Floats | None  # (T, objects), for a head that sees the history of objects

    def start(self) -> Inputs:
        objects = 0 if self.chances is None else self.chances.shape[1]
        return Inputs(self.settings, self.table.parts, objects)

    def at(self, wanted: Indices) -> Iterator[tuple[slice, Floats]]:
        """The inputs at ascending rows, a few at a time: their place in `wanted`, and values."""
        size = max(_VALUES_A_CHUNK // self.start().width, 1)
        for stretch in self.table.stretches:
            if np.searchsorted(wanted, stretch.start) == np.searchsorted(wanted, stretch.stop):
                continue
            inputs, given = self.start(), stretch.start
            for first in range(stretch.start, stretch.stop, size):
                rows = slice(first, min(first + size, stretch.stop))
                times = self.table.times[rows]
                now = np.inf if rows.stop == stretch.stop else times[-1]
                chances = None if self.chances is None else self.chances[given:]
                values = inputs.push(times, self.table.read(rows), now, chances)
                place = slice(*np.searchsorted(wanted, [given, given + len(values)]))
                yield place, values[wanted[place] - given]
                given += len(values)

    def gather(self, rows: Indices) -> Floats:
        """(rows, width) float16."""
        samples = np.empty((len(rows), self.start().width), np.float16)
        for place, values in self.at(rows):
            samples[place] = values
        return samples


@dataclass(frozen=True)
class Design:
    """The features of N samples, centred and scaled so that each part has variance 1."""

    samples: Floats  # (N, width)
    columns: Mapping[str, Sequence[slice]]  # by part: its bins in each window
    features: FeatureMap

    def gram(self, part: str) -> Floats:
        """(N, N), with a mean diagonal of 1, or all 0 if the part never varies."""
        scaled = np.hstack([centred * gain for _, centred, _, gain in self._windows(part)])
        return floats(scaled @ scaled.T)

    def primal(self, duals: Floats, mix: Mapping[str, float]) -> tuple[Floats, Floats]:
        """The linear classifiers that (N, K) `duals` stand for, under the Gram Σ mix × gram(part).

        They apply to features as they are: (K, all features) weights, and a (K,) offset.
        """
        weights, offset = {}, np.zeros(duals.shape[1])
        for part, share in mix.items():
            for bins, centred, mean, gain in self._windows(part):
                weights[bins.start] = (share * gain**2) * (duals.T @ centred)
                offset -= weights[bins.start] @ mean
        return np.hstack([weights[start] for start in sorted(weights)]), offset

    def _windows(self, part: str) -> Iterator[tuple[slice, Floats, Floats, float]]:
        """Each window's bins, centred features, their mean, and the factor that scales them."""
        shares = np.array([1] + [_SIDE_WINDOW_WEIGHT] * (len(self.columns[part]) - 1))
        for bins, share in zip(self.columns[part], shares / shares.sum(), strict=True):
            mapped = self.features.of_one(self.samples[:, bins], bins)
            mean = floats(mapped.mean(axis=0, dtype=np.float64))
            mapped -= mean
            variance = np.einsum("nd,nd->n", mapped, mapped).mean()
            yield bins, mapped, mean, float(np.sqrt(share / variance)) if variance > 1e-6 else 0.0
