"""Choose the decoder's thresholds and switching costs by the F1 score of held-out events."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from egolog.numeric import Floats, floats
from egolog.recognition.decoder import Decoder
from egolog.recognition.head import Decoding
from egolog.schema.description import HeadSettings
from egolog.schema.events import Event
from egolog.schema.recipe import Recipe
from egolog.schema.training import Events
from egolog_trainer.labels.recording import Span
from egolog_trainer.learning.held_out import HeldOut
from egolog_trainer.metrics import event_f1, match_events
from egolog_trainer.workers import in_threads

_OVERLAPS = (0.25, 0.5)
_CERTAIN = 50.0  # log-odds


@dataclass(frozen=True)
class EventCounts:
    """The numbers of true, found and correctly found events, by label."""

    true: Counter[str]
    found: Counter[str]
    hits: dict[float, Counter[str]]  # by the minimum intersection over union


def default_decoding(settings: HeadSettings, held: HeldOut, recipe: Recipe) -> Decoding:
    """Return the decoder settings that follow from the recipe and the order of the labels."""
    events = recipe.training.events
    if settings.exclusive:
        shares = (held.targets.sum(axis=0) + 1) / (held.label_mask.sum() + 1)
        offsets = -events.rarity_offset * np.log(np.maximum(shares, events.rarest_share))
        offsets[-1] = offsets[-1] if held.targets[:, -1].any() else 0
        costs = events.exclusive_cost * (1 - np.eye(settings.outputs))
        costs += events.surprise_cost * _transition_surprisal(held)
    else:
        offsets = np.full(settings.outputs, events.offset)
        reach = max(settings.windows[0][1], recipe.analysis.step_s)
        costs = events.cost * reach * (1 - np.eye(2))
    return Decoding(floats(offsets), floats(costs), min_peak=events.min_peak)


def choose_decoding(
    settings: HeadSettings, held: HeldOut, recipe: Recipe
) -> tuple[Decoding, EventCounts]:
    """Return the best decoder settings, and the counts of the held-out events that they give."""
    events, step_s = recipe.training.events, recipe.analysis.step_s
    start = default_decoding(settings, held, recipe)
    is_label = np.arange(settings.outputs) < len(settings.labels)
    moving = len(held.times) > len(held.pieces)  # stills never switch
    shifts, cost_scales = np.array(events.shifts), np.array(events.cost_scales if moving else [1])
    decodings = [
        replace(
            start,
            offsets=floats(start.offsets + shift * is_label),
            switch_costs=floats(start.switch_costs * scale),
        )
        for shift, scale in product(shifts, cost_scales)
    ]
    all_counts = _try_decodings(settings, decodings, held, step_s)
    f1 = np.reshape(
        [_mean_f1(event_counts) for event_counts in all_counts],
        (len(shifts), len(cost_scales)),
    )
    distance = np.abs(shifts[:, None]) + (np.log2(cost_scales) / 2) ** 2
    penalty = _needed_gain(all_counts[0], events)
    best = int(np.argmax(gaussian_filter(f1, 0.7, mode="nearest") - penalty * distance))
    return decodings[best], all_counts[best]


def decoding_by_duration(
    settings: HeadSettings, held: HeldOut, recipe: Recipe
) -> tuple[Decoding, EventCounts]:
    """Return the decoder settings for long activities, and the counts of their held-out events.

    Long events are few, so only the threshold is searched for, and the rest follows from their
    durations. Each event has a cost, of which half is paid at either end. That is also what it
    costs to split one.
    """
    long, events = recipe.training.long_activities, recipe.training.events
    durations = np.array(settings.durations_s)
    shortest = np.minimum(long.shortest_share * durations, long.longest_pause_s)
    halves = long.max_evidence * shortest / 2
    ends = np.append(halves, 0) if settings.exclusive else np.array([0, np.median(halves)])
    costs = (ends[:, None] + ends) * (1 - np.eye(len(ends)))
    lag_s = float(min(long.lag_share * durations.max(), long.longest_lag_s))
    is_label = np.arange(settings.outputs) < len(settings.labels)
    default = 0 if settings.exclusive else events.offset
    limits = lag_s, long.max_evidence, events.min_peak
    decodings = [
        Decoding(floats((default + shift) * is_label), floats(costs), *limits)
        for shift in long.offset_shifts
    ]
    all_counts = _try_decodings(settings, decodings, held, recipe.analysis.step_s)
    f1 = np.array([_mean_f1(event_counts) for event_counts in all_counts])
    best = int(np.argmax(f1 - _needed_gain(all_counts[0], events) * np.abs(long.offset_shifts)))
    return decodings[best], all_counts[best]


def _try_decodings(
    settings: HeadSettings, decodings: Sequence[Decoding], held: HeldOut, step_s: float
) -> list[EventCounts]:
    """Return the counts of the held-out events that each of the decodings gives."""
    truth = _true_events(settings, held, step_s)
    return in_threads(
        lambda own: _count_events(_decode(settings, own, held, held.scores, step_s), truth),
        decodings,
    )


def _needed_gain(event_counts: EventCounts, events: Events) -> float:
    """Return the F1 that a unit of distance from the defaults must gain, with so many events."""
    return float(events.min_gain / np.sqrt(max(event_counts.true.total(), 1)))


def _true_events(settings: HeadSettings, held: HeldOut, step_s: float) -> list[list[Span]]:
    """Return the labelled events in each piece of held-out footage."""
    states = settings.outputs if settings.exclusive else 2
    exact = Decoding(floats(np.zeros(settings.outputs)), floats(np.zeros((states, states))))
    return [
        [Span(e.kind, e.label, e.start, e.end) for e in events]
        for events in _decode(settings, exact, held, np.where(held.targets, 1.0, -1.0), step_s)
    ]


def _decode(
    settings: HeadSettings, decoding: Decoding, held: HeldOut, log_odds: Floats, step_s: float
) -> list[list[Event]]:
    """Return the events in each piece of held-out footage, given (V, outputs) `log_odds`.

    A label is suppressed at steps that are unlabelled, or whose SVM had no example of it.
    """
    log_odds, labels = log_odds.copy(), len(settings.labels)
    log_odds[:, :labels][~(held.label_mask[:, None] & held.taught[:, :labels])] = -_CERTAIN
    return [
        Decoder(settings, decoding, step_s).push(held.times[piece], log_odds[piece], np.inf)
        for piece in held.pieces
    ]


def _count_events(found: list[list[Event]], truth: list[list[Span]]) -> EventCounts:
    hits = {
        min_iou: Counter(
            spans[number].label
            for events, spans in zip(found, truth, strict=True)
            for number in match_events(events, spans, min_iou)
        )
        for min_iou in _OVERLAPS
    }
    true = Counter(span.label for spans in truth for span in spans)
    return EventCounts(true, Counter(event.label for events in found for event in events), hits)


def _mean_f1(event_counts: EventCounts) -> float:
    """Return the event F1 score, averaged over the overlap thresholds."""
    found, true = event_counts.found.total(), event_counts.true.total()
    return float(
        np.mean([event_f1(hits.total(), found, true) for hits in event_counts.hits.values()])
    )


def _transition_surprisal(held: HeldOut) -> Floats:
    """Return how unexpected each change of label is, in nats, as (from outputs, to outputs)."""
    counts = np.zeros((held.targets.shape[1],) * 2)
    for piece in held.pieces:
        states = held.targets[piece].argmax(axis=1)[held.label_mask[piece]]
        np.add.at(counts, (states[:-1], states[1:]), 1)
    others = 1 - np.eye(len(counts))
    counts *= others
    common = counts.sum(axis=0) + 1
    counts += 4 * others * common / common.sum()  # an order never seen is not impossible
    return floats(-others * np.log(counts / counts.sum(axis=1, keepdims=True) + 1 - others))
