"""Measures of accuracy, which both training and evaluation use.

Events are matched to true spans by their overlap. Arrays have a row for each of N samples, which
are moments or files, and a column for each of C labels.
"""

import statistics
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from msgspec import Struct

from egolog.numeric import Flags, Floats
from egolog.schema.events import Event
from egolog.util.intervals import intersection_over_union
from egolog_trainer.labels.recording import Span


def match_events(
    found: Sequence[Event | Span], truth: Sequence[Span], min_iou: float
) -> dict[int, int]:
    """Match one file's events to its true spans, and return {span index: event index}.

    An event claims the span of its label that it overlaps best, if their intersection over union is
    at least `min_iou`, which must be above 0. A span is hit once, and further claims on it are
    false events.
    """
    by_label = defaultdict(list)
    for number, span in sorted(enumerate(truth), key=lambda item: item[1].start):
        by_label[span.kind, span.label].append(number)

    def start(number: int) -> float:
        return truth[number].start

    hits: dict[int, int] = {}
    for number, event in enumerate(found):
        own = by_label[event.kind, event.label]
        # With a span that starts earlier than this, the union is too long.
        earliest = event.start - (event.end - event.start) / min_iou
        near = own[bisect_left(own, earliest, key=start) : bisect_right(own, event.end, key=start)]
        overlaps = {
            k: intersection_over_union((event.start, event.end), (truth[k].start, truth[k].end))
            for k in near
        }
        if overlaps and overlaps[best := max(overlaps, key=overlaps.__getitem__)] >= min_iou:
            hits.setdefault(best, number)
    return hits


def event_f1(hits: int, found: int, true: int) -> float:
    """Return the F1 score for these counts of events, or 1 if none is true and none is found."""
    return 2 * hits / (found + true) if found + true else 1.0


def edit_score(found: Sequence[Hashable], truth: Sequence[Hashable]) -> float:
    """Return 1 minus the normalised edit distance between two sequences of labels."""
    return 1 - edit_distance(found, truth) / max(len(found), len(truth), 1)


def edit_distance(first: Sequence[Hashable], second: Sequence[Hashable]) -> int:
    """Return the Levenshtein distance between two sequences.

    This is Myers's bit-parallel method, since a day's footage has thousands of events. A column of
    the usual table is held as two integers: the bits of the rows at which it rises by one, and of
    those at which it falls.
    """
    places: dict[Hashable, int] = defaultdict(int)
    for place, item in enumerate(first):
        places[item] |= 1 << place
    rises = every = (1 << len(first)) - 1
    falls = 0
    for item in second:
        level = (((places[item] & rises) + rises) ^ rises) | places[item] | falls
        gains = (falls | ~(level | rises)) << 1 | 1
        losses = (rises & level) << 1
        rises, falls = (losses | ~(level | gains)) & every, gains & level & every
    return len(second) + rises.bit_count() - falls.bit_count()


class Spread(Struct, frozen=True):
    """How one figure varies over the groups that have it."""

    groups: int
    mean: float
    sd: float | None  # the sample standard deviation; None for one group
    min: float
    max: float


def spread(values: Sequence[float]) -> Spread:
    """Return the count, mean, standard deviation and range of the values."""
    deviation = statistics.stdev(values) if len(values) > 1 else None
    return Spread(len(values), statistics.fmean(values), deviation, min(values), max(values))


def average_precision(present: Flags, scores: Floats) -> float | None:
    """Return the average precision of (N,) `scores` against the (N,) truth in `present`.

    Return None if the label is always or never present, since every ranking is then as good.
    """
    if present.all() or not present.any():
        return None
    from sklearn.metrics import average_precision_score  # slow to import

    return float(average_precision_score(present, scores))


def accuracy(present: Flags, predicted: Flags) -> float:
    """Return the share of samples with exactly the right labels. Both arrays are (N, C)."""
    return float((present == predicted).all(axis=1).mean())


def confusion(present: Flags, predicted: Flags) -> Floats:
    """Return the (C + 1, C + 1) float64 confusion matrix of two (N, C) arrays.

    Rows are true labels and columns are predicted ones, with "none" last. Several labels may hold
    at once. A missed label is then shared among the wrong predictions, and wrong predictions made
    while none is missed share one count in the last row.
    """
    missed, wrong = present & ~predicted, predicted & ~present
    any_missed, any_wrong = missed.any(axis=1), wrong.any(axis=1)
    rows = np.column_stack([missed, ~any_missed])[any_missed | any_wrong]
    columns = np.column_stack([wrong, ~any_wrong])[any_missed | any_wrong]
    right = np.column_stack([present & predicted, ~(present | predicted).any(axis=1)]).sum(axis=0)
    return np.asarray(rows.T @ (columns / columns.sum(axis=1, keepdims=True)) + np.diag(right))
