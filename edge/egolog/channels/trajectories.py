"""Dense Trajectories (Wang, Kläser, Schmid and Liu 2011), with the defaults of their release."""

import math
from collections import deque

import numpy as np

from egolog.channels.base import Assets, Block, FrameChannel
from egolog.channels.directions import STILL, add_to_tiles, gradient, integrate
from egolog.channels.tracks import BINS, PATCH, STEPS, FinishedTracks, PointTracker
from egolog.motion.pyramid import SCALE_STEP
from egolog.motion.view import View
from egolog.numeric import Floats
from egolog.saliency.estimator import Saliency
from egolog.schema import recipe
from egolog.sources.frame import Image

_FIRST_BINS = [sum(BINS[:k]) for k in range(len(BINS))]
_TILE = 4  # pixels


class Trajectories(FrameChannel):
    """Describes 15-frame tracks by shape (30 values), HOG (96), HOF (108), MBHx and MBHy (96).

    A track has the saliency of the place where it begins, so that a pruned one is never described.
    """

    parts = ("shape", "hog", "hof", "mbhx", "mbhy")
    lag_frames = math.ceil(STEPS / 2)

    def __init__(self, name: str, settings: recipe.Channel, assets: Assets) -> None:
        super().__init__(name, settings, assets)
        self._levels: list[PointTracker] = []
        self._times: deque[float] = deque(maxlen=STEPS + 1)

    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        finished = self.follow(view, saliency)
        if not any(len(level.points) for level in finished):
            return []
        found = FinishedTracks(*(np.concatenate(parts) for parts in zip(*finished, strict=True)))
        centres, span = found.points.mean(axis=1), (self._times[0], view.time)
        return self.blocks(descriptors_of(found), found.saliency.T, centres, PATCH / 2, span)

    def follow(self, view: View, saliency: Saliency | None) -> list[FinishedTracks]:
        """Advance and seed the tracks, and return those that end at this frame, by scale."""
        if saliency is None or min(view.size) < PATCH:
            self._levels = []
            return []
        self._times.append(view.time)
        greys, finished = view.pyramid.greys, []
        if view.before is not None and self._levels:
            levels = zip(self._levels, view.before.pyramid.greys, view.flows, strict=True)
            finished = [_advance(*level) for level in levels]
        else:
            pools = len(self.settings.pools)
            self._levels = [
                PointTracker(g.shape, SCALE_STEP**k, pools) for k, g in enumerate(greys)
            ]
        for tracks, grey in zip(self._levels, greys, strict=True):
            seeds = tracks.find_seeds(grey)
            values = self.saliency_at(saliency, (seeds + 0.5) / grey.shape[::-1])
            tracks.begin(seeds, values.T, self.pruner.survivors(values[0]))
        return finished


def _advance(tracks: PointTracker, grey: Image, flow: Floats) -> FinishedTracks:
    """Build one level's integral histograms, advance its tracks, and return the finished ones.

    With half-size flow, patches are placed to the nearest tile instead of the nearest pixel.
    """
    side, flow_side = (1, 1) if flow.shape[1:] == grey.shape else (_TILE, _TILE // 2)
    sums = np.zeros((grey.shape[0] // side, grey.shape[1] // side, sum(BINS)), np.float32)
    if tracks.any_described:
        fields = [gradient(grey), (flow[0], flow[1]), gradient(flow[0]), gradient(flow[1])]
        for (x, y), first, bins in zip(fields, _FIRST_BINS, BINS, strict=True):
            still = STILL if bins % 2 else -1.0
            add_to_tiles(x, y, 8, 1, still, flow_side if first else side, sums, first)
        integrate(sums)
    return tracks.advance(flow, sums, side)


def descriptors_of(found: FinishedTracks) -> list[Floats]:
    """Return the five (N, dimensions) descriptor arrays of finished tracks.

    The shape descriptor is a track's displacements, divided by its total length.
    """
    steps = np.diff(found.points, axis=1)
    shapes = steps / np.linalg.norm(steps, axis=2).sum(axis=1)[:, None, None]
    parts = [shapes, *np.split(found.histograms, _FIRST_BINS[1:], axis=2)]
    return [part.reshape(len(part), part.shape[1] * part.shape[2]) for part in parts]
