"""Learning encoders: models without heads, which turn frames into histograms."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy

from egolog.channels.base import Assets
from egolog.channels.describer import make_channels
from egolog.recognition.model import Model
from egolog.recognition.vocabulary import Pooling, Vocabulary, Words
from egolog.schema.drafts import replacing
from egolog.schema.errors import EgologError
from egolog.schema.recipe import Recipe
from egolog_trainer.cache import Cache
from egolog_trainer.features.arms import arm_colours
from egolog_trainer.features.clustering import fit_vocabulary
from egolog_trainer.features.sampling import (
    ARM_COUNTS,
    draw_descriptors,
    sample_file,
    sampling_recipe,
    stored,
    without_training,
)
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
        networks = load_networks(recipe)
        digests = [hashlib.sha256(graph).hexdigest() for graph in networks.values()]
        samples = [cache.entry("samples", r.content, recipe, digests) for r in plan.recordings]
        for recording, entry in zip(plan.recordings, samples, strict=True):
            if not entry.exists():
                sampling[entry] = recording, recipe, Assets(networks=networks), entry
        entries = {}
        for channel in make_channels(plan.recipe):
            shape = None if channel.pooled else channel.settings.words
            for block in channel.block_names:
                settings = block, shape, training.descriptors, training.seed
                entry = entries[block] = cache.entry("words", [s.name for s in samples], settings)
                if not entry.exists():
                    clustering[entry] = samples, *settings, entry
        wanted.append((entries, samples, networks))
    list(in_parallel(sample_file, [*sampling.values()], "Sampling descriptors", progress))
    list(in_parallel(_learn_words, [*clustering.values()], "Learning vocabularies", progress))

    read_words, encoders = functools.cache(_read_words), []
    for plan, (entries, samples, networks) in zip(plans, wanted, strict=True):
        own = {block: words for block, entry in entries.items() if (words := read_words(entry))}
        if not own:
            raise EgologError(
                f"{plan.recordings[0].path}: no file has a frame that the recipe can describe; "
                "they are dark or blurred, or stills for a recipe that needs motion"
            )
        arms = arm_colours(stored(samples, ARM_COUNTS)) if "hand" in plan.recipe.used_cues else None
        encoders.append(Model(without_training(plan.recipe), own, Assets(arms, networks), heads=()))
    return encoders


def load_networks(recipe: Recipe) -> dict[str, bytes]:
    neural = {name: c for name, c in recipe.channels.items() if c.kind == "neural"}
    if not neural:
        return {}
    from egolog_trainer.backbones import keep_outputs, load_backbone  # slow to import

    return {name: keep_outputs(load_backbone(c.network), c.outputs) for name, c in neural.items()}


def _learn_words(
    samples: Sequence[Path],
    block: str,
    words: tuple[int, int] | None,
    most: int,
    seed: int,
    entry: Path,
) -> None:
    """The entry is empty for a block that the footage never gave, such as motion in stills."""
    tensors = {}
    if words is None:
        if (rows := next(iter(stored(samples, block)), None)) is not None:
            tensors = {"example": rows[:1]}
    elif len(descriptors := draw_descriptors(samples, block, most, seed)):
        vocabulary = fit_vocabulary(descriptors, words, seed)
        tensors = {"branches": vocabulary.branches, "words": vocabulary.words}
    with replacing(entry) as draft:
        safetensors.numpy.save_file(tensors, draft)


def _read_words(entry: Path) -> Words | None:
    tensors = safetensors.numpy.load(entry.read_bytes())
    if "example" in tensors:
        return Pooling(tensors["example"].shape[1])
    return Vocabulary(**tensors) if tensors else None
