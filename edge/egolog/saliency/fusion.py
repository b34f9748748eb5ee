"""Combining cues into one saliency map."""

from collections.abc import Callable, Sequence

import numpy as np

from egolog.numeric import Floats, floats
from egolog.schema.recipe import Pool

# Each takes (cues, H, W) in 0..1. Square can reach 2.
FUSIONS: dict[str, Callable[[Floats], Floats]] = {
    "mult": lambda cues: cues.prod(axis=0),
    "mean": lambda cues: cues.mean(axis=0),
    "max": lambda cues: cues.max(axis=0),
    "log": lambda cues: np.log1p(cues).mean(axis=0),
    "square": lambda cues: cues.prod(axis=0) + np.square(cues).mean(axis=0),
}


def fuse(cues: Sequence[Floats], pool: Pool) -> Floats:
    """(H, W) from one or more (H, W) cues. A cue alone is left as it is."""
    stack = pool.floor + (1 - pool.floor) * np.stack(cues)
    return floats(stack[0] if len(cues) == 1 else FUSIONS[pool.fusion](stack))
