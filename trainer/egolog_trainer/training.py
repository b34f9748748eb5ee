"""Train a model from labelled recordings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import joblib
from msgspec import structs
from threadpoolctl import threadpool_limits

from egolog.errors import EgologError
from egolog.recognition.head import lookahead
from egolog.recognition.histograms import layout
from egolog.recognition.model import Model
from egolog.recognition.scorer import DecisionFunctions
from egolog.schema.description import HeadName
from egolog.schema.events import KINDS, Kind
from egolog.schema.recipe import Recipe
from egolog_trainer.cache import Cache, open_cache
from egolog_trainer.features.encoders import TrainingPlan
from egolog_trainer.features.sampling import without_training
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.durations import plan_heads
from egolog_trainer.learning.examples import label_steps
from egolog_trainer.learning.familiarity import averaged_parts, fit_familiarity
from egolog_trainer.learning.heads import FittedHead, fit_head
from egolog_trainer.learning.kernels import ExactMap, KernelName
from egolog_trainer.learning.object_views import fit_object_views
from egolog_trainer.training_set import TrainingSet, prepare_training_sets
from egolog_trainer.workers import Progress, no_progress


def train_model(
    recordings: Sequence[Recording],
    recipe: Recipe,
    progress: Progress = no_progress,
    base: Model | None = None,
) -> Model:
    """Train a model. The same recordings, recipe and seed always give the same one.

    If `base` is given, its vocabularies are kept instead of learning new ones.
    """
    if base and without_training(recipe) != without_training(base.recipe):
        raise EgologError(
            "on a model's vocabularies, only settings under `training` and `inference` can change"
        )
    if "boxes" in recipe.used_cues:
        raise EgologError(
            f"{recipe.name}: a camera has no boxes; that cue is for `egolog evaluate`"
        )
    taught_kinds(recordings)
    with open_cache(recordings) as cache:
        [training_set] = prepare_training_sets(
            [TrainingPlan(recipe, recordings, base)], recordings, cache, progress
        )
        # The rounding depends on the number of threads, so that must not depend on what ran before.
        with threadpool_limits(joblib.cpu_count(), "blas"):
            return fit_model(training_set, progress=progress, cache=cache)[0]


def _sources(plan: TrainingPlan) -> tuple[str, ...]:
    """Return the content digests of all footage that went into the model.

    That includes the base model's, since footage that shaped the vocabularies is no fair test
    either.
    """
    own = [recording.content for recording in plan.recordings]
    return tuple(dict.fromkeys([*own, *(plan.base.trained_on if plan.base else ())]))


def _without_local_paths(recipe: Recipe) -> Recipe:
    """Reduce the paths of networks to file names, so that a shared model reveals no folders."""
    channels = {
        name: structs.replace(channel, network=Path(channel.network).name)
        if channel.network and Path(channel.network).expanduser().exists()
        else channel
        for name, channel in recipe.channels.items()
    }
    return structs.replace(recipe, channels=channels)


def taught_kinds(recordings: Sequence[Recording]) -> list[Kind]:
    """Return the kinds of label that the recordings have, or raise EgologError if there is none."""
    kinds = [kind for kind in KINDS if any(s.kind == kind for r in recordings for s in r.spans)]
    if not kinds:
        raise EgologError("nothing to learn: the labels name no object and no activity")
    return kinds


def fit_model(
    training_set: TrainingSet,
    kernel: KernelName = "map",
    progress: Progress = no_progress,
    cache: Cache | None = None,
) -> tuple[Model, DecisionFunctions]:
    """Fit the heads that the labels call for, and return the model and any exact-kernel scorers.

    Only a model fitted with the "map" kernel can be saved and run. With an exact kernel, the
    returned functions must score its steps.
    """
    recipe, real, encoder = training_set.plan.recipe, training_set.usable, training_set.encoder
    parts, files = layout(recipe, encoder.vocabularies), [training_set.steps[r] for r in real]
    recordings = [*real, *training_set.synthetic_negatives]
    table = StepTable([*files, *training_set.synthetic_negatives.values()], parts)
    plans = [
        plan
        for kind in taught_kinds(recordings)
        for plan in plan_heads(kind, recordings, recipe.training.long_activities)
    ]
    fits: dict[HeadName, FittedHead] = {}
    objects = None
    for plan in progress(plans, "Fitting SVMs", len(plans)):
        examples = label_steps(plan, table, recipe, [*fits])
        settings = examples.settings
        objects = examples if plan.kind == "object" else objects
        chances = {source: fits[source].held_out_probabilities() for source in settings.sources}
        inputs = InputStream(table, settings, chances)
        has_decoys = any(plan.kind in r.kinds for r in training_set.synthetic_negatives)
        fits[settings.name] = fit_head(
            examples, plan.recordings, inputs, kernel, recipe, cache, has_decoys
        )
    heads = tuple(fit.head for fit in fits.values())
    filmed, reach, training = table.first_files(len(real)), lookahead(heads), recipe.training
    familiarity = fit_familiarity(real, filmed, reach, training, cache)
    if objects:
        for part, means in averaged_parts(filmed, reach, training):
            views = fit_object_views(familiarity[part.name], means, objects, part, training)
            familiarity[part.name] = replace(familiarity[part.name], objects=views)
    model = replace(
        encoder,
        recipe=_without_local_paths(recipe),
        heads=heads,
        familiarity=familiarity,
        figures=tuple(figure for fit in fits.values() for figure in fit.figures),
        trained_on=_sources(training_set.plan),
    )
    return model, {
        name: partial(features.respond, fit.head.weights)
        for name, fit in fits.items()
        if isinstance(features := fit.classifiers.features, ExactMap)
    }
