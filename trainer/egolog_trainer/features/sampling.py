"""The first pass over the footage, which draws a bounded random sample of descriptors."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from msgspec.structs import replace

from egolog.channels.base import Assets, Block
from egolog.channels.describer import Describer, make_channels
from egolog.motion.view import LONGEST_FLOW_GAP_S, FrameSampler, View
from egolog.numeric import Floats, floats
from egolog.saliency.weibull import Pruner, count_levels
from egolog.schema.recipe import Cues, Inference, Pool, Recipe
from egolog.schema.training import Training
from egolog.sources.files import read_frames
from egolog.sources.frame import Frame
from egolog.util.atomic_write import atomic_write
from egolog_trainer.features.arms import ArmFinder
from egolog_trainer.labels.recording import Recording

_MOMENTS_PER_FILE, _FRAMES_PER_RUN = 120, 60
_SHORTEST_PERIOD_S = 0.8  # frames closer than this are too alike to be worth sampling
_CUES_NOT_YET_KNOWN = {"hand", "boxes"}
ARM_COUNTS = "arm counts"  # stored beside the blocks
SALIENCY, LEVELS = " saliency", " levels"  # after a block's name: of its sample, and of all of it

Pruning = tuple[float, float | None]  # the share to keep, and Weibull's scale


def without_training(recipe: Recipe) -> Recipe:
    """Return the recipe with the settings that only the SVMs read reset to their defaults.

    Changing those settings then keeps the cached histograms valid.
    """
    channels = {n: replace(c, used_for=(), clip_prior=1.0) for n, c in recipe.channels.items()}
    # Of the settings for inference, only the scale of motion goes into the steps.
    inference = Inference(motion_speed=recipe.inference.motion_speed)
    return replace(recipe, name="", channels=channels, training=Training(), inference=inference)


def sampling_recipe(recipe: Recipe) -> Recipe:
    """Return the recipe with every setting that cannot affect a file's sample reset.

    Variants of a recipe then share their cached samples.
    """
    channels = {}
    for name, channel in without_training(recipe).channels.items():
        needs_saliency = channel.patches or channel.prunes_by_saliency
        channel = replace(channel, words=(1, 1), keep=1.0, pruning="weibull", period_s=0.0)
        channels[name] = (
            channel if needs_saliency else replace(channel, pools=("",), weight="centre")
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
    """Write descriptors from moments spread evenly over a recording to the cache at `entry`.

    A channel's budget of patches applies here. Pruning to a share comes later, since its scale
    depends on all the files.
    """
    random = np.random.default_rng(recipe.training.seed)
    period = max(recording.duration / _MOMENTS_PER_FILE, _SHORTEST_PERIOD_S)
    limit = recipe.training.descriptors_a_frame
    # By block, then moment and scale: descriptors, with their saliency as a last column.
    drawn: dict[str, dict[object, Floats]] = defaultdict(dict)
    levels: dict[str, Floats] = {}

    def draw(blocks: Iterable[Block]) -> None:
        for block in blocks:
            saliency = np.ones(len(block.descriptors)) if block.saliency is None else block.saliency
            levels[block.name + LEVELS] = count_levels(saliency) + levels.get(
                block.name + LEVELS, 0
            )
            rows, key = (
                random.permutation(len(saliency))[:limit],
                (block.end // period, block.radius),
            )
            sample = np.column_stack([block.descriptors[rows], saliency[rows]]).astype(np.float16)
            if block.start < block.end and key in drawn[block.name]:  # a few come with each frame
                sample = random.permutation(np.vstack([drawn[block.name][key], sample]))[:limit]
            drawn[block.name][key] = sample

    describer, arms = Describer(recipe, assets), ArmFinder()
    select_views = _runs_of_frames if recipe.analysis.every_frame else _short_bursts
    for view in select_views(read_frames(recording.path), recipe, period):
        draw(describer.push(view))
        if view.is_step:
            arms.add(int(view.time / period), view)
    draw(describer.flush())
    samples = dict(levels)
    for name, moments in drawn.items():
        rows = np.concatenate([*moments.values()])
        samples[name], samples[name + SALIENCY] = rows[:, :-1].copy(), rows[:, -1].copy()
    if (counts := arms.counts()) is not None:
        samples[ARM_COUNTS] = counts
    with atomic_write(entry) as draft:
        draft.write_bytes(safetensors.numpy.save(samples))  # `save_file` raises no OSError


def _short_bursts(frames: Iterable[Frame], recipe: Recipe, period: float) -> Iterator[View]:
    """Yield views from the start of each `period` seconds, enough for one step with motion."""
    # Where a burst is too far from the last to continue it, it must fill a descriptor's depth.
    depth = max(c.depth for c in make_channels(recipe)) if period > LONGEST_FLOW_GAP_S else 1
    burst_s = (depth + 0.5) * max(recipe.analysis.step_s, 1 / recipe.analysis.rate)
    seen = (frame for frame in frames if math.fmod(frame.time, period) <= burst_s)
    return filter(None, map(FrameSampler(recipe.analysis).push, seen))


def _runs_of_frames(frames: Iterable[Frame], recipe: Recipe, period: float) -> Iterator[View]:
    """Yield views from the start of each `period` seconds, enough for whole trajectories."""
    viewer, number, left = FrameSampler(recipe.analysis), -1.0, 0
    for frame in frames:
        if frame.time // period != number:
            viewer = (
                viewer if left else FrameSampler(recipe.analysis)
            )  # nothing follows across a gap
            number, left = frame.time // period, _FRAMES_PER_RUN
        if left and (view := viewer.push(frame)):
            left -= 1
            yield view


def load_samples(entries: Sequence[Path], name: str) -> Iterable[Floats]:
    """Yield the array called `name` from each sample file that has one."""
    for entry in entries:
        with safetensors.safe_open(entry, "numpy") as file:
            if name in file.keys():  # noqa: SIM118
                yield file.get_tensor(name)


def draw_descriptors(
    entries: Sequence[Path], block: str, limit: int, seed: int, pruning: Pruning = (1.0, None)
) -> Floats:
    """Return (N, dimensions) descriptors, drawn uniformly from all that survive pruning.

    N is at most `limit`. Files are read one at a time, so there may be any number of them.
    """

    def survivors() -> Iterable[Floats]:
        pruner = Pruner(*pruning, seed)
        for rows, saliency in zip(
            load_samples(entries, block), load_samples(entries, block + SALIENCY), strict=True
        ):
            yield rows[pruner.survivors(floats(saliency))]

    counts = [len(rows) for rows in survivors()]
    if not sum(counts):
        return np.empty((0, 0))
    random = np.random.default_rng(seed)
    quotas = random.multivariate_hypergeometric(counts, min(limit, sum(counts)))
    return np.concatenate(
        [
            random.permutation(rows)[:quota].copy()
            for rows, quota in zip(survivors(), quotas, strict=True)
        ]
    )
