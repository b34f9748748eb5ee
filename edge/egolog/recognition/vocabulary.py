"""Visual words: a two-level k-means tree that turns descriptors into weighted counts."""

from dataclasses import dataclass

import numpy as np

from egolog.numeric import Floats, Indices, floats, kernel
from egolog.simd import WIDTH, broadcast, load, max_and_argmax

_CACHE_LINE = 64  # bytes


class Vocabulary:
    """Assigns a descriptor to its nearest branch, and then to that branch's nearest word.

    With a single branch the vocabulary is flat, and every descriptor finds its nearest word.
    """

    def __init__(self, branches: Floats, words: Floats) -> None:
        """Take (B, dimensions) `branches`, and (B, words a branch, dimensions) `words`."""
        self.branches, self.words = floats(branches), floats(words)
        self.size = words.shape[0] * words.shape[1]
        self._tables = _search_table(self.branches[None]), _search_table(self.words)

    def assign(self, descriptors: Floats) -> Indices:
        """Return the (N,) word indices of (N, dimensions) descriptors."""
        if descriptors.shape[1] != self.words.shape[2]:
            raise ValueError("the descriptors do not fit the vocabulary")
        return _descend(floats(descriptors), *self._tables, self.words.shape[1])

    def encode(self, descriptors: Floats, weights: Floats) -> Floats:
        """Return (pools, size) histograms: the (pools, N) weights, summed by word."""
        return _count(self.assign(descriptors), weights, self.size)


@dataclass(frozen=True)
class Pooling:
    """Sum-pools descriptors that need no quantising, such as a network's features."""

    size: int

    def encode(self, descriptors: Floats, weights: Floats) -> Floats:
        """Return the (pools, size) sums of (N, size) descriptors under (pools, N) weights."""
        return weights @ descriptors


BlockEncoder = Vocabulary | Pooling


def _search_table(centres: Floats) -> Floats:
    """Lay out (sets, K, dimensions) centres for a SIMD search of the nearest one.

    The result is (sets, K / WIDTH, 1 + dimensions, WIDTH), with each centre as a column under
    −|centre|²/2.

    The nearest centre to x is then the one with the largest [1, x] · column.
    """
    sets, count, dimensions = centres.shape
    rows = np.zeros((sets, -(-count // WIDTH) * WIDTH, 1 + dimensions), np.float32)
    rows[:, :count, 1:], rows[:, count:, 0] = centres, -np.inf
    rows[:, :count, 0] = -0.5 * np.square(centres).sum(axis=2)
    columns = rows.reshape(sets, -1, WIDTH, 1 + dimensions).swapaxes(2, 3)
    # A load that straddles two cache lines costs twice as much.
    buffer = np.empty(columns.nbytes + _CACHE_LINE, np.uint8)
    table = buffer[-buffer.ctypes.data % _CACHE_LINE :][: columns.nbytes].view(np.float32)
    table[:] = columns.ravel()
    return table.reshape(columns.shape)


@kernel
def _descend(descriptors: Floats, branches: Floats, words: Floats, count: int) -> Indices:
    root = np.zeros(len(descriptors), np.int32)
    branch = _nearest(descriptors, branches, root)
    return branch * np.int32(count) + _nearest(descriptors, words, branch)


@kernel
def _nearest(descriptors: Floats, table: Floats, sets: Indices) -> Indices:
    """Return the (N,) index of each descriptor's nearest centre, within its set in (N,) `sets`."""
    count, dimensions = descriptors.shape
    found = np.zeros(count, np.int32)
    for row in range(count):
        best = np.float32(-np.inf)
        for block in range(table.shape[1]):
            at = (sets[row] * table.shape[1] + block) * (1 + dimensions) * WIDTH
            # Two sums, so that neither waits for the last addition to it.
            even, odd = load(table, at), broadcast(0)
            for pair in range(dimensions // 2):
                d, at = np.uint64(2 * pair), at + 2 * WIDTH
                even = even + load(table, at - WIDTH) * broadcast(descriptors[row, d])
                odd = odd + load(table, at) * broadcast(descriptors[row, d + np.uint64(1)])
            if dimensions % 2:
                odd = odd + load(table, at + WIDTH) * broadcast(descriptors[row, dimensions - 1])
            top, lane = max_and_argmax(even + odd)
            if top > best:
                best, found[row] = top, block * WIDTH + lane
    return found


@kernel
def _count(words: Indices, weights: Floats, size: int) -> Floats:
    counts = np.zeros((len(weights), size), np.float32)
    for pool in range(len(weights)):
        for patch in range(len(words)):
            counts[pool, np.uint32(words[patch])] += weights[pool, patch]
    return counts
