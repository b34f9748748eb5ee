"""The first pass over the footage: a bounded random sample of each block's descriptors."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from msgspec.structs import replace

from egolog.channels.base import Assets, Block
from egolog.channels.describer import Describer, make_channels
from egolog.motion.view import LONGEST_FLOW_GAP_S, Viewer
from egolog.numeric import Floats
from egolog.schema.drafts import replacing
from egolog.schema.recipe import Cues, Pool, Recipe, Training
from egolog.sources.files import read_frames
from egolog_trainer.features.arms import ArmFinder
from egolog_trainer.labels.recording import Recording

_MOMENTS_A_FILE = 120
_SHORTEST_PERIOD_S = 0.8  # frames closer than this are too alike to be worth sampling
_CUES_NOT_YET_KNOWN = {"hand", "boxes"}
ARM_COUNTS = "arm counts"  # stored beside the blocks


def without_training(recipe: Recipe) -> Recipe:
    """With all that only the SVMs read reset, so that changing it keeps the cached histograms."""
    channels = {n: replace(c, used_for=(), clip_prior=1.0) for n, c in recipe.channels.items()}
    return replace(recipe, name="", channels=channels, training=Training())


def sampling_recipe(recipe: Recipe) -> Recipe:
    """The recipe with all that cannot change a file's sample reset, so that variants share it."""
    channels = {}
    for name, channel in without_training(recipe).channels.items():
        channel = replace(channel, words=(1, 1))
        channels[name] = (
            channel if channel.patches else replace(channel, pools=("",), weight="centre")
        )
    pruning = {pool for channel in channels.values() for pool in channel.pools}
    pools = {
        name: replace(pool, cues=tuple(cue for cue in pool.cues if cue not in _CUES_NOT_YET_KNOWN))
        for name, pool in recipe.pools.items()
        if name in pruning
    }
    training = Training(
        recipe.training.seed, descriptors_a_frame=recipe.training.descriptors_a_frame
    )
    cues = recipe.cues if pools else Cues()
    return Recipe("", {"": Pool()} | pools, channels, recipe.analysis, cues, training)


def sample_file(recording: Recording, recipe: Recipe, assets: Assets, entry: Path) -> None:
    """Store descriptors that survive pruning, from moments spread evenly over a recording."""
    random = np.random.default_rng(recipe.training.seed)
    period = max(recording.duration / _MOMENTS_A_FILE, _SHORTEST_PERIOD_S)
    drawn: dict[str, dict[object, Floats]] = defaultdict(dict)  # by block, then moment and scale

    def draw(blocks: Iterable[Block]) -> None:
        for block in blocks:
            rows = random.permutation(len(block.descriptors))[: recipe.training.descriptors_a_frame]
            drawn[block.name][block.end // period, block.radius] = block.descriptors[rows].astype(
                np.float16
            )

    viewer, describer, arms = Viewer(recipe.analysis), Describer(recipe, assets), ArmFinder()
    # Only the start of each period is looked at: enough for one step that has motion. Where periods
    # are too long for one glimpse to follow on from the last, each must fill a descriptor's depth.
    depth = (
        max(channel.depth for channel in make_channels(recipe))
        if period > LONGEST_FLOW_GAP_S
        else 1
    )
    glimpse = (depth + 0.5) * max(
        recipe.analysis.step_s, 1 / recipe.analysis.rate
    ) + 2 * describer.lag
    for frame in read_frames(recording.path):
        if math.fmod(frame.time, period) <= glimpse and (view := viewer.push(frame)):
            draw(describer.push(view))
            if view.is_step:
                arms.add(int(view.time / period), view)
    draw(describer.flush())
    samples = {name: np.concatenate([*moments.values()]) for name, moments in drawn.items()}
    if (counts := arms.counts()) is not None:
        samples[ARM_COUNTS] = counts
    with replacing(entry) as draft:
        safetensors.numpy.save_file(samples, draft)


def stored(entries: Sequence[Path], name: str) -> Iterable[Floats]:
    """One file's sample at a time, from those that have any."""
    for entry in entries:
        with safetensors.safe_open(entry, "numpy") as file:
            if name in file.keys():  # noqa: SIM118
                yield file.get_tensor(name)


def draw_descriptors(entries: Sequence[Path], block: str, most: int, seed: int) -> Floats:
    """(N ≤ `most`, dimensions): an even random choice from the samples of any number of files."""
    counts = [len(rows) for rows in stored(entries, block)]
    if not sum(counts):
        return np.empty((0, 0))
    random = np.random.default_rng(seed)
    quotas = random.multivariate_hypergeometric(counts, min(most, sum(counts)))
    return np.concatenate(
        [
            random.permutation(rows)[:quota].copy()
            for rows, quota in zip(stored(entries, block), quotas, strict=True)
        ]
    )
