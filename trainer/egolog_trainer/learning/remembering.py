"""Keeping what an SVM's fit computes that does not depend on the labels."""

import hashlib
from collections.abc import Callable

import numpy as np

from egolog.numeric import Floats
from egolog.util.atomic_write import atomic_write
from egolog_trainer.cache import Cache


def remembered(
    cache: Cache | None, kind: str, key: object, compute: Callable[[], Floats]
) -> Floats:
    """An array from the cache, if there is one; computed first if it is not there."""
    if cache is None:
        return compute()
    if not (entry := cache.entry(kind, key)).exists():
        with atomic_write(entry) as draft, draft.open("wb") as file:
            np.save(file, compute())
    return np.asarray(np.load(entry, mmap_mode="r"))


def array_digest(array: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
