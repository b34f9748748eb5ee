"""Align what a model found with the labels, sample by sample."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from egolog.numeric import Flags, Floats, Times
from egolog.recognition.context import LONGEST_GAP_S
from egolog.schema.events import KINDS, Event, Kind
from egolog.util.intervals import Interval, pieces_within
from egolog_trainer.evaluation.outcomes import Outcome
from egolog_trainer.labels.recording import Recording, Span
from egolog_trainer.labels.rows import name_key
from egolog_trainer.labels.targets import covered

TICK_S = 0.1

Basis = Literal["time", "files"]  # what a sample is: a tick, or a whole file


@dataclass(frozen=True)
class Comparison:
    """The truth and the predictions for one recording, as N samples of one kind's C labels."""

    outcome: Outcome
    present: Flags  # (N, C)
    scores: Floats  # (N, C) float64
    predicted: Flags  # (N, C): inside an event; for a whole file, the best score
    truth: Sequence[Span] = ()  # in order of start and cut to the reviewed time, as is `found`
    found: Sequence[Span] = ()
    reviewed: Sequence[Interval] = ()


@dataclass(frozen=True)
class Task:
    """The comparisons of all recordings that are scored for one kind on one basis."""

    kind: Kind
    basis: Basis
    labels: Sequence[str]
    taught: frozenset[str]  # labelled in some recording whose model knows the label
    comparisons: Sequence[Comparison]

    @property
    def labelled(self) -> bool:
        """Whether any label occurs, which is not so in footage that is all `none`."""
        return any(c.truth or c.present.any() for c in self.comparisons)

    def pooled(self) -> tuple[Flags, Floats, Flags]:
        """Return `present`, `scores` and `predicted` of all recordings joined, each (N, C)."""
        return (
            np.concatenate([c.present for c in self.comparisons]),
            np.concatenate([c.scores for c in self.comparisons]),
            np.concatenate([c.predicted for c in self.comparisons]),
        )


def compare(outcomes: Sequence[Outcome]) -> list[Task]:
    """Return a task for each kind of label and each basis that the outcomes can be scored on."""
    return [task for kind in KINDS for task in _tasks(kind, outcomes)]


def _tasks(kind: Kind, outcomes: Sequence[Outcome]) -> Iterator[Task]:
    """Yield a kind's task by time and its task by file, where each applies.

    A video without labels is a negative in both.
    """
    timed, whole = [], []
    for outcome in (o for o in outcomes if kind in o.recording.kinds):
        ends = [span.end for span in outcome.recording.spans if span.kind == kind]
        if all(map(math.isinf, ends)):
            whole.append(outcome)
        if outcome.recording.duration and not (ends and all(map(math.isinf, ends))):
            timed.append(outcome)
    if timed:
        labels, taught = _labels(kind, timed)
        yield Task(kind, "time", labels, taught, [_by_time(o, kind, labels) for o in timed])
    if any(_true_labels(outcome, kind) for outcome in whole):
        labels, taught = _labels(kind, whole)
        yield Task(kind, "files", labels, taught, [_by_file(o, kind, labels) for o in whole])


def _true_labels(outcome: Outcome, kind: Kind) -> set[str]:
    return {span.label for span in outcome.recording.spans if span.kind == kind}


def _labels(kind: Kind, outcomes: Sequence[Outcome]) -> tuple[list[str], frozenset[str]]:
    """Return all labels of the table and the models, and those of the table that were taught.

    Labels are spelt as in the table.
    """
    spellings: dict[str, str] = {}
    taught = set()
    for outcome in outcomes:
        table = outcome.scores.get(kind)
        known = {name_key(label): label for label in (table.labels if table else ())}
        true = {name_key(label): label for label in _true_labels(outcome, kind)}
        spellings = known | spellings | true
        taught |= {true[key] for key in true.keys() & known.keys()}
    return sorted(spellings.values()), frozenset(taught)


def _by_time(outcome: Outcome, kind: Kind, labels: Sequence[str]) -> Comparison:
    bounds, ticks = outcome.recording.reviewed_time(kind), _ticks(outcome.recording, kind)
    spelling = {name_key(label): label for label in labels}

    def cut(items: Iterable[Span | Event]) -> list[Span]:
        spans = [
            Span(kind, spelling[name_key(item.label)], *piece)
            for item in items
            if item.kind == kind
            for piece in pieces_within(item.start, item.end, bounds)
        ]
        return sorted(spans, key=lambda span: (span.start, span.label))

    def active(spans: Sequence[Span]) -> Flags:
        flags = np.zeros((len(ticks), len(labels)), np.bool_)
        for column, label in enumerate(labels):
            flags[:, column] = covered(ticks, ((s.start, s.end) for s in spans if s.label == label))
        return flags

    truth, found = cut(outcome.recording.spans), cut(outcome.events)
    times, steps = _scores(outcome, kind, labels)
    scores, scored = np.zeros((len(ticks), len(labels))), _near(ticks, times)
    if len(times):
        for column, values in enumerate(steps.T):
            scores[:, column] = np.interp(ticks, times, values) * scored
    return Comparison(outcome, active(truth), scores, active(found), truth, found, bounds)


def _by_file(outcome: Outcome, kind: Kind, labels: Sequence[str]) -> Comparison:
    recording, (times, steps) = outcome.recording, _scores(outcome, kind, labels)
    steps = steps[covered(times, recording.reviewed_for(kind))]
    mean = steps.sum(axis=0) / max(len(steps), 1)
    if len(ticks := _ticks(recording, kind)):
        mean *= _near(ticks, times).mean()
    present = np.isin(labels, list(_true_labels(outcome, kind)))
    best = (np.arange(len(labels)) == mean.argmax()) & (mean > 0)
    return Comparison(outcome, present[None], mean[None], best[None])


def _ticks(recording: Recording, kind: Kind) -> Times:
    ticks = np.arange(TICK_S / 2, recording.duration, TICK_S, dtype=np.float64)
    return ticks[covered(ticks, recording.reviewed_time(kind))]


def _scores(outcome: Outcome, kind: Kind, labels: Sequence[str]) -> tuple[Times, Floats]:
    """Return (T,) times in seconds and (T, C) scores, with 0 for labels that the model lacks."""
    if (table := outcome.scores.get(kind)) is None:
        return np.empty(0), np.empty((0, len(labels)))
    columns = {name_key(label): column for column, label in enumerate(labels)}
    scores = np.zeros((len(table.times), len(labels)))
    scores[:, [columns[name_key(label)] for label in table.labels]] = table.scores
    return table.times, scores


def _near(ticks: Times, times: Times) -> Flags:
    """Return (N,) flags for the ticks near enough to a scored step to be given a score.

    Gaps are bridged up to the same length as in the recogniser.
    """
    reach = LONGEST_GAP_S / 2
    return np.searchsorted(times, ticks - reach) < np.searchsorted(times, ticks + reach, "right")
