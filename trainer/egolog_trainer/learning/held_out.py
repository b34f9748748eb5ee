"""Scores for steps, each from the SVMs that were fitted without its fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from egolog.numeric import Flags, Floats, Indices, Times
from egolog.recognition.context import Context
from egolog.recognition.head import sum_over_windows
from egolog_trainer.features.steps import StepTable
from egolog_trainer.learning.examples import Examples
from egolog_trainer.learning.kernels import FeatureMap

_MOST_STEPS = 30_000
_LONGEST_PIECE = 3000  # steps


@dataclass(frozen=True)
class HeldOut:
    """V steps, in pieces of unbroken footage."""

    pieces: Sequence[slice]
    times: Times  # (V,)
    folds: Indices  # (V,)
    wanted: Flags  # (V, outputs)
    known: Flags  # (V,)
    scores: Floats  # (V, outputs)


def score_held_out(
    table: StepTable,
    features: FeatureMap,
    examples: Examples,
    samples: Indices,
    folds: Indices,
    weights: Floats,
    bias: Floats,
) -> HeldOut:
    """`weights` is (bins × 3, windows, folds, outputs) and `bias` is (folds, outputs)."""
    chosen = _choose_pieces(table, samples)
    rows = np.concatenate([np.arange(piece.start, piece.stop) for piece in chosen])
    pieces = [
        slice(*ends) for ends in pairwise(np.cumsum([0, *(p.stop - p.start for p in chosen)]))
    ]
    windows, times, folds = examples.settings.windows, table.times[rows], folds[rows]
    responses = np.empty((len(rows), len(windows) * bias.shape[1]), np.float32)
    for place, histograms in table.chunks(rows, table.all_bins):
        for fold in np.unique(folds[place]):
            own = folds[place] == fold
            machine = weights[:, :, fold].reshape(len(weights), -1)
            responses[place][own] = features.of_all(histograms[own]) @ machine
    scores = bias[folds]
    for piece in pieces:
        context = Context(windows, 0.0, responses.shape[1])
        scores[piece] += sum_over_windows(context.push(times[piece], responses[piece], True)[1])
    return HeldOut(pieces, times, folds, examples.wanted[rows], examples.known[rows], scores)


def _choose_pieces(table: StepTable, samples: Indices) -> list[slice]:
    """A bounded amount of footage: where samples lie thickest, which is where rare labels are."""
    pieces = [
        slice(first, min(first + _LONGEST_PIECE, stretch.stop))
        for stretch in table.stretches
        for first in range(stretch.start, stretch.stop, _LONGEST_PIECE)
    ]
    ends = np.array([(piece.start, piece.stop) for piece in pieces])
    lengths = np.diff(ends).ravel()
    density = np.diff(np.searchsorted(samples, ends)).ravel() / lengths
    order = np.argsort(-density, kind="stable")
    order = order[(np.cumsum(lengths[order]) <= _MOST_STEPS) & (density[order] > 0)]
    return [pieces[number] for number in np.sort(order)]
