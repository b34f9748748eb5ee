"""The first pass over the footage: a bounded random sample of each block's descriptors."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from msgspec.structs import replace

from egolog.channels.base import Block
from egolog.channels.describer import Describer
from egolog.motion.view import Viewer
from egolog.numeric import Floats
from egolog.schema.drafts import replacing
from egolog.schema.recipe import Cues, Pool, Recipe, Training
from egolog.sources.files import read_frames
from egolog_trainer.labels.recording import Recording

_MOMENTS_A_FILE = 120
_SHORTEST_PERIOD_S = 1.0  # frames closer than this are too alike to be worth sampling
_CUES_FROM_LABELS = {"boxes"}


def sampling_recipe(recipe: Recipe) -> Recipe:
    """The recipe with all that cannot change a file's sample reset, so that variants share it."""
    channels = {
        name: replace(channel, words=(1, 1), used_for=())
        if channel.patches
        else replace(channel, words=(1, 1), used_for=(), pools=("",), weight="centre")
        for name, channel in recipe.channels.items()
    }
    pruning = {pool for channel in channels.values() for pool in channel.pools}
    pools = {
        name: replace(pool, cues=tuple(cue for cue in pool.cues if cue not in _CUES_FROM_LABELS))
        for name, pool in recipe.pools.items()
        if name in pruning
    }
    training = Training(
        recipe.training.seed, descriptors_a_frame=recipe.training.descriptors_a_frame
    )
    cues = recipe.cues if pools else Cues()
    return Recipe("", {"": Pool()} | pools, channels, recipe.analysis, cues, training)


def sample_file(recording: Recording, recipe: Recipe, entry: Path) -> None:
    """Store descriptors that survive pruning, from moments spread evenly over a recording."""
    random = np.random.default_rng(recipe.training.seed)
    period = max(recording.duration / _MOMENTS_A_FILE, _SHORTEST_PERIOD_S)
    drawn: dict[str, dict[int, Floats]] = defaultdict(dict)  # by block, then by moment

    def draw(blocks: Iterable[Block]) -> None:
        for block in blocks:
            rows = random.permutation(len(block.descriptors))[: recipe.training.descriptors_a_frame]
            drawn[block.name][int(block.end / period)] = block.descriptors[rows].astype(np.float16)

    viewer, describer = Viewer(recipe.analysis), Describer(recipe)
    # Only the start of each period is looked at: enough for one step that has motion.
    glimpse = 1.5 * max(recipe.analysis.step_s, 1 / recipe.analysis.rate) + 2 * describer.lag
    for frame in read_frames(recording.path):
        if math.fmod(frame.time, period) <= glimpse and (view := viewer.push(frame)):
            draw(describer.push(view))
    draw(describer.flush())
    samples = {name: np.concatenate([*moments.values()]) for name, moments in drawn.items()}
    with replacing(entry) as draft:
        safetensors.numpy.save_file(samples, draft)


def draw_descriptors(entries: Sequence[Path], block: str, most: int, seed: int) -> Floats:
    """(N ≤ `most`, dimensions): an even random choice from the samples of any number of files."""

    def stored() -> Iterable[np.ndarray]:
        for entry in entries:
            with safetensors.safe_open(entry, "numpy") as file:
                if block in file.keys():  # noqa: SIM118
                    yield file.get_tensor(block)

    counts = [len(rows) for rows in stored()]
    if not sum(counts):
        return np.empty((0, 0))
    random = np.random.default_rng(seed)
    quotas = random.multivariate_hypergeometric(counts, min(most, sum(counts)))
    return np.concatenate(
        [
            random.permutation(rows)[:quota].copy()
            for rows, quota in zip(stored(), quotas, strict=True)
        ]
    )
