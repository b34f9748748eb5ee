"""Give each step its target labels, and choose the steps that an SVM is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from egolog.errors import EgologError
from egolog.numeric import Flags, Indices
from egolog.schema.description import HeadName, HeadSettings
from egolog.schema.events import Kind
from egolog.schema.recipe import Recipe
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording
from egolog_trainer.labels.targets import label_targets
from egolog_trainer.learning.durations import HeadPlan
from egolog_trainer.learning.windows import are_whole_clips, with_context, with_long_context

_SLOPPY_OVERLAP = 0.05  # of labelled time: up to this, overlapping activities are loose edges
_MIN_STEPS = 3


@dataclass(frozen=True)
class Examples:
    """The labels of one kind for all T rows of a step table."""

    settings: HeadSettings
    targets: Flags  # (T, outputs)
    label_mask: Flags  # (T,): whether the step's labels are known
    runs: Indices  # (T,): the same number for as long as the labels stay the same
    whole_clips: bool  # whether the labels are clips, with nothing known around them


def label_steps(
    plan: HeadPlan, table: StepTable, recipe: Recipe, earlier: Sequence[HeadName]
) -> Examples:
    """Return the targets of every row of `table`, and the settings of the head that learns them.

    Activities that hardly overlap are made exclusive, and get a last output for "none". `earlier`
    names the heads that are scored before this one.
    """
    kind, recordings = plan.kind, plan.recordings
    labels = sorted({s.label for r in recordings for s in r.spans if s.kind == kind})
    pieces = [
        label_targets(recording, kind, labels, table.times[rows])
        for recording, rows in zip(recordings, table.files, strict=True)
    ]
    present, label_mask = map(np.concatenate, zip(*pieces, strict=True))
    present &= label_mask[:, None]
    _require_enough(kind, labels, present, label_mask, recordings)
    active = present.sum(axis=1)
    exclusive = kind == "activity" and np.sum(active > 1) <= _SLOPPY_OVERLAP * np.sum(active > 0)
    targets = np.column_stack([present, label_mask & (active == 0)]) if exclusive else present
    durations = tuple(plan.durations_s[label] for label in labels) if plan.durations_s else ()
    settings = HeadSettings(
        kind, tuple(labels), bool(exclusive), ((0.0, 0.0),), durations_s=durations
    )
    if recipe.training.context and settings.is_long:
        settings = with_long_context(settings, earlier, recipe)
    elif recipe.training.context:
        settings = with_context(settings, recordings, recipe.analysis.step_s)
    changes = np.append(True, np.any(targets[1:] != targets[:-1], axis=1))
    changes[[stretch.start for stretch in table.stretches]] = True
    return Examples(
        settings, targets, label_mask, np.cumsum(changes), are_whole_clips(kind, recordings)
    )


def _require_enough(
    kind: Kind,
    labels: Sequence[str],
    present: Flags,
    label_mask: Flags,
    recordings: Sequence[Recording],
) -> None:
    """Raise EgologError, with a remedy, if some label has too few examples to be learnt."""
    counts = present.sum(axis=0)
    filmed = {s.label for r in recordings if r.duration for s in r.spans if s.kind == kind}
    for label, count in zip(labels, counts, strict=True):
        if count == 0:
            problem = "its footage is too short, dark or blurred to give a usable frame"
        elif count == label_mask.sum():
            problem = "it is on every frame; add footage without it, as `none` or another label"
        elif kind == "activity" and filmed and label not in filmed:
            problem = "it has only stills, and would lose to any activity that moves; add a clip"
        elif counts.max() < _MIN_STEPS:
            problem = f"no label has {_MIN_STEPS} pictures or a clip; add more"
        else:
            continue
        path = next(r.path for r in recordings if any(s.label == label for s in r.spans))
        raise EgologError(f"{path}: too few examples to learn the {kind} {label!r}: {problem}")


def choose_samples(targets: Flags, eligible: Flags, limit: int, seed: int) -> Indices:
    """Return at most `limit` ascending rows, balanced over the labels.

    `targets` is (T, outputs) and `eligible` is (T,). Rare labels keep all of their rows, and common
    ones share the rest.
    """
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(eligible))
    targets = targets[rows]
    turn = np.full(len(rows), len(rows))  # a row's earliest place in the queue of any of its labels
    for column in (*targets.T, ~targets.any(axis=1)):
        turn[column] = np.minimum(turn[column], np.arange(column.sum()))
    return np.sort(rows[np.argsort(turn, kind="stable")[:limit]])
