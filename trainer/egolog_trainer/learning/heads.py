"""Fit a head, which is the set of classifiers for labels of one kind and time scale."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np

from egolog.errors import EgologError
from egolog.numeric import Floats, floats
from egolog.recognition.head import Head, label_probabilities, probabilities
from egolog.recognition.model_file import as_stored
from egolog.recognition.stillness import Stillness
from egolog.schema.description import ClassFigures, HeadSettings
from egolog.schema.recipe import Recipe
from egolog_trainer.cache import Cache
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.calibration import calibrate
from egolog_trainer.learning.clip_thresholds import decoding_for_clips
from egolog_trainer.learning.decoding import EventCounts, choose_decoding, decoding_by_duration
from egolog_trainer.learning.design import DesignMatrix, InputStream
from egolog_trainer.learning.examples import Examples
from egolog_trainer.learning.folds import assign_folds
from egolog_trainer.learning.held_out import Classifiers, HeldOut, score_held_out
from egolog_trainer.learning.kernels import KernelName, feature_map
from egolog_trainer.learning.mixing import choose_mix
from egolog_trainer.learning.sampling_plan import equal_weight_per_run, plan_sampling
from egolog_trainer.learning.svm import fit_svms
from egolog_trainer.metrics import average_precision


@dataclass(frozen=True)
class FittedHead:
    """A head, with the accuracy to expect of it and the held-out classifiers behind that."""

    head: Head
    figures: list[ClassFigures]
    classifiers: Classifiers  # calibrated

    def held_out_probabilities(self) -> Floats:
        """Return (T, labels) probabilities, each from a classifier that never saw the step."""
        scores = self.classifiers.scores(np.arange(len(self.classifiers.folds)))
        return label_probabilities(floats(scores), self.head.settings)


def fit_head(
    examples: Examples,
    recordings: Sequence[Recording],
    inputs: InputStream,
    kernel: KernelName,
    recipe: Recipe,
    cache: Cache | None = None,
    has_decoys: bool = False,
) -> FittedHead:
    """Fit, calibrate and tune the classifiers of one head.

    This samples the steps, learns the weight of each part, and fits an SVM without each fold and
    one to all samples. The held-out scores then set the calibration and the decoder.
    `has_decoys` says that its negatives are synthetic.
    """
    step_s, settings = recipe.analysis.step_s, examples.settings
    if not (columns := inputs.start().columns):
        raise EgologError(
            f"{recipe.name}: no channel that this footage gives is used for {settings.kind}"
        )
    plan = plan_sampling(examples, inputs, recipe.training)
    if settings.is_long:
        # The steps of a long event say much the same, and would swamp those of a shorter one.
        plan = replace(plan, sample_weight=equal_weight_per_run(examples.runs[plan.rows]))
    folds = assign_folds(recordings, inputs.table, examples.targets, examples.label_mask)
    rows, targets = plan.rows, examples.targets[plan.rows]
    samples = plan.inputs.gather(rows)
    features = feature_map(kernel, samples, [*chain(*columns.values())])
    # Where there is more footage than samples, the labels choose them, and an edit changes them.
    design = DesignMatrix(
        samples, columns, features, cache if len(rows) < recipe.training.samples else None
    )

    mix = choose_mix(design, plan.prior, targets, examples.runs[rows], folds[rows], plan.training)
    gram = np.zeros((len(rows), len(rows)), np.float32)
    for part, share in mix.items():
        cv2.scaleAdd(design.gram(part), share, gram, gram)
    svms = fit_svms(
        gram, targets, folds[rows], plan.training, plan.sample_weight, int(folds.max()) + 1
    )
    weights, offset = design.primal(svms.duals.reshape(len(rows), -1), mix)
    weights = weights.reshape(*svms.bias.shape, -1)
    bias = svms.bias + offset.reshape(svms.bias.shape)
    cached_scores = np.full(examples.targets.shape, np.nan, np.float32)
    if plan.inputs is inputs:  # then the fit has already scored its samples
        cached_scores[rows] = svms.scores[np.arange(len(rows)), folds[rows]]
    raw = Classifiers(inputs, features, folds, weights, bias, cached_scores)

    held, held_rows = score_held_out(raw, examples, rows, svms.priors > 0)
    # The length of a clip says nothing of how common its label is; that of a timed span does.
    # A long event is one example, however many steps it has.
    prior = recipe.training.calibration
    min_weight = 0 if examples.whole_clips or settings.is_long else step_s / prior.independence_s
    sample_weight = np.maximum(equal_weight_per_run(held.runs), min_weight)
    slopes, intercepts = calibrate(held, svms, settings.exclusive, sample_weight, prior)
    final = raw.calibrated(slopes, intercepts)
    held = replace(held, scores=final.scores(held_rows))
    if examples.whole_clips:
        decoding, shift = decoding_for_clips(settings, held, recipe, has_decoys)
        final, event_counts = raw.calibrated(slopes, intercepts + shift), None
    else:
        choose = decoding_by_duration if settings.is_long else choose_decoding
        decoding, event_counts = choose(settings, held, recipe)

    needs_motion = _learnt_as_motion(examples, inputs.table, recipe)
    head = Head(settings, as_stored(final.weights[-1]), final.bias[-1], decoding, needs_motion)
    groups = recipe.training.events.groups_for_figures
    figures = _class_figures(settings, recordings, held, event_counts, groups)
    return FittedHead(head, list(figures), final)


def _learnt_as_motion(examples: Examples, table: StepTable, recipe: Recipe) -> tuple[int, ...]:
    """Return the outputs of the activities whose footage is hardly ever still."""
    if examples.settings.kind != "activity":
        return ()
    motion = table.motion()
    still = np.concatenate(
        [
            Stillness(recipe.inference, recipe.inference.motion_window_s).push(
                table.times[rows], motion[rows], math.inf
            )
            for rows in table.stretches
        ]
    )
    filmed = examples.targets[:, : len(examples.settings.labels)] & np.isfinite(motion)[:, None]
    most = recipe.training.events.still_share * filmed.sum(axis=0)
    return tuple(np.flatnonzero(filmed[still].sum(axis=0) < most).tolist())


def _class_figures(
    settings: HeadSettings,
    recordings: Sequence[Recording],
    held: HeldOut,
    event_counts: EventCounts | None,
    min_groups: int,
) -> Iterator[ClassFigures]:
    """Yield each label's amount of training data and its held-out accuracy.

    The accuracy is None for a label that too few groups have. Clips give no `event_counts`, and no
    accuracy either: telling one clip from another is far easier than finding events in a day.
    """
    seconds, groups = defaultdict(list), defaultdict(set)
    for recording in recordings:
        for span in recording.spans:
            seconds[span.kind, span.label].append(recording.length_of(span))
            groups[span.kind, span.label].add(recording.group)
    predicted = probabilities(held.scores, settings.exclusive)
    for column, label in enumerate(settings.labels):
        key, valid = (settings.kind, label), held.label_mask & held.taught[:, column]
        expected: tuple[float | None, ...] = None, None, None
        targets = held.targets[valid, column]
        if event_counts and len(groups[key]) >= min_groups and targets.any():
            hits, found = event_counts.hits[0.25][label], event_counts.found[label]
            expected = (
                average_precision(targets, predicted[valid, column]) or 1.0,
                hits / max(event_counts.true[label], 1),
                hits / found if found else None,
            )
        yield ClassFigures(*key, len(seconds[key]), sum(seconds[key]), len(groups[key]), *expected)
