"""Learning encoders: models without heads, which turn frames into histograms."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy
from msgspec.structs import replace

from egolog.channels.describer import make_channels
from egolog.recognition.model import Model
from egolog.recognition.vocabulary import Vocabulary
from egolog.schema.drafts import replacing
from egolog.schema.errors import EgologError
from egolog.schema.recipe import Recipe, Training
from egolog_trainer.cache import Cache
from egolog_trainer.features.clustering import fit_vocabulary
from egolog_trainer.features.sampling import draw_descriptors, sample_file, sampling_recipe
from egolog_trainer.labels.recording import Recording
from egolog_trainer.workers import Progress, in_parallel


@dataclass(frozen=True)
class Plan:
    """One model to train. Nothing but these recordings goes into it."""

    recipe: Recipe
    recordings: Sequence[Recording]


def learn_encoders(plans: Sequence[Plan], cache: Cache, progress: Progress) -> list[Model]:
    """Work that plans have in common, or that an earlier run has cached, is done once."""
    sampling, clustering, wanted = {}, {}, []
    for plan in plans:
        training, recipe = plan.recipe.training, sampling_recipe(plan.recipe)
        samples = [cache.entry("samples", r.content, recipe) for r in plan.recordings]
        entries = {}
        for channel in make_channels(plan.recipe):
            for block in channel.block_names:
                settings = block, channel.settings.words, training.descriptors, training.seed
                entry = entries[block] = cache.entry("words", [s.name for s in samples], settings)
                if not entry.exists():
                    clustering[entry] = samples, *settings, entry
        if not clustering.keys().isdisjoint(entries.values()):
            for recording, entry in zip(plan.recordings, samples, strict=True):
                if not entry.exists():
                    sampling[entry] = recording, recipe, entry
        wanted.append(entries)
    list(in_parallel(sample_file, [*sampling.values()], "Sampling descriptors", progress))
    list(in_parallel(_learn_words, [*clustering.values()], "Learning vocabularies", progress))

    vocabularies = {
        entry: Vocabulary(**tensors)
        for entry in {entry for entries in wanted for entry in entries.values()}
        if (tensors := safetensors.numpy.load(entry.read_bytes()))
    }
    encoders = []
    for plan, entries in zip(plans, wanted, strict=True):
        own = {block: vocabularies[e] for block, e in entries.items() if e in vocabularies}
        if not own:
            raise EgologError(f"{plan.recipe.name}: its channels find nothing in this footage")
        # What only the SVMs read is left out, so that changing it keeps the cached histograms.
        encoders.append(Model(replace(plan.recipe, name="", training=Training()), own, heads=()))
    return encoders


def _learn_words(
    samples: Sequence[Path], block: str, words: tuple[int, int], most: int, seed: int, entry: Path
) -> None:
    """The entry is empty for a block that the footage never gave, such as motion in stills."""
    tensors = {}
    if len(descriptors := draw_descriptors(samples, block, most, seed)):
        vocabulary = fit_vocabulary(descriptors, words, seed)
        tensors = {"branches": vocabulary.branches, "words": vocabulary.words}
    with replacing(entry) as draft:
        safetensors.numpy.save_file(tensors, draft)
