"""How a head is taught, which differs between timed labels and clips cut to one label."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from egolog.numeric import Flags, Floats, Indices, floats
from egolog.schema.recipe import Training
from egolog_trainer.features.steps import StepTable
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.examples import Examples, choose_samples

CLIP_REGULARISATION_SCALE = (
    0.04  # on the regularisation, where a sample is a whole clip of an activity
)
_CLIP_S = 10.0  # a longer clip gives several samples


@dataclass(frozen=True)
class SamplingPlan:
    rows: Indices  # (N,): the steps that the SVMs are fitted to
    inputs: InputStream  # what they see of them
    training: Training
    sample_weight: Floats | None = None  # (N,): how much each counts, unless all count the same
    prior: Mapping[str, float] = field(default_factory=dict)  # parts' starting weights, if not 1


def plan_sampling(examples: Examples, inputs: InputStream, training: Training) -> SamplingPlan:
    eligible, prior, regularisation_scale = examples.label_mask, {}, 1.0
    if examples.whole_clips and examples.settings.kind == "object":
        # The steps of a short clip repeat each other, and would be learnt by heart.
        regularisation_scale = 10.0
    elif examples.whole_clips and training.context:
        # A clip's histogram is far steadier than a window's, and noise in the samples would blunt
        # the weights. Each sample now stands for many, so it needs less regularisation.
        whole = structs.replace(examples.settings, windows=((-_CLIP_S / 2, _CLIP_S / 2),))
        inputs, regularisation_scale = replace(inputs, settings=whole), CLIP_REGULARISATION_SCALE
        eligible = _middles(inputs.table, eligible)
        prior = {part.name: part.settings.clip_prior for part in inputs.table.parts}
    rows = choose_samples(examples.targets, eligible, training.samples, training.seed)
    sample_weight = equal_weight_per_run(examples.runs[rows]) if examples.whole_clips else None
    training = structs.replace(
        training, regularisation=training.regularisation * regularisation_scale
    )
    return SamplingPlan(rows, inputs, training, sample_weight, prior)


def _middles(table: StepTable, label_mask: Flags) -> Flags:
    """(T,): the middle row of each piece, with each stretch's known rows cut evenly into clips."""
    middles = np.zeros_like(label_mask)
    for stretch in table.stretches:
        if len(rows := np.flatnonzero(label_mask[stretch]) + stretch.start):
            pieces = int(np.ptp(table.times[rows]) / _CLIP_S) + 1
            middles[rows[((np.arange(pieces) + 0.5) / pieces * len(rows)).astype(int)]] = True
    return middles


def equal_weight_per_run(runs: Indices) -> Floats:
    """(N,) weights that sum to 1 in each run, so that a few long ones do not decide for all."""
    return floats(1 / np.bincount(runs)[runs])
