"""Running models on labelled footage: a saved one, or one for each fold of a cross-validation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from egolog.errors import EgologError
from egolog.numeric import Floats, Times
from egolog.recognition.findings import Findings
from egolog.recognition.histograms import layout
from egolog.recognition.interpreter import Interpreter
from egolog.recognition.model import Model
from egolog.recognition.recogniser import recognise_file
from egolog.schema.events import Coverage, Event, Kind
from egolog.schema.recipe import Recipe
from egolog_trainer.cache import open_cache
from egolog_trainer.features.encoders import TrainingPlan
from egolog_trainer.features.steps import read_steps
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.kernels import KernelName
from egolog_trainer.training import fit_model
from egolog_trainer.training_set import TrainingSet, prepare_training_sets
from egolog_trainer.workers import Progress, in_parallel


@dataclass(frozen=True)
class ScoreTable:
    """A model's scores for one kind of label at T steps of a recording."""

    labels: tuple[str, ...]  # those that the model was taught
    times: Times  # (T,)
    scores: Floats  # (T, labels) in 0..1


@dataclass(frozen=True)
class Outcome:
    """What a model found in one test recording."""

    recording: Recording
    trained_on: bool  # whether a file with this content went into the model
    scores: dict[Kind, ScoreTable]
    events: list[Event]
    coverage: list[Coverage]


def apply_model(model: Model, recordings: Sequence[Recording], progress: Progress) -> list[Outcome]:
    """Run a model over the recordings in parallel, and return what it found in each."""
    return list(
        in_parallel(_recognise, [(model, r) for r in recordings], "Watching files", progress)
    )


def split_by_group(recordings: Sequence[Recording], folds: int | None) -> list[set[str]]:
    """Return the groups that each fold holds out, dealt to the folds in sorted order.

    By default each group is a fold. Over 25 groups share ten folds, or the work would be quadratic.
    """
    groups = sorted({recording.group for recording in recordings})
    if len(groups) < 2:
        raise EgologError("cross-validation needs two groups or more; or name a model with --model")
    count = min(folds or (len(groups) if len(groups) <= 25 else 10), len(groups))
    return [set(groups[fold::count]) for fold in range(count)]


def cross_validate(
    recordings: Sequence[Recording],
    recipes: Sequence[Recipe],
    folds: int | None,
    kernel: KernelName,
    progress: Progress,
    negatives: Sequence[Recording] = (),
) -> list[list[Outcome]]:
    """Return, for each recipe, each recording's outcome from a model that never saw its group.

    Every fold also trains on `negatives`, which are never tested.
    """
    held_out = split_by_group(recordings, folds)
    if any("boxes" in r.used_cues for r in recipes) and not any(r.boxes for r in recordings):
        raise EgologError("the boxes cue needs rows of kind box in the labels, and there are none")
    plans = [
        TrainingPlan(recipe, [*(r for r in recordings if r.group not in groups), *negatives])
        for recipe in recipes
        for groups in held_out
    ]
    footage = [*recordings, *negatives]
    with open_cache(footage) as cache:
        jobs = [
            (training_set, kernel)
            for training_set in prepare_training_sets(plans, footage, cache, progress)
        ]
        outcomes: list[list[Outcome]] = [[] for _ in recipes]
        for number, found in enumerate(in_parallel(_test_fold, jobs, "Testing folds", progress)):
            outcomes[number // len(held_out)] += found
    return [sorted(own, key=lambda outcome: outcome.recording.path) for own in outcomes]


def _recognise(model: Model, recording: Recording) -> Outcome:
    return outcome_of(model, recording, recognise_file(model, recording.path))


def _test_fold(training_set: TrainingSet, kernel: KernelName) -> list[Outcome]:
    model, decision_functions = fit_model(training_set, kernel)
    parts, outcomes = layout(model.recipe, model.vocabularies), []
    for recording in training_set.steps.keys() - set(training_set.plan.recordings):
        interpreter = Interpreter(model, decision_functions)
        findings = interpreter.push(read_steps(training_set.steps[recording], parts))
        outcomes.append(outcome_of(model, recording, [findings, interpreter.flush()]))
    return outcomes


def outcome_of(model: Model, recording: Recording, stream: Iterable[Findings]) -> Outcome:
    """Collect the findings that a model streamed for one recording into an outcome."""
    found = Findings()
    for findings in stream:
        found.extend(findings)
    tables = {}
    for kind, labels in model.labels.items():
        own = [scores for scores in found.scores if scores.kind == kind]
        values = np.reshape([[*s.by_label.values()] for s in own], (len(own), len(labels)))
        tables[kind] = ScoreTable(labels, np.array([s.time for s in own]), values)
    trained_on = recording.content in model.trained_on
    return Outcome(recording, trained_on, tables, found.events, found.coverage)
