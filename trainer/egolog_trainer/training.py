"""From labelled recordings to a model."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from egolog.channels.describer import make_channels
from egolog.recognition.histograms import layout
from egolog.recognition.model import Model
from egolog.recognition.vocabulary import Vocabulary
from egolog.schema.content import content_digest
from egolog.schema.errors import EgologError
from egolog.schema.events import KINDS
from egolog.schema.home import make_home_folder
from egolog.schema.recipe import Recipe
from egolog_trainer.features.clustering import fit_vocabulary
from egolog_trainer.features.sampling import Reservoir, sample_file
from egolog_trainer.features.steps import StepTable, encode_file
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning.heads import fit_head
from egolog_trainer.workers import Progress, in_parallel, no_progress


def train_model(
    recordings: Sequence[Recording], recipe: Recipe, progress: Progress = no_progress
) -> Model:
    """The same recordings, recipe and seed give the same model."""
    kinds = [kind for kind in KINDS if any(s.kind == kind for r in recordings for s in r.spans)]
    if not kinds:
        raise EgologError("nothing to learn: the labels name no object and no activity")
    vocabularies = _learn_vocabularies(recordings, recipe, progress)
    with tempfile.TemporaryDirectory(dir=make_home_folder()) as scratch:
        jobs = [
            (recording.path, recipe, vocabularies, Path(scratch, str(number)))
            for number, recording in enumerate(recordings)
        ]
        list(in_parallel(encode_file, jobs, "Counting words", progress))
        table = StepTable([job[-1] for job in jobs], layout(recipe, vocabularies))
        fitted = [
            fit_head(kind, recordings, table, recipe)
            for kind in progress(kinds, "Fitting SVMs", len(kinds))
        ]
    return Model(
        recipe,
        vocabularies,
        heads=tuple(head for head, _ in fitted),
        figures=tuple(figure for _, figures in fitted for figure in figures),
        trained_on=tuple(content_digest(recording.path) for recording in recordings),
    )


def _learn_vocabularies(
    recordings: Sequence[Recording], recipe: Recipe, progress: Progress
) -> dict[str, Vocabulary]:
    training = recipe.training
    reservoir = Reservoir(training.descriptors, training.seed)
    jobs = [(recording.path, recording.duration, recipe) for recording in recordings]
    for found in in_parallel(sample_file, jobs, "Sampling descriptors", progress):
        reservoir.add(found)
    samples = reservoir.samples()
    words = {
        name: channel.settings.words
        for channel in make_channels(recipe)
        for name in channel.block_names
        if len(samples.get(name, ()))
    }
    if not words:
        raise EgologError(f"{recipe.name}: its channels find nothing to describe in this footage")
    clusterings = [(samples[name], shape, training.seed) for name, shape in words.items()]
    fitted = in_parallel(fit_vocabulary, clusterings, "Learning vocabularies", progress)
    return dict(zip(words, fitted, strict=True))
