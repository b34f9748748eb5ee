"""Score each step with the SVMs that were fitted without its fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from egolog.numeric import Flags, Floats, Indices, Times, floats
from egolog_trainer.features.steps import StepTable
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.examples import Examples
from egolog_trainer.learning.kernels import FeatureMap

_MAX_STEPS = 30_000
_LONGEST_PIECE = 3000  # steps


@dataclass(frozen=True)
class Classifiers:
    """M linear classifiers for each output: one without each fold, then one of all samples."""

    inputs: InputStream
    features: FeatureMap
    folds: Indices  # (T,)
    weights: Floats  # (M, outputs, features)
    bias: Floats  # (M, outputs)
    cached_scores: Floats  # (T, outputs): the scores so far, and NaN for the rest

    def scores(self, rows: Indices) -> Floats:
        """Return (len(rows), outputs) held-out scores for the ascending `rows`."""
        missing = rows[np.isnan(self.cached_scores[rows, 0])]

        def score(place: slice, values: Floats) -> None:
            folds = self.folds[missing[place]]
            for fold in np.unique(folds):
                own = folds == fold
                products = self.features.of_all(values[own]) @ self.weights[fold].T
                self.cached_scores[missing[place][own]] = products + self.bias[fold]

        self.inputs.visit(missing, score)
        return self.cached_scores[rows]

    def calibrated(self, slopes: Floats, intercepts: Floats) -> "Classifiers":
        """Return classifiers that give log-odds. `slopes` and `intercepts` are (M, outputs)."""
        return replace(
            self,
            weights=self.weights * floats(slopes[..., None]),
            bias=floats(self.bias * slopes + intercepts),
            cached_scores=self.cached_scores * slopes[self.folds] + intercepts[self.folds],
        )


@dataclass(frozen=True)
class HeldOut:
    """The labels and held-out scores of V steps, which come in pieces of unbroken footage."""

    pieces: Sequence[slice]
    times: Times  # (V,)
    folds: Indices  # (V,)
    targets: Flags  # (V, outputs)
    label_mask: Flags  # (V,)
    runs: Indices  # (V,)
    taught: Flags  # (V, outputs): whether the step's SVM had any example of the output
    scores: Floats  # (V, outputs)


def score_held_out(
    classifiers: Classifiers, examples: Examples, samples: Indices, taught: Flags
) -> tuple[HeldOut, Indices]:
    """Score a bounded amount of the footage, and return the result with its (V,) table rows.

    `samples` are the rows that the SVMs were fitted to. `taught` is (M, outputs), and says which
    SVMs had a positive example.
    """
    chosen = _choose_pieces(classifiers.inputs.table, samples)
    rows = np.concatenate([np.arange(piece.start, piece.stop) for piece in chosen])
    edges = np.cumsum([0, *(piece.stop - piece.start for piece in chosen)])
    pieces = [slice(*ends) for ends in pairwise(edges)]
    times, folds = classifiers.inputs.table.times[rows], classifiers.folds[rows]
    targets, label_mask = examples.targets[rows], examples.label_mask[rows]
    held = HeldOut(
        pieces,
        times,
        folds,
        targets,
        label_mask,
        examples.runs[rows],
        taught[folds],
        classifiers.scores(rows),
    )
    return held, rows


def _choose_pieces(table: StepTable, samples: Indices) -> list[slice]:
    """Return the row ranges to score, up to a limit on their total length.

    Pieces with the most samples for their length are preferred, since rare labels lie there.
    """
    pieces = [
        slice(first, min(first + _LONGEST_PIECE, stretch.stop))
        for stretch in table.stretches
        for first in range(stretch.start, stretch.stop, _LONGEST_PIECE)
    ]
    ends = np.array([(piece.start, piece.stop) for piece in pieces])
    lengths = np.diff(ends).ravel()
    density = np.diff(np.searchsorted(samples, ends)).ravel() / lengths
    order = np.argsort(-density, kind="stable")
    order = order[(np.cumsum(lengths[order]) <= _MAX_STEPS) & (density[order] > 0)]
    return [pieces[number] for number in np.sort(order)]
