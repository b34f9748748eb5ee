"""Point tracking through optical flow at one scale, by the rules of Dense Trajectories."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from egolog.numeric import Flags, Floats, Indices, floats, kernel
from egolog.sources.frame import Image

STEPS, PATCH = 15, 32
BINS = (8, 9, 8, 8)  # of HOG, HOF, MBHx and MBHy

_GRID, _QUALITY = 5, 0.001
_STEPS_A_CELL = 5
_CELLS, _FEATURES = 12, sum(BINS)  # 3 in time, 2 across and 2 down
_FLOOR = 0.05
_MIN_SPREAD, _MAX_SPREAD = math.sqrt(3), 50.0
_LONGEST_STEP, _LARGEST_SHARE = 20.0, 0.7


class FinishedTracks(NamedTuple):
    """The N tracks that reached their full length at one frame."""

    points: Floats  # (N, STEPS + 1, 2), in pixels of the analysis frame
    histograms: Floats  # (N, 12, 33): by t, x and y, the bins of the four descriptors end to end
    saliency: Floats  # (N, pools), where each began


class PointTracker:
    """Tracks points at one level of the pyramid.

    A pruned track is still followed, though not described, so that no other is seeded in its place.
    """

    def __init__(self, shape: tuple[int, ...], scale: float, pools: int) -> None:
        self._shape, self._scale = shape, scale
        # A new track needs an empty cell, so at most one a cell begins in each frame.
        self._grow(2 * (shape[0] // _GRID) * (shape[1] // _GRID), pools)

    @property
    def any_described(self) -> bool:
        return bool((self._described & (self._ages >= 0)).any())

    def find_seeds(self, grey: Image) -> Floats:
        """Return the (N, 2) centres in pixels of the textured grid cells that hold no track."""
        texture = floats(cv2.cornerMinEigenVal(grey, 3))
        return _empty_cells(texture, _QUALITY * float(texture.max()), self._points, self._ages)

    def begin(self, seeds: Floats, saliency: Floats, described: Flags) -> None:
        """Start tracks at (N, 2) `seeds`, with (N, pools) saliency and an (N,) mask to describe."""
        if len(free := np.flatnonzero(self._ages < 0)) < len(seeds):
            self._grow(len(seeds) + len(self._ages) // 2, saliency.shape[1])
            free = np.flatnonzero(self._ages < 0)
        slots = free[: len(seeds)]
        self._points[slots, 0], self._ages[slots] = seeds, 0
        self._saliency[slots], self._described[slots], self._histograms[slots] = (
            saliency,
            described,
            0,
        )

    def advance(self, flow: Floats, sums: Floats, tile: int) -> FinishedTracks:
        """Describe each track, move it by (2, H, W) `flow`, and return those that finish.

        `sums` is a (rows, columns, 33) integral histogram over tiles of `tile` pixels.
        """
        state = self._points, self._ages, self._described, self._histograms
        done = _advance(flow, sums, tile, self._shape, self._scale, *state)
        points = self._points[done] * np.float32(self._scale)
        return FinishedTracks(points, self._histograms[done] / _STEPS_A_CELL, self._saliency[done])

    def _grow(self, more: int, pools: int) -> None:
        def grown(name: str, fill: float, shape: tuple[int, ...], kind: type) -> np.ndarray:
            extra: np.ndarray = np.full((more, *shape), fill, kind)
            return np.concatenate([getattr(self, name, extra[:0]), extra])

        self._points: Floats = grown("_points", 0, (STEPS + 1, 2), np.float32)
        self._ages: Indices = grown("_ages", -1, (), np.int32)  # −1 in a free slot
        self._described: Flags = grown("_described", 0, (), np.bool_)
        self._histograms: Floats = grown("_histograms", 0, (_CELLS, _FEATURES), np.float32)
        self._saliency: Floats = grown("_saliency", 0, (pools,), np.float32)


@kernel
def _empty_cells(texture: Floats, least: float, points: Floats, ages: Indices) -> Floats:
    rows, columns = texture.shape[0] // _GRID, texture.shape[1] // _GRID
    taken = np.zeros((rows + 1, columns + 1), np.bool_)
    for slot in range(len(ages)):
        if ages[slot] >= 0:
            x, y = points[slot, ages[slot], 0], points[slot, ages[slot], 1]
            taken[int(y) // _GRID, int(x) // _GRID] = True
    seeds, count = np.empty((rows * columns, 2), np.float32), 0
    for row in range(rows):
        for column in range(columns):
            x, y = column * _GRID + _GRID // 2, row * _GRID + _GRID // 2
            if not taken[row, column] and texture[y, x] > least:
                seeds[count, 0], seeds[count, 1] = x, y
                count += 1
    return seeds[:count]


@kernel
def _advance(
    flow: Floats,
    sums: Floats,
    tile: int,
    shape: tuple[int, ...],
    scale: float,
    points: Floats,
    ages: Indices,
    described: Flags,
    histograms: Floats,
) -> Indices:
    """Move all tracks on, and return the slots of the valid, described ones that finished.

    Those slots are free for new tracks from then on.
    """
    height, width = shape
    shift, span = int(flow.shape[1] < height), PATCH // tile
    done, count = np.empty(len(ages), np.int64), 0
    scratch = np.zeros((3, 4 * _FEATURES), np.float32)
    for slot in range(len(ages)):
        age = ages[slot]
        if age < 0:
            continue
        column = min(round(points[slot, age, 0]), width - 1)
        row = min(round(points[slot, age, 1]), height - 1)
        at = min(row >> shift, flow.shape[1] - 1), min(column >> shift, flow.shape[2] - 1)
        x = points[slot, age, 0] + flow[0, at[0], at[1]]
        y = points[slot, age, 1] + flow[1, at[0], at[1]]
        ages[slot] = -1
        if not (0 < x < width and 0 < y < height):
            continue
        if described[slot]:
            left = min(max(column + tile // 2 - PATCH // 2, 0) // tile, sums.shape[1] - span)
            top = min(max(row + tile // 2 - PATCH // 2, 0) // tile, sums.shape[0] - span)
            first = (slot * _CELLS + 4 * (age // _STEPS_A_CELL)) * _FEATURES
            _describe(sums, left, top, span // 2, scratch, histograms.reshape(-1)[first:])
        points[slot, age + 1, 0], points[slot, age + 1, 1] = x, y
        if age + 1 < STEPS:
            ages[slot] = age + 1
        elif described[slot] and _is_valid(points[slot], scale):
            done[count] = slot
            count += 1
    return done[:count]


@kernel
def _describe(sums: Floats, left: int, top: int, side: int, scratch: Floats, total: Floats) -> None:
    """Add one frame's four descriptors, each L1-normalised over its cells and square-rooted.

    `scratch` has a row for the cells, one for their scales, and one of zeros.
    """
    cells, scales, zeros, zero = scratch[0], scratch[1], scratch[2], np.float32(0)
    for cell in range(4):
        x, y = left + cell // 2 * side - 1, top + cell % 2 * side - 1
        a = sums[y, x] if min(x, y) >= 0 else zeros
        b, c = sums[y, x + side] if y >= 0 else zeros, sums[y + side, x] if x >= 0 else zeros
        d, own = sums[y + side, x + side], cells[cell * _FEATURES :]
        for k in range(len(d)):
            own[k] = max(a[k] + d[k] - b[k] - c[k], zero) + np.float32(_FLOOR)
    first = 0
    for bins in BINS:
        mass = zero
        for k in range(bins):
            at = np.uint64(first + k)
            pair = cells[at] + cells[at + np.uint64(_FEATURES)]
            mass += pair + (
                cells[at + np.uint64(2 * _FEATURES)] + cells[at + np.uint64(3 * _FEATURES)]
            )
        share = np.float32(1) / mass
        for cell in range(4):
            for k in range(bins):
                scales[np.uint64(cell * _FEATURES + first + k)] = share
        first += bins
    for k in range(len(cells)):
        total[k] += np.sqrt(cells[k] * scales[k])


@kernel
def _is_valid(points: Floats, scale: float) -> bool:
    """Return False for a track that stands still, strays far, or jumps."""
    spread = scale * max(points[:, 0].std(), points[:, 1].std())
    length = longest = 0.0
    for k in range(STEPS):
        step = scale * math.hypot(points[k + 1, 0] - points[k, 0], points[k + 1, 1] - points[k, 1])
        length, longest = length + step, max(longest, step)
    jumps = longest > _LONGEST_STEP and longest > _LARGEST_SHARE * length
    return bool(_MIN_SPREAD <= spread <= _MAX_SPREAD and not jumps)
