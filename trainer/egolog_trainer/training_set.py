"""Prepare what classifiers are fitted to: an encoder, and the histograms of every step."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from egolog.errors import EgologError
from egolog.recognition.histograms import layout
from egolog.recognition.model import Model
from egolog_trainer.cache import Cache
from egolog_trainer.features.encoders import TrainingPlan, learn_encoders
from egolog_trainer.features.encoding import encode_recordings
from egolog_trainer.features.sampling import without_training
from egolog_trainer.features.steps import has_usable_steps
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.synthetic_negatives import choose_negatives, with_inverted_saliency
from egolog_trainer.workers import Progress


@dataclass(frozen=True)
class TrainingSet:
    """The encoded footage for one model. Its files exist only while the cache is open."""

    plan: TrainingPlan
    encoder: Model
    steps: Mapping[Recording, Path]
    usable: Sequence[Recording]  # those of the plan's recordings that show anything
    synthetic_negatives: Mapping[Recording, Path]


def prepare_training_sets(
    plans: Sequence[TrainingPlan], recordings: Sequence[Recording], cache: Cache, progress: Progress
) -> list[TrainingSet]:
    """Learn each plan's encoder from its own recordings, and encode all `recordings` with it."""
    plans = list(map(_for_stills, plans))
    learnt = iter(learn_encoders([plan for plan in plans if not plan.base], cache, progress))
    encoders = [_encoder_of(plan.base) if plan.base else next(learnt) for plan in plans]
    encode = partial(
        encode_recordings, cache=cache, progress=progress, pretrained=all(p.base for p in plans)
    )
    steps = encode([(encoder, recordings) for encoder in encoders])
    usable = list(map(_usable_recordings, plans, encoders, steps))
    for path in sorted(
        {r.path for p, own in zip(plans, usable, strict=True) for r in {*p.recordings} - {*own}}
    ):
        logging.getLogger("egolog").warning(f"{path}: dark or blurred throughout; not learnt from")
    negatives = [
        (with_inverted_saliency(encoder), choose_negatives(own, plan.recipe))
        for plan, encoder, own in zip(plans, encoders, usable, strict=True)
    ]
    return list(map(TrainingSet, plans, encoders, steps, usable, encode(negatives)))


def _encoder_of(model: Model) -> Model:
    """Return a model's encoder as it was during training, so that its cache keys still match."""
    return Model(without_training(model.recipe), model.vocabularies, model.assets, heads=())


def _usable_recordings(
    plan: TrainingPlan, encoder: Model, steps: Mapping[Recording, Path]
) -> list[Recording]:
    """Return the plan's recordings that are not dark or blurred throughout.

    Raise EgologError if that leaves a label without any example.
    """
    parts = layout(plan.recipe, encoder.vocabularies)
    usable = [r for r in plan.recordings if has_usable_steps(steps[r], parts)]
    seen = {(span.kind, span.label) for recording in usable for span in recording.spans}
    for recording, span in ((r, span) for r in plan.recordings for span in r.spans):
        if (span.kind, span.label) not in seen:
            raise EgologError(
                f"{recording.path}: all of the {span.kind} {span.label!r} is dark or blurred"
            )
    return usable


def _for_stills(plan: TrainingPlan) -> TrainingPlan:
    """Turn off the memory of the light balance if the plan has only stills.

    Each still is balanced on its own, so a model trained on stills must balance each frame of video
    in the same way.
    """
    if plan.base or any(recording.duration for recording in plan.recordings):
        return plan
    analysis = structs.replace(plan.recipe.analysis, balance_memory_s=0.0)
    return replace(plan, recipe=structs.replace(plan.recipe, analysis=analysis))
