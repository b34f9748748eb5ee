"""Compute the accuracy figures of one model or recipe: pooled, by class and by group."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from msgspec import Struct

from egolog.schema.events import Kind
from egolog.util.intervals import total_length
from egolog_trainer.evaluation.comparisons import TICK_S, Basis, Task
from egolog_trainer.metrics import (
    Spread,
    accuracy,
    average_precision,
    confusion,
    edit_score,
    event_f1,
    match_events,
    spread,
)

OVERLAPS = (10, 25, 50)  # per cent of intersection over union
USUAL_OVERLAP = 25  # for the counts of each class, and for false events


class ClassResult(Struct, frozen=True):
    """One class's average precision and counts.

    The counts are of events, or of files if whole files are scored.
    """

    label: str
    ap: float | None
    true: int
    found: int
    hit: int


class Breakdown(Struct, frozen=True):
    """The results of one task by class, with its confusion matrix."""

    kind: Kind
    basis: Basis
    classes: list[ClassResult]
    untaught: list[str]  # labelled, but never in a recording whose model knows the label
    confusion: list[list[float]]  # seconds or files; true by found, as `classes` and then "none"

    @property
    def title(self) -> str:
        kinds = "Objects" if self.kind == "object" else "Activities"
        return f"{kinds} {'over time' if self.basis == 'time' else 'by whole file'}"


class Result(Struct, frozen=True):
    """All figures of one model, or of one variant of a recipe."""

    settings: dict[str, Any]  # what sets this variant apart from the others
    figures: dict[str, float]
    spread: dict[str, Spread]
    groups: dict[str, dict[str, float]]
    breakdowns: list[Breakdown]


def summarise(tasks: Sequence[Task], settings: Mapping[str, Any]) -> Result:
    """Return the figures of the tasks. `settings` are the values that identify the variant."""
    pooled: dict[str, float] = {}
    groups: dict[str, dict[str, float]] = defaultdict(dict)
    breakdowns = []
    for task in tasks:
        precisions = _precisions(task)
        breakdowns.append(_breakdown(task, precisions))
        names = _names(task, tasks)
        for own, figures in [(pooled, _figures(task, precisions))] + [
            (groups[group], _figures(part, _precisions(part)))
            for group, part in _by_group(task).items()
        ]:
            own.update({names[key]: value for key, value in figures.items() if key in names})
    spreads = {
        name: spread(values)
        for name in pooled
        if (values := [own[name] for own in groups.values() if name in own])
    }
    return Result(dict(settings), pooled, spreads, dict(sorted(groups.items())), breakdowns)


def _names(task: Task, tasks: Sequence[Task]) -> dict[str, str]:
    """Return the figures to report for a task, as a map from short name to full name."""
    keys = ["top1", "map"] if task.basis == "files" else ["false_per_hour"]
    if task.basis == "time" and task.labelled:
        keys += ["map", "acc", "edit", *(f"f1@{overlap}" for overlap in OVERLAPS)]
    names = {key: f"{task.kind}_{key}" for key in keys}
    if task.basis == "files" and sum(t.kind == task.kind and t.labelled for t in tasks) > 1:
        names["map"] = f"{task.kind}_file_map"
    return names


def _by_group(task: Task) -> dict[str, Task]:
    groups = defaultdict(list)
    for comparison in task.comparisons:
        groups[comparison.outcome.recording.group].append(comparison)
    return {group: replace(task, comparisons=own) for group, own in groups.items()}


def _precisions(task: Task) -> dict[str, float]:
    present, scores, _ = task.pooled()
    return {
        label: precision
        for column, label in enumerate(task.labels)
        if task.basis == "files" or label in task.taught
        if (precision := average_precision(present[:, column], scores[:, column])) is not None
    }


def _figures(task: Task, precisions: Mapping[str, float]) -> dict[str, float]:
    """Return a task's figures by short name, leaving out those that its footage cannot give."""
    figures = {"map": fmean(precisions.values())} if precisions else {}
    present, _, predicted = task.pooled()
    if task.basis == "files":
        right = (present & predicted)[present.any(axis=1)].sum(axis=1)
        return ({"top1": float(right.mean())} if len(right) else {}) | figures
    # An object that no model could have known is left out. Such an activity counts as missed.
    counted = task.taught if task.kind == "object" else frozenset(task.labels)
    if counted and len(present):
        figures["acc"] = accuracy(present & [label in counted for label in task.labels], predicted)
    orders = [
        ([span.label for span in c.found], [s.label for s in c.truth if s.label in counted])
        for c in task.comparisons
    ]
    found, true = (sum(map(len, side)) for side in zip(*orders, strict=True))
    hits = {overlap: _hits(task, overlap).total() for overlap in OVERLAPS}
    if counted and found + true:
        figures |= {f"f1@{overlap}": event_f1(hits[overlap], found, true) for overlap in OVERLAPS}
        figures["edit"] = fmean(edit_score(*pair) for pair in orders if any(pair))
    seconds = sum(total_length(c.reviewed) for c in task.comparisons)
    return figures | {"false_per_hour": (found - hits[USUAL_OVERLAP]) * 3600 / seconds}


def _hits(task: Task, overlap: int) -> Counter[str]:
    return Counter(
        c.truth[number].label
        for c in task.comparisons
        for number in match_events(c.found, c.truth, overlap / 100)
    )


def _breakdown(task: Task, precisions: Mapping[str, float]) -> Breakdown:
    present, _, predicted = task.pooled()
    if task.basis == "time":
        true = Counter(span.label for c in task.comparisons for span in c.truth)
        found = Counter(span.label for c in task.comparisons for span in c.found)
        hit, unit = _hits(task, USUAL_OVERLAP), TICK_S
    else:
        present, predicted, unit = present[present.any(axis=1)], predicted[present.any(axis=1)], 1
        true, found, hit = (
            Counter(dict(zip(task.labels, flags.sum(axis=0).tolist(), strict=True)))
            for flags in (present, predicted, present & predicted)
        )
    return Breakdown(
        task.kind,
        task.basis,
        [ClassResult(x, precisions.get(x), true[x], found[x], hit[x]) for x in task.labels],
        [label for label in task.labels if true[label] and label not in task.taught],
        (confusion(present, predicted) * unit).round(3).tolist(),
    )
