"""Visual words: a two-level k-means tree that turns descriptors into weighted counts."""

from dataclasses import dataclass

import numpy as np

from egolog.numeric import Floats, Indices, floats, kernel

_ROWS_IN_CACHE = 256


class Vocabulary:
    """A descriptor goes to its nearest branch, and then to the nearest word of that branch.

    With a single branch the vocabulary is flat, and every descriptor finds its nearest word.
    """

    def __init__(self, branches: Floats, words: Floats) -> None:
        """`branches` is (B, dimensions) and `words` is (B, words a branch, dimensions)."""
        self.branches, self.words = floats(branches), floats(words)
        self.size = words.shape[0] * words.shape[1]
        self._tables = _search_table(self.branches), _search_table(self.words)

    def assign(self, descriptors: Floats) -> Indices:
        """(N,) word numbers for (N, dimensions) descriptors."""
        if len(self.branches) > 1:
            return _descend(descriptors, *self._tables)
        table, found = self._tables[1][0], np.empty(len(descriptors), np.int32)
        for first in range(0, len(descriptors), _ROWS_IN_CACHE):
            rows = np.pad(descriptors[first:][:_ROWS_IN_CACHE], [(0, 0), (0, 1)], constant_values=1)
            found[first:][:_ROWS_IN_CACHE] = (rows @ table).argmax(axis=1)
        return found

    def encode(self, descriptors: Floats, weights: Floats) -> Floats:
        """(pools, size): the sums of the (pools, N) weights that fall on each word."""
        return _count(self.assign(descriptors), weights, self.size)


@dataclass(frozen=True)
class Pooling:
    """For descriptors whose dimensions are words already, such as a network's features."""

    size: int

    def encode(self, descriptors: Floats, weights: Floats) -> Floats:
        """(pools, size): the weighted sums of (N, size) descriptors."""
        return weights @ descriptors


Words = Vocabulary | Pooling


def _search_table(centres: Floats) -> Floats:
    """(..., dimensions + 1, K): the centres as columns, above a row of −|centre|²/2.

    The nearest centre to x is then the one with the largest [x, 1] · column.
    """
    offsets = -0.5 * np.square(centres).sum(axis=-1, keepdims=True)
    return floats(np.concatenate([centres, offsets], axis=-1).swapaxes(-1, -2))


@kernel
def _descend(descriptors: Floats, branches: Floats, words: Floats) -> Indices:
    found = np.empty(len(descriptors), np.int32)
    scratch = np.empty(max(branches.shape[1], words.shape[2]), np.float32)
    for row in range(len(descriptors)):
        branch = _nearest(descriptors[row], branches, scratch)
        found[row] = branch * words.shape[2] + _nearest(descriptors[row], words[branch], scratch)
    return found


@kernel
def _nearest(x: Floats, table: Floats, closeness: Floats) -> int:
    dimensions, count = len(x), table.shape[1]
    for k in range(count):
        closeness[k] = table[dimensions, k]
    # Four dimensions a pass: the loop over centres is bound by its loads and stores.
    for quad in range(dimensions // 4):
        d = 4 * quad
        a, b, c, e = x[d], x[d + 1], x[d + 2], x[d + 3]
        for k in range(count):
            closeness[k] += (
                a * table[d, k] + b * table[d + 1, k] + c * table[d + 2, k] + e * table[d + 3, k]
            )
    for d in range(dimensions // 4 * 4, dimensions):
        for k in range(count):
            closeness[k] += x[d] * table[d, k]
    best, most = 0, closeness[0]
    for k in range(1, count):
        if closeness[k] > most:
            best, most = k, closeness[k]
    return best


@kernel
def _count(words: Indices, weights: Floats, size: int) -> Floats:
    counts = np.zeros((len(weights), size), np.float32)
    for pool in range(len(weights)):
        for patch in range(len(words)):
            counts[pool, words[patch]] += weights[pool, patch]
    return counts
