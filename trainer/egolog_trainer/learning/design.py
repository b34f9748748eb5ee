"""The SVM's view of the footage: a head's inputs at the sampled steps, χ²-mapped.

The mapped features are too large to hold at once. The SVM is solved from their Gram matrix, which
is built one histogram at a time, and its weights are gathered in the same way.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from egolog.numeric import Floats, Indices, floats, narrowed, widened
from egolog.recognition.head import HeadSettings
from egolog.recognition.inputs import Inputs
from egolog.schema.drafts import replacing
from egolog_trainer.cache import Cache
from egolog_trainer.features.steps import StepTable
from egolog_trainer.learning.kernels import FeatureMap

_SIDE_WINDOW_WEIGHT = 0.5  # beside the first window, which is the present
_LARGEST_SHARE = 0.02  # of the cache, for one Gram matrix; a model has about twenty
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
            first_place, last_place = np.searchsorted(wanted, [stretch.start, stretch.stop])
            if first_place == last_place:
                continue
            inputs, place = self.start(), int(first_place)
            only = self.table.times[wanted[first_place:last_place]]
            for first in range(stretch.start, stretch.stop, size):
                rows = slice(first, min(first + size, stretch.stop))
                times = self.table.times[rows]
                now = np.inf if rows.stop == stretch.stop else times[-1]
                given = stretch.start + inputs.given
                chances = None if self.chances is None else self.chances[given:]
                values = inputs.push(times, self.table.read(rows), now, chances, only)
                yield slice(place, place := place + len(values)), values

    def gather(self, rows: Indices) -> Floats:
        """(rows, width) float16."""
        samples = np.empty((len(rows), self.start().width), np.float16)
        for place, values in self.at(rows):
            samples[place] = narrowed(values)
        return samples


@dataclass(frozen=True)
class Design:
    """The features of N samples, centred and scaled so that each part has variance 1."""

    samples: Floats  # (N, width)
    columns: Mapping[str, Sequence[slice]]  # by part: its bins in each window
    features: FeatureMap
    cache: Cache | None = (
        None  # Gram matrices do not depend on the labels, and are most of the work
    )

    def gram(self, part: str) -> Floats:
        """(N, N), with a mean diagonal of 1, or all 0 if the part never varies."""
        if self.cache is None or 4 * len(self.samples) ** 2 > _LARGEST_SHARE * self.cache.limit:
            return self._gram(part)
        digests = [
            hashlib.sha256(np.ascontiguousarray(self.samples[:, bins]).data).hexdigest()
            for bins in self.columns[part]
        ]
        if not (entry := self.cache.entry("gram", len(self.samples), digests)).exists():
            with replacing(entry) as draft, draft.open("wb") as file:
                np.save(file, self._gram(part))
        return np.asarray(np.load(entry, mmap_mode="r"))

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

    def _gram(self, part: str) -> Floats:
        width = sum(self.features.of_one(self.samples[:1, b], b).size for b in self.columns[part])
        scaled, first = np.empty((len(self.samples), width), np.float32), 0
        for _, centred, _, gain in self._windows(part):
            np.multiply(centred, gain, out=scaled[:, first : (first := first + centred.shape[1])])
        return floats(scaled @ scaled.T)

    def _windows(self, part: str) -> Iterator[tuple[slice, Floats, Floats, float]]:
        """Each window's bins, centred features, their mean, and the factor that scales them."""
        shares = np.array([1] + [_SIDE_WINDOW_WEIGHT] * (len(self.columns[part]) - 1))
        for bins, share in zip(self.columns[part], shares / shares.sum(), strict=True):
            mapped = self.features.of_one(widened(self.samples[:, bins]), bins)
            mean = floats(cv2.reduce(mapped, 0, cv2.REDUCE_SUM, dtype=cv2.CV_64F)[0] / len(mapped))
            mapped -= mean
            variance = np.einsum("nd,nd->n", mapped, mapped).mean()
            yield bins, mapped, mean, float(np.sqrt(share / variance)) if variance > 1e-6 else 0.0
