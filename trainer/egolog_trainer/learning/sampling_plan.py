"""Decide which steps a head is fitted to, and with what weights and regularisation.

Timed labels in long videos need other choices than clips that are cut to one label.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from egolog.numeric import Flags, Floats, Indices, floats
from egolog.schema.training import Training
from egolog_trainer.features.steps import StepTable
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.examples import Examples, choose_samples


@dataclass(frozen=True)
class SamplingPlan:
    """The N samples that a head's SVMs are fitted to, and the settings of that fit."""

    rows: Indices  # (N,): the steps that the SVMs are fitted to
    inputs: InputStream  # computes the SVMs' inputs at those steps
    training: Training
    sample_weight: Floats | None = None  # (N,): None if all count the same
    prior: Mapping[str, float] = field(default_factory=dict)  # parts' starting weights, if not 1


def plan_sampling(examples: Examples, inputs: InputStream, training: Training) -> SamplingPlan:
    """Return the sampling plan that suits these examples."""
    eligible, prior, regularisation_scale = examples.label_mask, {}, 1.0
    clips = training.clips
    if examples.whole_clips and examples.settings.kind == "object":
        regularisation_scale = clips.object_regularisation
    elif examples.whole_clips and training.context:
        # A clip's histogram is far steadier than a window's, and noise in the samples would blunt
        # the weights.
        whole = structs.replace(
            examples.settings, windows=((-clips.sample_s / 2, clips.sample_s / 2),)
        )
        inputs = replace(inputs, settings=whole)
        regularisation_scale = clips.activity_regularisation
        eligible = _middles(inputs.table, eligible, clips.sample_s)
        prior = {part.name: part.settings.clip_prior for part in inputs.table.parts}
    rows = choose_samples(examples.targets, eligible, training.samples, training.seed)
    sample_weight = equal_weight_per_run(examples.runs[rows]) if examples.whole_clips else None
    training = structs.replace(
        training, regularisation=training.regularisation * regularisation_scale
    )
    return SamplingPlan(rows, inputs, training, sample_weight, prior)


def _middles(table: StepTable, label_mask: Flags, clip_s: float) -> Flags:
    """Cut the labelled rows into clips, and return (T,) flags that mark the middle of each."""
    middles = np.zeros_like(label_mask)
    for stretch in table.stretches:
        if len(rows := np.flatnonzero(label_mask[stretch]) + stretch.start):
            pieces = int(np.ptp(table.times[rows]) / clip_s) + 1
            middles[rows[((np.arange(pieces) + 0.5) / pieces * len(rows)).astype(int)]] = True
    return middles


def equal_weight_per_run(runs: Indices) -> Floats:
    """Return (N,) weights that sum to 1 in each run, so that long runs do not dominate.

    A run is a series of steps with the same labels, and `runs` is (N,) run numbers.
    """
    return floats(1 / np.bincount(runs)[runs])
