"""Pairing found events with true ones, and the figures that follow from it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence

from egolog.schema.events import Event
from egolog_trainer.labels.recording import Span


def match_events(
    found: Sequence[Event | Span], truth: Sequence[Span], least: float
) -> dict[int, int]:
    """For one file: the number of each true span that was hit, and of the event that hit it.

    An event claims the span of its label that it overlaps best, if their intersection over union
    is at least `least`, which is above 0. A span is hit once; further claims are false events.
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
        earliest = event.start - (event.end - event.start) / least
        near = own[bisect_left(own, earliest, key=start) : bisect_right(own, event.end, key=start)]
        overlaps = {k: _overlap(event, truth[k]) for k in near}
        if overlaps and overlaps[best := max(overlaps, key=overlaps.__getitem__)] >= least:
            hits.setdefault(best, number)
    return hits


def event_f1(hits: int, found: int, true: int) -> float:
    """From the counts of all files together. With nothing true and nothing found it is 1."""
    return 2 * hits / (found + true) if found + true else 1.0


def edit_score(found: Sequence[Hashable], truth: Sequence[Hashable]) -> float:
    """1 for labels in the right order, less the share of them that has to be edited."""
    return 1 - edit_distance(found, truth) / max(len(found), len(truth), 1)


def edit_distance(first: Sequence[Hashable], second: Sequence[Hashable]) -> int:
    """Levenshtein's distance by Myers's method, since a day's footage has thousands of events.

    A column of the usual table is held as two integers: the bits of the rows at which it rises
    by one, and of those at which it falls.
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


def _overlap(event: Event | Span, span: Span) -> float:
    shared = min(event.end, span.end) - max(event.start, span.start)
    union = max(event.end, span.end) - min(event.start, span.start)
    return max(shared, 0) / union if union else 1.0  # in a still, both have no length
