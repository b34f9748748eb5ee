"""Array type aliases, and the decorators with which all numba kernels are compiled."""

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
Float32 = np.float32  # a number that a kernel takes without widening its sums
Times = NDArray[np.float64]  # seconds
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_KERNELS: list[Any] = []


def _load_numba_without_scipy() -> None:
    """Import numba's array maths while SciPy is hidden from it.

    If SciPy is installed, numba loads its BLAS. No kernel needs that, and it costs half a second
    and 20 MB.
    """
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]


_load_numba_without_scipy()


def kernel(function: _Function) -> _Function:
    """Compile a function with numba on first use, and cache the result on disk.

    Only fused multiply-adds may change the rounding. The cache does not notice edits to a helper in
    another file, so a kernel must call only helpers in its own module.
    """
    return _compiled(function, {"contract"})


def summing_kernel(function: _Function) -> _Function:
    """Compile like `kernel`, but allow sums to be reordered so that they vectorise."""
    return _compiled(function, {"contract", "reassoc", "nsz"})


def _compiled(function: _Function, fastmath_flags: set[str]) -> _Function:
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath_flags)
    _KERNELS.append(jit(function))
    return cast(_Function, _KERNELS[-1])


def clear_kernel_cache() -> None:
    """Empty the kernels' cache on disk, which a power cut can leave unreadable."""
    for folder in {compiled.stats.cache_path for compiled in _KERNELS}:
        for path in Path(folder).glob("*.nb[ic]"):
            path.unlink()


def floats(array: Any) -> Floats:
    """Return `array` as contiguous float32, copying it only if necessary."""
    return np.ascontiguousarray(array, np.float32)


def to_float32(halves: Floats) -> Floats:
    """Convert an (N, M) float16 array to float32, ten times as fast as NumPy does."""
    return _converted(halves, cv2.CV_32F, np.float32)


def to_float16(array: Floats) -> Floats:
    """Convert an (N, M) float32 array to float16."""
    return _converted(array, cv2.CV_16F, np.float16)


def _converted(array: Floats, depth: int, kind: type[np.floating[Any]]) -> Floats:
    if array.size <= 4:  # OpenCV would mistake so few values for a scalar
        return array.astype(kind)
    return np.asarray(cv2.add(array, 0.0, dtype=depth), kind)


def use_one_thread() -> None:
    """Limit OpenCV and BLAS to one thread.

    On frames this small, thread pools save no time, and BLAS's threads spin between calls.
    """
    cv2.setNumThreads(1)
    thread_pools().limit(limits=1)


@cache
def thread_pools() -> ThreadpoolController:
    """Return the process's shared controller of native thread pools."""
    return ThreadpoolController()
