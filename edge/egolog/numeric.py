"""Array types, and the one way in which kernels are compiled."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import cv2
import numba
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.floating[Any]]  # float32 unless a docstring says otherwise
Single = np.float32  # a number that a kernel takes without widening its sums
Times = NDArray[np.float64]  # seconds
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_KERNELS: list[Any] = []


def _load_numba_without_scipy() -> None:
    """Where SciPy is installed, numba loads its BLAS to look at it. No kernel has any use for that.

    It would cost half a second and 20 MB.
    """
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]


_load_numba_without_scipy()


def kernel(function: _Function) -> _Function:
    """Compile on first use and cache on disk. Only fused multiply-adds may change the rounding.

    The cache misses edits to a helper in another file, so a kernel calls only its own module's.
    """
    return _compiled(function, {"contract"})


def summing_kernel(function: _Function) -> _Function:
    """A kernel whose sums may be taken in any order, so that they vectorise."""
    return _compiled(function, {"contract", "reassoc", "nsz"})


def _compiled(function: _Function, freedoms: set[str]) -> _Function:
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=freedoms)
    _KERNELS.append(jit(function))
    return cast(_Function, _KERNELS[-1])


def forget_compiled() -> None:
    """Empty the kernels' cache on disk, which a power cut can leave unreadable."""
    for folder in {compiled.stats.cache_path for compiled in _KERNELS}:
        for path in Path(folder).glob("*.nb[ic]"):
            path.unlink()


def floats(array: Any) -> Floats:
    """`array` as contiguous float32, copied only if it is not that already."""
    return np.ascontiguousarray(array, np.float32)


def widened(halves: Floats) -> Floats:
    """float32 from (N, M) float16, ten times as fast as numpy does it."""
    return _converted(halves, cv2.CV_32F, np.float32)


def narrowed(array: Floats) -> Floats:
    """float16 from (N, M) float32."""
    return _converted(array, cv2.CV_16F, np.float16)


def _converted(array: Floats, depth: int, kind: type[np.floating[Any]]) -> Floats:
    if array.size <= 4:  # which OpenCV would take for a colour
        return array.astype(kind)
    return np.asarray(cv2.add(array, 0.0, dtype=depth), kind)


def use_one_thread() -> None:
    """On frames this small, thread pools save no time, and BLAS's threads spin between calls."""
    cv2.setNumThreads(1)
    thread_pools().limit(limits=1)


@cache
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
