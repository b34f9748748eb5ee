"""The SVM's design matrix: a head's inputs at the sampled steps, after the χ² feature map.

The mapped features are too large to hold at once. The SVM is solved from their Gram matrix, which
is built one histogram at a time, and its weights are gathered in the same way.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from egolog.numeric import Floats, Indices, floats, to_float16, to_float32
from egolog.recognition.histograms import FeatureSlice
from egolog.recognition.inputs import Inputs
from egolog.schema.description import HeadName, HeadSettings
from egolog_trainer.cache import Cache, array_digest, memoize
from egolog_trainer.features.steps import StepTable
from egolog_trainer.learning.kernels import FeatureMap
from egolog_trainer.workers import in_threads

_SIDE_WINDOW_WEIGHT = 0.5  # relative to the first window, which is the present
_LARGEST_SHARE = 0.02  # of the cache, for one Gram matrix; a model has about twenty
_MIN_VARIANCE = 1e-4  # anything less is rounding error
_VALUES_PER_CHUNK = 500_000  # few enough to stay in the processor's cache


@dataclass(frozen=True)
class InputStream:
    """Computes a head's inputs from a step table, with the same code as the recogniser."""

    table: StepTable
    settings: HeadSettings
    chances: Mapping[HeadName, Floats] | None  # (T, labels) from each source of its history
    parts: Sequence[FeatureSlice] = ()  # empty for all of the table's parts

    def start(self) -> Inputs:
        """Return a fresh `Inputs`, which has seen no step yet."""
        counts = {source: rows.shape[1] for source, rows in (self.chances or {}).items()}
        return Inputs(self.settings, self.parts or self.table.parts, counts)

    def visit(self, selected: Indices, consume: Callable[[slice, Floats], None]) -> None:
        """Pass the inputs at the ascending rows `selected` to `consume`, in chunks.

        `consume` gets a slice of `selected` and its (chunk, width) values, and is called from
        several threads.
        """
        size = max(_VALUES_PER_CHUNK // self.start().width, 1)

        def visit_stretch(stretch: slice) -> None:
            place, last_place = np.searchsorted(selected, [stretch.start, stretch.stop]).tolist()
            if place == last_place:
                return
            inputs, only = self.start(), self.table.times[selected[place:last_place]]
            for first in range(stretch.start, stretch.stop, size):
                rows = slice(first, min(first + size, stretch.stop))
                times = self.table.times[rows]
                now = np.inf if rows.stop == stretch.stop else times[-1]
                given = stretch.start + inputs.given
                chances = {source: own[given:] for source, own in (self.chances or {}).items()}
                values = inputs.push(times, self.table.read(rows), now, chances, only)
                consume(slice(place, place := place + len(values)), values)

        in_threads(visit_stretch, self.table.stretches)

    def gather(self, rows: Indices) -> Floats:
        """Return the (len(rows), width) float16 inputs at the ascending `rows`."""
        samples = np.empty((len(rows), self.start().width), np.float16)
        self.visit(rows, lambda place, values: np.copyto(samples[place], to_float16(values)))
        return samples


@dataclass(frozen=True)
class DesignMatrix:
    """The features of N samples, centred and scaled so that each part has variance 1."""

    samples: Floats  # (N, width)
    columns: Mapping[str, Sequence[slice]]  # by part: its bins in each window
    features: FeatureMap
    # Gram matrices are worth caching: they are most of the work, and do not depend on the labels.
    cache: Cache | None = None

    def gram(self, part: str) -> Floats:
        """Return a part's (N, N) Gram matrix.

        Its diagonal averages 1, unless the part never varies, in which case it is all 0.
        """
        if self.cache is None or 4 * len(self.samples) ** 2 > _LARGEST_SHARE * self.cache.limit:
            return self._gram(part)
        key = len(self.samples), [array_digest(self.samples[:, b]) for b in self.columns[part]]
        return memoize(self.cache, "gram", key, lambda: self._gram(part))

    def primal(self, duals: Floats, mix: Mapping[str, float]) -> tuple[Floats, Floats]:
        """Convert (N, K) `duals` for the Gram matrix Σ mix × gram(part) to linear classifiers.

        Return (K, all features) weights and a (K,) offset. They apply to features that are neither
        centred nor scaled.
        """
        factors = floats(np.column_stack([duals, np.full(len(duals), 1 / len(duals))]))

        def of_window(window: tuple[slice, float, float]) -> tuple[Floats, Floats]:
            # One pass: the last row of `sums` is the mean, and centring comes afterwards.
            (bins, window_share, share), sums, squares = window, floats([0]), 0.0
            for rows, mapped in self._mapped(bins):
                sums, squares = sums + factors[rows].T @ mapped, squares + _squares(mapped)
            mean = sums[-1]
            gain = _gain(window_share, squares / len(duals), mean)
            weights = (share * gain**2) * (sums[:-1] - np.outer(duals.sum(axis=0), mean))
            return weights, -weights @ mean

        windows = [(*own, share) for part, share in mix.items() for own in self._windows(part)]
        windows.sort(key=lambda window: window[0].start)
        weights, offsets = zip(*in_threads(of_window, windows), strict=True)
        return np.hstack(weights), np.sum(offsets, axis=0, dtype=np.float64)

    def _gram(self, part: str) -> Floats:
        sizes = [self.features.of_one(self.samples[:1, b], b).size for b in self.columns[part]]
        scaled = np.empty((len(self.samples), sum(sizes)), np.float32)
        windows = np.hsplit(scaled, np.cumsum(sizes[:-1], dtype=int))

        def fill(window: tuple[tuple[slice, float], Floats]) -> None:
            (bins, share), own = window
            total, squares = np.zeros(own.shape[1]), 0.0
            for rows, mapped in self._mapped(bins):
                own[rows] = mapped
                total, squares = total + mapped.sum(axis=0), squares + _squares(mapped)
            own -= (mean := floats(total / len(own)))
            own *= _gain(share, squares / len(own), mean)

        in_threads(fill, zip(self._windows(part), windows, strict=True))
        return floats(scaled @ scaled.T)

    def _windows(self, part: str) -> Iterator[tuple[slice, float]]:
        """Yield the bins of each of a part's windows, with its share of the part's variance."""
        shares = np.array([1] + [_SIDE_WINDOW_WEIGHT] * (len(self.columns[part]) - 1))
        return zip(self.columns[part], (shares / shares.sum()).tolist(), strict=True)

    def _mapped(self, bins: slice) -> Iterator[tuple[slice, Floats]]:
        """Yield chunks of rows, each with its (rows, features) mapped values for these bins."""
        size = max(_VALUES_PER_CHUNK // (8 * (bins.stop - bins.start)), 1)
        for first in range(0, len(self.samples), size):
            rows = slice(first, first + size)
            yield rows, self.features.of_one(to_float32(self.samples[rows, bins]), bins)


def _squares(values: Floats) -> float:
    return cv2.norm(values, cv2.NORM_L2SQR)


def _gain(share: float, mean_square: float, mean: Floats) -> float:
    """Return the factor that scales centred features to a total variance of `share`."""
    variance = mean_square - _squares(mean)
    return float(np.sqrt(share / variance)) if variance > _MIN_VARIANCE else 0.0
