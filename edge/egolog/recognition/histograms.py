"""Encoding of descriptor blocks, which may arrive late, as histograms for each time step."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from egolog.channels.base import Block
from egolog.channels.describer import make_channels
from egolog.motion.view import View
from egolog.numeric import Floats, Indices, summing_kernel
from egolog.recognition.vocabulary import BlockEncoder
from egolog.saliency.temporal import temporal_cue
from egolog.schema.events import Visibility
from egolog.schema.recipe import FRAME_CHANNELS, Channel, Recipe

_ROUNDING_S = 1e-6


@dataclass(frozen=True)
class FeatureSlice:
    """The bins of a step's feature vector that hold one block's histogram under one pool."""

    block: str
    pool: str
    bins: slice
    settings: Channel

    @property
    def size(self) -> int:
        return int(self.bins.stop - self.bins.start)

    @property
    def is_counted(self) -> bool:
        """Whether steps hold raw sums of weights, which are normalised only over a window."""
        return self.settings.kind in FRAME_CHANNELS

    @property
    def name(self) -> str:
        return f"{self.block}/{self.pool}"


@dataclass(frozen=True)
class Step:
    """The histograms of one time step, and whether its frame was usable."""

    time: float
    visibility: Visibility
    histograms: Floats  # (bins,): all parts end to end, each summing to 1 unless empty or counted
    age: float = 0.0  # seconds since they were measured, if the step was held
    motion: float = math.nan  # from 0 to 1, as `Inference` defines it; NaN where not measured


def layout(recipe: Recipe, vocabularies: Mapping[str, BlockEncoder]) -> list[FeatureSlice]:
    """Return the slices of a step's feature vector, in order.

    A block without a vocabulary, such as motion in a model trained on stills, has no slice.
    """
    parts, first = [], 0
    for channel in make_channels(recipe):
        for block in filter(vocabularies.__contains__, channel.block_names):
            for pool in channel.settings.pools:
                bins = slice(first, first := first + vocabularies[block].size)
                parts.append(FeatureSlice(block, pool, bins, channel.settings))
    return parts


class Aligner:
    """Collects blocks into steps, waiting `lag_frames` views for the slowest channel.

    A block counts towards the first step at or after the middle of its span. A video's first
    frame has no motion yet, so its step takes the histograms of the next. Measuring each step's
    motion takes optical flow, which a recipe may otherwise do without.
    """

    def __init__(
        self,
        recipe: Recipe,
        vocabularies: Mapping[str, BlockEncoder],
        lag_frames: int,
        measures_motion: bool = False,
    ) -> None:
        self._motion_speed = recipe.inference.motion_speed if measures_motion else None
        self._vocabularies = vocabularies
        self._recent = deque([-math.inf], lag_frames + 1)  # the times of the last views
        self._parts = layout(recipe, vocabularies)
        self._first_bin = {part.block: part.bins.start for part in reversed(self._parts)}
        ends = [(p.bins.start, p.bins.stop) for p in self._parts if not p.is_counted]
        self._normalised = np.array(ends, np.int64).reshape(-1, 2)
        # Each step's time, its visibility (None if held), whether it had flow, and its motion.
        self._open: deque[tuple[float, Visibility | None, bool, float]] = deque()
        self._opening: Step | None = None
        self._last: Step | None = None
        self._waiting: list[tuple[float, int, Floats]] = []  # time, first bin, counts
        self._encoded: dict[tuple[str, float], tuple[Floats, Floats]] = {}  # descriptors, counts

    def push(self, view: View, blocks: Iterable[Block]) -> list[Step]:
        """Add a view and the blocks that came with it, and return the steps that are complete."""
        if view.is_step:
            self._open.append(
                (view.time, view.visibility, view.before is not None, self._motion(view))
            )
        self._recent.append(view.time)
        return self._close(blocks, self._recent[0])

    def hold(self, time: float, blocks: Iterable[Block]) -> list[Step]:
        """Add a step that was not analysed and repeats the last, and return the complete steps."""
        self._open.append((time, None, True, math.nan))
        return self._close(blocks, time)

    def flush(self, blocks: Iterable[Block]) -> list[Step]:
        """Add the stream's last blocks, and return all remaining steps."""
        return self._close(blocks, math.inf) + ([self._opening] if self._opening else [])

    def _motion(self, view: View) -> float:
        if self._motion_speed is None or view.visibility != "watching" or view.motion is None:
            return math.nan
        return cv2.mean(temporal_cue(view.motion, self._motion_speed, verify=True))[0]

    def _close(self, blocks: Iterable[Block], until: float) -> list[Step]:
        for block in blocks:
            if block.name in self._vocabularies:
                counts = self._counts(block)
                middle = (block.start + block.end) / 2 - _ROUNDING_S
                self._waiting.append((middle, self._first_bin[block.name], counts))
        steps = []
        while self._open and self._open[0][0] <= until:
            time, visibility, has_motion, motion = self._open.popleft()
            step, opening, self._opening = self._step(time, visibility, motion), self._opening, None
            if opening:
                follows = has_motion and step.visibility == "watching"
                steps.append(replace(step, time=opening.time) if follows else opening)
            if has_motion or step.visibility != "watching":
                steps.append(step)
            else:
                self._opening = step
        return steps

    def _counts(self, block: Block) -> Floats:
        """Return a block's flat (pools × words) counts, reusing them if the block is a repeat."""
        last, counts = self._encoded.get(key := (block.name, block.radius), (None, block.weights))
        if last is not block.descriptors:
            counts = self._vocabularies[block.name].encode(block.descriptors, block.weights).ravel()
            self._encoded[key] = block.descriptors, counts
        return counts

    def _step(self, time: float, visibility: Visibility | None, motion: float) -> Step:
        if visibility is None:
            assert self._last is not None
            return replace(self._last, time=time, age=time - self._last.time)
        histograms = np.zeros(self._parts[-1].bins.stop, np.float32)
        for middle, first, counts in self._waiting:
            if middle <= time:
                histograms[first : first + len(counts)] += counts
        self._waiting = [entry for entry in self._waiting if entry[0] > time]
        _normalise(histograms, self._normalised)
        self._last = Step(time, visibility, histograms, motion=motion)
        return self._last


@summing_kernel
def _normalise(histograms: Floats, parts: Indices) -> None:
    """Scale each of (N, 2) ranges of bins to a sum of 1, in place."""
    for first, stop in parts:
        own, total = histograms[first:stop], np.float32(0)
        for k in range(len(own)):
            total += own[k]
        share = np.float32(1) / max(total, np.float32(1e-20))
        for k in range(len(own)):
            own[k] *= share
