"""Fitting the classifiers of one kind of label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import average_precision_score

from egolog.numeric import floats
from egolog.recognition.head import Head, HeadSettings
from egolog.recognition.model import ClassFigures
from egolog.recognition.model_file import as_stored
from egolog.schema.errors import EgologError
from egolog.schema.events import Kind
from egolog.schema.recipe import Recipe
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.calibration import calibrate
from egolog_trainer.learning.decoding import choose_decoding
from egolog_trainer.learning.design import Design
from egolog_trainer.learning.examples import choose_samples, label_steps
from egolog_trainer.learning.folds import assign_folds
from egolog_trainer.learning.held_out import HeldOut, score_held_out
from egolog_trainer.learning.kernels import FeatureMap
from egolog_trainer.learning.svm import fit_machines


def fit_head(
    kind: Kind,
    recordings: Sequence[Recording],
    table: StepTable,
    features: FeatureMap,
    recipe: Recipe,
) -> tuple[Head, list[ClassFigures]]:
    training, step_s = recipe.training, recipe.analysis.step_s
    parts = [part for part in table.parts if kind in part.used_for]
    if not parts:
        raise EgologError(f"{recipe.name}: no channel that this footage gives is used for {kind}")
    examples = label_steps(kind, recordings, table, recipe)
    settings = examples.settings
    samples = choose_samples(examples, training.samples, training.seed)
    folds = assign_folds(recordings, table, examples)

    design = Design(table, features, samples, settings.windows)
    mix = {part.name: 1 / len(parts) for part in parts}
    gram = floats(sum(mix[part.name] * design.gram(part) for part in parts))
    machines = fit_machines(gram, examples.wanted[samples], folds[samples], training)
    weights, offset = design.primal(machines.duals.reshape(len(samples), -1), mix)
    weights = weights.reshape(*weights.shape[:2], *machines.bias.shape)
    bias = machines.bias + offset.reshape(machines.bias.shape)

    held = score_held_out(table, features, examples, samples, folds, weights, bias)
    steps_an_example = min(len(held.times) / len(held.pieces), 2 / step_s)
    slopes, levels = calibrate(held, machines, settings.exclusive, steps_an_example)
    held = replace(held, scores=slopes[held.folds] * held.scores + levels[held.folds])
    head = Head(
        settings,
        as_stored((weights[:, :, -1] * slopes[-1]).reshape(len(weights), -1)),
        floats(bias[-1] * slopes[-1] + levels[-1]),
        choose_decoding(settings, held, step_s),
    )
    return head, _figures(settings, recordings, held)


def _figures(
    settings: HeadSettings, recordings: Sequence[Recording], held: HeldOut
) -> list[ClassFigures]:
    figures = []
    for column, label in enumerate(settings.labels):
        spans = [
            (r.group, min(s.end, r.duration) - s.start)
            for r in recordings
            for s in r.spans
            if (s.kind, s.label) == (settings.kind, label)
        ]
        wanted, scores = held.wanted[held.known, column], held.scores[held.known, column]
        groups = len({group for group, _ in spans})
        testable = groups > 1 and len(np.unique(held.folds[held.known][wanted])) > 1
        figures.append(
            ClassFigures(
                settings.kind,
                label,
                examples=len(spans),
                seconds=sum(seconds for _, seconds in spans),
                groups=groups,
                average_precision=float(average_precision_score(wanted, scores))
                if testable
                else None,
            )
        )
    return figures
