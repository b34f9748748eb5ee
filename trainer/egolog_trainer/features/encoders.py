"""Learning encoders: models without heads, which turn frames into histograms."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from egolog.channels.base import Assets
from egolog.channels.describer import make_channels
from egolog.errors import EgologError
from egolog.recognition.model import Model
from egolog.recognition.vocabulary import BlockEncoder, Pooling, Vocabulary
from egolog.saliency.weibull import solve_scale
from egolog.schema.recipe import Recipe
from egolog.util.atomic_write import atomic_write
from egolog_trainer.cache import Cache
from egolog_trainer.features.arms import arm_colours
from egolog_trainer.features.clustering import fit_vocabulary
from egolog_trainer.features.sampling import (
    ARM_COUNTS,
    LEVELS,
    Pruning,
    draw_descriptors,
    load_samples,
    sample_file,
    sampling_recipe,
    without_training,
)
from egolog_trainer.labels.recording import Recording
from egolog_trainer.workers import Progress, in_parallel


@dataclass(frozen=True)
class TrainingPlan:
    """The recipe and recordings of one model. No other footage goes into it."""

    recipe: Recipe
    recordings: Sequence[Recording]
    base: Model | None = None  # whose vocabularies are kept, in place of learning new ones


def learn_encoders(plans: Sequence[TrainingPlan], cache: Cache, progress: Progress) -> list[Model]:
    """Return an encoder for each plan, by sampling descriptors and clustering them.

    Work that plans have in common, or that an earlier run has cached, is done only once.
    """
    sampling, sampled = {}, []
    for plan in plans:
        recipe = sampling_recipe(plan.recipe)
        networks = load_networks(recipe)
        digests = [hashlib.sha256(graph).hexdigest() for graph in networks.values()]
        samples = [
            cache.entry("samples", r.content, recipe, digests, only_from=r) for r in plan.recordings
        ]
        for recording, entry in zip(plan.recordings, samples, strict=True):
            if not entry.exists():
                sampling[entry] = recording, recipe, Assets(networks=networks), entry
        sampled.append((samples, networks))
    list(in_parallel(sample_file, [*sampling.values()], "Sampling descriptors", progress))

    clustering, pending = {}, []
    for plan, (samples, networks) in zip(plans, sampled, strict=True):
        arms = (
            arm_colours(load_samples(samples, ARM_COUNTS))
            if "hand" in plan.recipe.used_cues
            else None
        )
        assets, entries = Assets(arms, networks, _pruning_scales(plan.recipe, samples)), {}
        for channel in make_channels(plan.recipe):
            shape, training = (
                None if channel.pooled else channel.settings.words,
                plan.recipe.training,
            )
            pruning = channel.settings.keep, assets.pruning_scales.get(channel.name)
            for block in channel.block_names:
                settings = (
                    block,
                    shape,
                    pruning,
                    training.descriptors,
                    training.seed,
                    training.starts,
                )
                entry = entries[block] = cache.entry("words", [s.name for s in samples], settings)
                if not entry.exists():
                    clustering[entry] = samples, *settings, entry
        pending.append((entries, assets))
    list(in_parallel(_learn_words, [*clustering.values()], "Learning vocabularies", progress))

    read_words, encoders = functools.cache(_read_words), []
    for plan, (entries, assets) in zip(plans, pending, strict=True):
        own = {block: words for block, entry in entries.items() if (words := read_words(entry))}
        if not own:
            raise EgologError(
                f"{plan.recordings[0].path}: no file has a frame that the recipe can describe; "
                "they are dark or blurred, or stills for a recipe that needs motion"
            )
        encoders.append(Model(without_training(plan.recipe), own, assets, heads=()))
    return encoders


def _pruning_scales(recipe: Recipe, samples: Sequence[Path]) -> dict[str, float]:
    """Return the Weibull scale of each channel that prunes descriptors by saliency.

    A channel whose descriptors had no saliency is left out, and prunes at random.
    """
    scales = {}
    for channel in make_channels(recipe):
        if channel.settings.prunes_by_saliency:
            counts = sum(load_samples(samples, channel.block_names[0] + LEVELS), np.zeros(1))
            scales[channel.name] = solve_scale(counts, channel.settings.keep)
    return {name: scale for name, scale in scales.items() if scale}


def load_networks(recipe: Recipe) -> dict[str, bytes]:
    """Return the serialised ONNX graph of each neural channel, by the channel's name."""
    neural = {name: c for name, c in recipe.channels.items() if c.kind == "neural"}
    if not neural:
        return {}
    from egolog_trainer.backbones import keep_outputs, load_backbone  # slow to import

    return {name: keep_outputs(load_backbone(c.network), c.outputs) for name, c in neural.items()}


def _learn_words(
    samples: Sequence[Path],
    block: str,
    words: tuple[int, int] | None,
    pruning: Pruning,
    limit: int,
    seed: int,
    starts: int,
    entry: Path,
) -> None:
    """Learn one block's vocabulary, and write it to the cache at `entry`.

    The entry is empty for a block that the footage never gave, such as motion in stills.
    """
    tensors = {}
    if words is None:
        if (rows := next(iter(load_samples(samples, block)), None)) is not None:
            tensors = {"example": rows[:1]}
    elif len(descriptors := draw_descriptors(samples, block, limit, seed, pruning)):
        vocabulary = fit_vocabulary(descriptors, words, seed, starts)
        tensors = {"branches": vocabulary.branches, "words": vocabulary.words}
    with atomic_write(entry) as draft:
        draft.write_bytes(safetensors.numpy.save(tensors))  # `save_file` raises no OSError


def _read_words(entry: Path) -> BlockEncoder | None:
    tensors = safetensors.numpy.load(entry.read_bytes())
    if "example" in tensors:
        return Pooling(tensors["example"].shape[1])
    return Vocabulary(**tensors) if tensors else None
