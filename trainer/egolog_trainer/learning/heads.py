"""Fitting the classifiers of one kind of label."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np

from egolog.errors import EgologError
from egolog.numeric import Floats
from egolog.recognition.head import Head, probabilities
from egolog.recognition.model_file import as_stored
from egolog.schema.description import ClassFigures, HeadSettings
from egolog.schema.recipe import Recipe
from egolog_trainer.cache import Cache
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.calibration import calibrate
from egolog_trainer.learning.decoding import Tally, choose_decoding
from egolog_trainer.learning.design import Design, InputStream
from egolog_trainer.learning.examples import Examples
from egolog_trainer.learning.folds import assign_folds
from egolog_trainer.learning.held_out import Classifiers, HeldOut, score_held_out
from egolog_trainer.learning.kernels import KernelName, feature_map
from egolog_trainer.learning.lessons import equal_by_run, plan_lesson
from egolog_trainer.learning.mixing import choose_mix
from egolog_trainer.learning.svm import fit_machines
from egolog_trainer.metrics import average_precision

_STEP_INDEPENDENCE_S = 2.0  # steps closer than this say much the same


@dataclass(frozen=True)
class Fit:
    head: Head
    figures: list[ClassFigures]
    classifiers: Classifiers  # calibrated

    def held_out_chances(self) -> Floats:
        """(T, outputs) for every step, as a classifier that never saw the step would give them."""
        scores = self.classifiers.scores(np.arange(len(self.classifiers.folds)))
        return probabilities(scores, self.head.settings.exclusive)


def fit_head(
    examples: Examples,
    recordings: Sequence[Recording],
    inputs: InputStream,
    kernel: KernelName,
    recipe: Recipe,
    cache: Cache | None = None,
) -> Fit:
    step_s, settings = recipe.analysis.step_s, examples.settings
    if not (columns := inputs.start().columns):
        raise EgologError(
            f"{recipe.name}: no channel that this footage gives is used for {settings.kind}"
        )
    lesson = plan_lesson(examples, inputs, recipe.training)
    folds = assign_folds(recordings, inputs.table, examples.wanted, examples.known)
    rows, wanted = lesson.rows, examples.wanted[lesson.rows]
    samples = lesson.inputs.gather(rows)
    features = feature_map(kernel, samples, [*chain(*columns.values())])
    # Where there is more footage than samples, the labels choose them, and an edit changes them.
    design = Design(
        samples, columns, features, cache if len(rows) < recipe.training.samples else None
    )

    mix = choose_mix(
        design, lesson.prior, wanted, examples.runs[rows], folds[rows], lesson.training
    )
    gram = np.zeros((len(rows), len(rows)), np.float32)
    for part, share in mix.items():
        cv2.scaleAdd(design.gram(part), share, gram, gram)
    machines = fit_machines(
        gram, wanted, folds[rows], lesson.training, lesson.stakes, int(folds.max()) + 1
    )
    weights, offset = design.primal(machines.duals.reshape(len(rows), -1), mix)
    weights = weights.reshape(*machines.bias.shape, -1)
    bias = machines.bias + offset.reshape(machines.bias.shape)
    found = np.full(examples.wanted.shape, np.nan, np.float32)
    if lesson.inputs is inputs:  # then the fit has already scored its samples
        found[rows] = machines.scores[np.arange(len(rows)), folds[rows]]
    raw = Classifiers(inputs, features, folds, weights, bias, found)

    held, held_rows = score_held_out(raw, examples, rows, machines.priors > 0)
    # The length of a clip says nothing of how common its label is; that of a timed span does.
    least = 0 if examples.whole_clips else step_s / _STEP_INDEPENDENCE_S
    worth = np.maximum(equal_by_run(held.runs), least)
    slopes, levels = calibrate(held, machines, settings.exclusive, worth)
    final = raw.calibrated(slopes, levels)
    held = replace(held, scores=final.scores(held_rows))
    decoding, tally = choose_decoding(settings, held, step_s, examples.whole_clips)

    head = Head(settings, as_stored(final.weights[-1]), final.bias[-1], decoding)
    return Fit(head, list(_class_figures(settings, recordings, held, tally)), final)


def _class_figures(
    settings: HeadSettings, recordings: Sequence[Recording], held: HeldOut, tally: Tally
) -> Iterator[ClassFigures]:
    seconds, groups = defaultdict(list), defaultdict(set)
    for recording in recordings:
        for span in recording.spans:
            seconds[span.kind, span.label].append(recording.length_of(span))
            groups[span.kind, span.label].add(recording.group)
    chances = probabilities(held.scores, settings.exclusive)
    for column, label in enumerate(settings.labels):
        key, fair = (settings.kind, label), held.known & held.taught[:, column]
        expected: tuple[float | None, ...] = None, None, None
        if len(groups[key]) > 1 and np.any(wanted := held.wanted[fair, column]):
            hits, found = tally.hits[0.25][label], tally.found[label]
            expected = (
                average_precision(wanted, chances[fair, column]) or 1.0,
                hits / max(tally.true[label], 1),
                hits / found if found else None,
            )
        yield ClassFigures(*key, len(seconds[key]), sum(seconds[key]), len(groups[key]), *expected)
