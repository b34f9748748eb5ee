"""From labelled recordings to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from egolog.recognition.histograms import layout
from egolog.recognition.model import Model
from egolog.recognition.scorer import Responders
from egolog.schema.errors import EgologError
from egolog.schema.events import KINDS, Kind
from egolog.schema.recipe import Recipe
from egolog_trainer.cache import open_cache
from egolog_trainer.features.encoders import Plan, learn_encoders
from egolog_trainer.features.encoding import encode_recordings
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.examples import label_steps
from egolog_trainer.learning.familiarity import fit_familiarity
from egolog_trainer.learning.heads import Fit, fit_head
from egolog_trainer.learning.kernels import KernelName
from egolog_trainer.workers import Progress, no_progress


def train_model(
    recordings: Sequence[Recording], recipe: Recipe, progress: Progress = no_progress
) -> Model:
    """The same recordings, recipe and seed give the same model."""
    if "boxes" in recipe.used_cues:
        raise EgologError(
            f"{recipe.name}: a camera has no boxes; that cue is for `egolog evaluate`"
        )
    taught_kinds(recordings)
    plan = Plan(recipe, recordings)
    with open_cache() as cache:
        [encoder] = learn_encoders([plan], cache, progress)
        [steps] = encode_recordings([encoder], recordings, cache, progress)
        return fit_model(plan, encoder, steps, progress=progress)[0]


def taught_kinds(recordings: Sequence[Recording]) -> list[Kind]:
    kinds = [kind for kind in KINDS if any(s.kind == kind for r in recordings for s in r.spans)]
    if not kinds:
        raise EgologError("nothing to learn: the labels name no object and no activity")
    return kinds


def fit_model(
    plan: Plan,
    encoder: Model,
    steps: Mapping[Recording, Path],
    kernel: KernelName = "map",
    progress: Progress = no_progress,
) -> tuple[Model, Responders]:
    """Give an encoder its heads. Only with the explicit map can the result be saved and run."""
    recipe, recordings = plan.recipe, plan.recordings
    table = StepTable([steps[r] for r in recordings], layout(recipe, encoder.vocabularies))
    kinds = taught_kinds(recordings)
    fits: dict[Kind, Fit] = {}
    for kind in progress(kinds, "Fitting SVMs", len(kinds)):
        examples = label_steps(kind, recordings, table, recipe)
        chances = fits["object"].held_out_chances() if examples.settings.history_s else None
        fits[kind] = fit_head(
            examples, recordings, InputStream(table, examples.settings, chances), kernel, recipe
        )
    model = replace(
        encoder,
        recipe=recipe,
        heads=tuple(fit.head for fit in fits.values()),
        familiarity=fit_familiarity(recordings, table, recipe.training),
        figures=tuple(figure for fit in fits.values() for figure in fit.figures),
        trained_on=tuple(recording.content for recording in recordings),
    )
    return model, {kind: fit.classifiers.features.respond for kind, fit in fits.items()}
