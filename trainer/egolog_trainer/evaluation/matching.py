"""Pairing found events with true ones."""

from collections import defaultdict
from collections.abc import Sequence

from egolog.schema.events import Event
from egolog_trainer.labels.recording import Span


def match_events(found: Sequence[Event], truth: Sequence[Span], least: float) -> dict[int, int]:
    """For one file: the number of each true span that was hit, and of the event that hit it.

    An event claims the span of its label that it overlaps best, if their intersection over union
    is at least `least`. A span is hit once; further claims on it are false events.
    """
    by_label = defaultdict(list)
    for number, span in enumerate(truth):
        by_label[span.kind, span.label].append(number)
    hits: dict[int, int] = {}
    for number, event in enumerate(found):
        overlaps = {k: _overlap(event, truth[k]) for k in by_label[event.kind, event.label]}
        if overlaps and overlaps[best := max(overlaps, key=overlaps.__getitem__)] >= least:
            hits.setdefault(best, number)
    return hits


def _overlap(event: Event, span: Span) -> float:
    shared = min(event.end, span.end) - max(event.start, span.start)
    union = max(event.end, span.end) - min(event.start, span.start)
    return max(shared, 0) / union if union else 1.0  # in a still, both have no length
