"""Dense Trajectories (Wang, Kläser, Schmid and Liu 2011), with the defaults of their release."""

import math
from collections import deque

import cv2
import numpy as np

from egolog.channels.base import Assets, Block, FrameChannel
from egolog.channels.directions import gradient, integrate
from egolog.channels.tracks import BINS, PATCH, STEPS, Finished, Tracks
from egolog.motion.pyramid import SCALE_STEP
from egolog.motion.view import View
from egolog.numeric import Floats, floats
from egolog.saliency.attention import Saliency
from egolog.schema import recipe

_EDGES = np.cumsum(12 * np.array(BINS[:-1]))


class Trajectories(FrameChannel):
    """Shape (30 values), HOG (96), HOF (108), MBHx (96) and MBHy (96) along tracks of 15 frames.

    A track has the saliency of the place where it begins, so that a pruned one is never described.
    """

    parts = ("shape", "hog", "hof", "mbhx", "mbhy")
    lag_frames = math.ceil(STEPS / 2)

    def __init__(self, name: str, settings: recipe.Channel, assets: Assets) -> None:
        super().__init__(name, settings, assets)
        self._levels: list[Tracks] = []
        self._sums: Floats = np.empty(0, np.float32)  # room for any level's integral histograms
        self._times: deque[float] = deque(maxlen=STEPS + 1)

    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        finished = self.follow(view, saliency)
        if not any(len(level.points) for level in finished):
            return []
        found = Finished(*(np.concatenate(parts) for parts in zip(*finished, strict=True)))
        centres, span = found.points.mean(axis=1), (self._times[0], view.time)
        return self.blocks(descriptors_of(found), found.saliency.T, centres, PATCH / 2, span)

    def follow(self, view: View, saliency: Saliency | None) -> list[Finished]:
        """The tracks that end at this frame, scale by scale."""
        if saliency is None or min(view.size) < PATCH:
            self._levels = []
            return []
        self._times.append(view.time)
        greys, finished = view.pyramid.greys, []
        if view.before is not None and self._levels:
            levels = zip(self._levels, view.before.pyramid.greys, view.flows, strict=True)
            finished = [t.advance(flow, self._integrate(t, grey, flow)) for t, grey, flow in levels]
        else:
            pools = len(self.settings.pools)
            self._levels = [Tracks(g.shape, SCALE_STEP**k, pools) for k, g in enumerate(greys)]
            self._sums = np.empty((view.size[0] + 1) * (view.size[1] + 1) * sum(BINS), np.float32)
        for tracks, grey in zip(self._levels, greys, strict=True):
            seeds = tracks.find_seeds(grey)
            values = self.saliency_at(saliency, (seeds + 0.5) / grey.shape[::-1])
            tracks.begin(seeds, values.T, self.pruner.survivors(values[0]))
        return finished

    def _integrate(self, tracks: Tracks, grey: np.ndarray, flow: Floats) -> Floats:
        shape = grey.shape[0] + 1, grey.shape[1] + 1, sum(BINS)
        sums = self._sums[: np.prod(shape)].reshape(shape)
        if tracks.any_described:
            across, down = map(floats, cv2.split(flow))
            integrate((*gradient(grey), across, down, *gradient(across), *gradient(down)), sums)
        return sums


def descriptors_of(found: Finished) -> list[Floats]:
    """A shape is a track's steps, as shares of its length."""
    steps = np.diff(found.points, axis=1)
    shapes = steps / np.linalg.norm(steps, axis=2).sum(axis=1)[:, None, None]
    return [shapes.reshape(-1, 2 * STEPS), *np.hsplit(found.histograms, _EDGES)]
