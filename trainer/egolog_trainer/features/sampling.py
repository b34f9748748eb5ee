"""The first pass over the footage: a bounded random sample of each block's descriptors."""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from egolog.channels.base import Block
from egolog.channels.describer import Describer
from egolog.motion.view import Viewer
from egolog.numeric import Floats
from egolog.schema.recipe import Recipe
from egolog.sources.files import read_frames

Samples = dict[str, Floats]  # by block: (N, dimensions), float16

_MOMENTS_A_FILE = 120
_SHORTEST_PERIOD_S = 1.0  # frames closer than this are too alike to be worth sampling


def sample_file(path: Path, duration: float, recipe: Recipe) -> Samples:
    """Descriptors that survive pruning, from moments spread evenly over a file."""
    random = np.random.default_rng(recipe.training.seed)
    period = max(duration / _MOMENTS_A_FILE, _SHORTEST_PERIOD_S)
    drawn: dict[str, dict[int, Floats]] = defaultdict(dict)  # by block, then by moment

    def draw(blocks: Iterable[Block]) -> None:
        for block in blocks:
            rows = random.permutation(len(block.descriptors))[: recipe.training.descriptors_a_frame]
            drawn[block.name][int(block.end / period)] = block.descriptors[rows].astype(np.float16)

    viewer, describer = Viewer(recipe.analysis), Describer(recipe)
    # Only the start of each period is looked at: enough for one step that has motion.
    glimpse = 1.5 * max(recipe.analysis.step_s, 1 / recipe.analysis.rate) + 2 * describer.lag
    for frame in read_frames(path):
        if math.fmod(frame.time, period) <= glimpse and (view := viewer.push(frame)):
            draw(describer.push(view))
    draw(describer.flush())
    return {name: np.concatenate([*moments.values()]) for name, moments in drawn.items()}


class Reservoir:
    """An even random choice of at most `size` rows for each name, from any number added."""

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._random = size, np.random.default_rng(seed)
        self._held: dict[str, list[tuple[Floats, Floats]]] = defaultdict(list)  # lots and rows

    def add(self, samples: Samples) -> None:
        for name, rows in sorted(samples.items()):
            held = self._held[name]
            held.append((self._random.random(len(rows)), rows))
            if sum(len(lots) for lots, _ in held) > 2 * self._size:
                held[:] = [self._winners(name)]

    def samples(self) -> Samples:
        return {name: self._winners(name)[1] for name in sorted(self._held)}

    def _winners(self, name: str) -> tuple[Floats, Floats]:
        lots, rows = map(np.concatenate, zip(*self._held[name], strict=True))
        lowest = np.argsort(lots)[: self._size]
        return lots[lowest], rows[lowest]
