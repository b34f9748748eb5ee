"""What each step should be classified as, and which steps an SVM is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from egolog.numeric import Flags, Indices
from egolog.recognition.context import Window
from egolog.recognition.head import HeadSettings
from egolog.schema.errors import EgologError
from egolog.schema.events import Kind
from egolog.schema.recipe import Recipe
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording
from egolog_trainer.labels.targets import targets

_SLOPPY_OVERLAP = 0.05  # of labelled time: up to this, overlapping activities are loose edges
_FEWEST_STEPS = 3
_LOOKAHEAD_S = 1.2  # with the decoder's own, this keeps the recogniser within 3 s
_LONGEST_PAST_S = 120.0


@dataclass(frozen=True)
class Examples:
    """Labels for all T rows of a step table."""

    settings: HeadSettings
    wanted: Flags  # (T, outputs)
    known: Flags  # (T,)


def label_steps(
    kind: Kind, recordings: Sequence[Recording], table: StepTable, recipe: Recipe
) -> Examples:
    labels = sorted({s.label for r in recordings for s in r.spans if s.kind == kind})
    pieces = [
        targets(recording, kind, labels, table.times[rows])
        for recording, rows in zip(recordings, table.files, strict=True)
    ]
    present, known = map(np.concatenate, zip(*pieces, strict=True))
    present &= known[:, None]
    _require_enough(kind, labels, present, known, recordings)
    active = present.sum(axis=1)
    exclusive = kind == "activity" and np.sum(active > 1) <= _SLOPPY_OVERLAP * np.sum(active > 0)
    wanted = np.column_stack([present, known & (active == 0)]) if exclusive else present
    durations = [
        min(s.end, r.duration) - s.start for r in recordings for s in r.spans if s.kind == kind
    ]
    windows: tuple[Window, ...] = ((0.0, 0.0),)
    if recipe.training.context:
        windows = choose_windows(kind, durations, recipe.analysis.step_s)
    return Examples(HeadSettings(kind, tuple(labels), bool(exclusive), windows), wanted, known)


def _require_enough(
    kind: Kind, labels: Sequence[str], present: Flags, known: Flags, recordings: Sequence[Recording]
) -> None:
    counts = present.sum(axis=0)
    for label, count in zip(labels, counts, strict=True):
        if count == known.sum():
            problem = "it is on every frame; add footage without it, as `none` or another label"
        elif count == 0:
            problem = "none of its spans holds an analysed frame; label longer spans"
        elif counts.max() < _FEWEST_STEPS:
            problem = f"no label has {_FEWEST_STEPS} pictures or a clip; add more"
        else:
            continue
        path = next(r.path for r in recordings if any(s.label == label for s in r.spans))
        raise EgologError(f"{path}: too few examples to learn the {kind} {label!r}: {problem}")


def choose_windows(kind: Kind, durations: Sequence[float], step_s: float) -> tuple[Window, ...]:
    """Context in proportion to how long the labels last, in whole steps.

    An object looks the same throughout, so it has one window. An activity unfolds, so it has a
    present, a past and a future, and a further past where some labels are far longer than most.
    """
    timed = [duration for duration in durations if duration > 0]
    short, usual, long = np.percentile(timed, [25, 50, 90]) if timed else (2.0, 2.0, 2.0)

    def steps(seconds: float, most: float) -> float:
        return round(min(max(round(seconds / step_s), 1), int(most / step_s + 1e-6)) * step_s, 3)

    if kind == "object" or not timed:
        return ((-steps(usual / 4, _LOOKAHEAD_S), steps(usual / 4, _LOOKAHEAD_S)),)
    now = steps(short / 6, _LOOKAHEAD_S)
    beyond = round(now + step_s, 3)
    past, future = steps(usual / 2, _LONGEST_PAST_S), steps(usual / 2, _LOOKAHEAD_S)
    windows = [(-now, now), (-max(past, beyond), -beyond)]
    if future >= beyond:
        windows.append((beyond, future))
    if (further := steps(long / 2, _LONGEST_PAST_S)) > 4 * max(past, beyond):
        windows.append((-further, -max(past, beyond)))
    return tuple(windows)


def choose_samples(examples: Examples, most: int, seed: int) -> Indices:
    """At most `most` ascending rows. Rare labels keep all of theirs; common ones share the rest."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(examples.known))
    wanted = examples.wanted[rows]
    turn = np.full(len(rows), len(rows))  # a row's earliest place in the queue of any of its labels
    for column in (*wanted.T, ~wanted.any(axis=1)):
        turn[column] = np.minimum(turn[column], np.arange(column.sum()))
    return np.sort(rows[np.argsort(turn, kind="stable")[:most]])
