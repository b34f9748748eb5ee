"""Combining cues into one saliency map."""

from collections.abc import Sequence

import numpy as np

from egolog.numeric import Float32, Floats, floats, kernel
from egolog.schema.recipe import Pool


def fuse(cues: Sequence[Floats], pool: Pool) -> Floats:
    """Combine one or more (H, W) cues in 0..1 into one (H, W) map, by the pool's fusion rule.

    A single cue is only raised to the pool's floor. The rule "square" is the product plus the mean
    square, so its result can reach 2.
    """
    if pool.fusion in ("mult", "square") or len(cues) == 1:
        squared = pool.fusion == "square" and len(cues) > 1
        return _multiply(np.array(cues), np.float32(pool.floor), squared)
    stack = pool.floor + (1 - pool.floor) * np.array(cues)
    if pool.fusion == "max":
        return floats(stack.max(axis=0))
    return floats((np.log1p(stack) if pool.fusion == "log" else stack).mean(axis=0))


@kernel
def _multiply(cues: Floats, floor: Float32, add_squares: bool) -> Floats:
    product, squares = np.ones(cues[0].size, np.float32), np.zeros(cues[0].size, np.float32)
    for cue in cues.reshape(len(cues), -1):
        for k in range(len(cue)):
            value = floor + (np.float32(1) - floor) * cue[k]
            product[k] *= value
            squares[k] += value * value
    if add_squares:
        for k in range(len(product)):
            product[k] += squares[k] * np.float32(1 / len(cues))
    return product.reshape(cues.shape[1:])
