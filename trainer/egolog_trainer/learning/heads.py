"""Fitting the classifiers of one kind of label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from msgspec import structs

from egolog.numeric import Floats, floats
from egolog.recognition.head import Head, probabilities
from egolog.recognition.model import ClassFigures
from egolog.recognition.model_file import as_stored
from egolog.schema.errors import EgologError
from egolog.schema.recipe import Recipe
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.calibration import calibrate
from egolog_trainer.learning.decoding import choose_decoding
from egolog_trainer.learning.design import Design, InputStream
from egolog_trainer.learning.examples import Examples, choose_samples
from egolog_trainer.learning.figures import class_figures
from egolog_trainer.learning.folds import assign_folds
from egolog_trainer.learning.held_out import Classifiers, score_held_out
from egolog_trainer.learning.kernels import KernelName, feature_map
from egolog_trainer.learning.mixing import choose_mix
from egolog_trainer.learning.svm import fit_machines

_CLIP_S = 10.0  # a longer clip gives several samples
_CLIP_ALLOWANCE = 0.5  # log-odds: a clip shows its object more clearly than everyday use does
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
) -> Fit:
    training, step_s, settings = recipe.training, recipe.analysis.step_s, examples.settings
    if not (columns := inputs.start().columns):
        raise EgologError(
            f"{recipe.name}: no channel that this footage gives is used for {settings.kind}"
        )
    taught, eligible, prior = inputs, examples.known, {}
    if examples.whole_clips and training.context and settings.kind == "activity":
        # A clip's histogram is far steadier than a window's, and noise in the samples would blunt
        # the weights. Each sample now stands for many, so it needs less regularisation.
        reach = _CLIP_S / 2
        taught = replace(inputs, settings=structs.replace(settings, windows=((-reach, reach),)))
        eligible = eligible & inputs.table.middles(_CLIP_S)
        training = structs.replace(training, regularisation=training.regularisation / 25)
        prior = {part.name: part.settings.clip_prior for part in inputs.table.parts}
    elif examples.whole_clips:
        # The steps of a short clip repeat each other, and would be learnt by heart.
        training = structs.replace(training, regularisation=training.regularisation * 10)
    rows = choose_samples(examples.wanted, eligible, training.samples, training.seed)
    folds = assign_folds(recordings, inputs.table, examples.wanted, examples.known)
    samples = taught.gather(rows)
    features = feature_map(kernel, samples, [*chain(*columns.values())])
    design = Design(samples, columns, features)

    mix = choose_mix(
        design, prior, examples.wanted[rows], examples.runs[rows], folds[rows], training
    )
    gram = floats(sum(share * design.gram(part) for part, share in mix.items()))
    # Each clip has the same stake, or a few long ones would decide for all.
    runs = examples.runs[rows]
    stakes = floats(1 / np.bincount(runs)[runs]) if examples.whole_clips else None
    machines = fit_machines(gram, examples.wanted[rows], folds[rows], training, stakes)
    weights, offset = design.primal(machines.duals.reshape(len(rows), -1), mix)
    shape = machines.bias.shape
    raw = Classifiers(
        inputs, features, folds, weights.reshape(*shape, -1), machines.bias + offset.reshape(shape)
    )

    held = score_held_out(raw, examples, rows, machines.priors > 0)
    # The length of a clip says nothing of how common its label is; that of a timed span does.
    alike = np.bincount(held.runs)[held.runs]
    worth = 1 / (
        alike if examples.whole_clips else np.minimum(alike, _STEP_INDEPENDENCE_S / step_s)
    )
    slopes, levels = calibrate(held, machines, settings.exclusive, worth)
    held = replace(held, scores=slopes[held.folds] * held.scores + levels[held.folds])
    final = replace(
        raw,
        weights=raw.weights * floats(slopes[..., None]),
        bias=floats(raw.bias * slopes + levels),
    )
    decoding, tally = choose_decoding(settings, held, step_s)
    if examples.whole_clips and settings.kind == "object":
        decoding = replace(decoding, offsets=decoding.offsets + _CLIP_ALLOWANCE)

    head = Head(settings, as_stored(final.weights[-1]), final.bias[-1], decoding)
    return Fit(head, list(class_figures(settings, recordings, held, tally)), final)
