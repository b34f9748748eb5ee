"""A cache on disk for training, which keys each result by everything that it depends on."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from egolog.errors import EgologError
from egolog.util.atomic_write import atomic_write
from egolog.util.home import home_folder, make_home_folder

LIMIT_VARIABLE = "EGOLOG_CACHE_GB"
_DEFAULT_LIMIT_GB = 5
# The source files that cached results depend on. A test checks these against the import graph.
_SOURCE_PATTERNS = {
    "egolog": (
        "*.py",
        "channels/**/*.py",
        "motion/**/*.py",
        "recognition/**/*.py",
        "saliency/**/*.py",
        "schema/**/*.py",
        "sources/**/*.py",
        "util/**/*.py",
    ),
    "egolog_trainer": (
        "backbones/**/*.py",
        "cache.py",
        "features/**/*.py",
        "labels/recording.py",
        "learning/design.py",
        "learning/familiarity.py",
        "learning/folds.py",
        "learning/kernels.py",
        "workers.py",
    ),
}
_LIBRARIES = (
    "av",
    "numba",
    "numpy",
    "onnxruntime",
    "opencv-python-headless",
    "pillow",
    "scikit-learn",
    "scipy",
)


@dataclass(frozen=True)
class Cache:
    """A handle on the open cache, which can be sent to worker processes."""

    folder: Path
    code: str  # a digest of the code and libraries, so that an upgrade never meets a stale entry
    limit: int  # bytes

    def entry(self, kind: str, *key: object) -> Path:
        """Return the path of the result for `key`, which may not exist yet.

        Write a new result with `atomic_write`.
        """
        digest = hashlib.sha256(msgspec.json.encode([self.code, *key])).hexdigest()
        path = self.folder / f"{digest[:40]}.{kind}"
        if path.exists():
            os.utime(path)  # the least recently used go first
        return path


@contextmanager
def open_cache() -> Iterator[Cache]:
    """Open the cache for one run.

    Nothing is removed while any run has it open, and the last run to close it trims it to its
    limit.
    """
    limit = cache_limit()
    folder = make_home_folder("cache", "entries")
    in_use = FileLock(make_home_folder("cache", "users") / uuid.uuid4().hex)
    with _trim_lock():
        in_use.acquire()
    try:
        yield Cache(folder, code_digest(), limit)
    finally:
        in_use.release()
        trim_cache(limit)


def cache_limit() -> int:
    """Return the cache's size limit in bytes, as the environment sets it."""
    text = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_LIMIT_GB
    try:
        return max(round(float(text) * 1e9), 0)
    except (ValueError, OverflowError):
        raise EgologError(
            f"{LIMIT_VARIABLE} is {text!r}; set it to a number of gigabytes"
        ) from None


def cache_entries() -> list[Path]:
    """Return the paths of all cached results, least recently used first."""
    found = (home_folder() / "cache" / "entries").glob("[!.]*")
    return sorted(found, key=lambda path: path.stat().st_mtime)


def trim_cache(limit: int) -> bool:
    """Remove the least recently used entries until the rest fit in `limit` bytes.

    Return False, and remove nothing, if a run is using the cache.
    """
    with _trim_lock():
        for user in make_home_folder("cache", "users").iterdir():
            try:
                with FileLock(user, blocking=False):
                    pass
            except Timeout:
                return False
            user.unlink(missing_ok=True)
        for draft in make_home_folder("cache", "entries").glob(".*"):  # left by a killed run
            shutil.rmtree(draft, ignore_errors=True)
        total = 0
        for path in reversed(cache_entries()):
            total += path.stat().st_size
            if total > limit or not limit:
                path.unlink()
    return True


def _trim_lock() -> FileLock:
    """Return the lock that keeps a run from opening the cache while it is being trimmed."""
    return FileLock(make_home_folder("cache") / "door")


@cache
def code_digest() -> str:
    """Return a digest of the source code and library versions that cached results depend on."""
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for source in source_files(_SOURCE_PATTERNS):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def source_files(patterns: Mapping[str, Sequence[str]]) -> Iterator[Path]:
    """Yield the files that each package's glob patterns match, in a fixed order.

    A pattern that matches nothing raises FileNotFoundError. Otherwise a renamed module would
    drop out of the digest unnoticed, and later changes to it would be met with stale results.
    """
    for package, own in patterns.items():
        for pattern in own:
            if not (found := sorted(Path(str(files(package))).glob(pattern))):
                raise FileNotFoundError(
                    f"no source file of {package} matches {pattern}; reinstall egolog, or if "
                    f"the code has moved, update the patterns in {__name__}"
                )
            yield from found


def memoize(
    cache: Cache | None, kind: str, key: object, compute: Callable[[], np.ndarray]
) -> np.ndarray:
    """Return the array cached under `key`, computing and storing it first if it is missing.

    Without a cache, just compute it.
    """
    if cache is None:
        return compute()
    if not (entry := cache.entry(kind, key)).exists():
        with atomic_write(entry) as draft, draft.open("wb") as file:
            np.save(file, compute())
    return np.asarray(np.load(entry, mmap_mode="r"))


def array_digest(array: np.ndarray) -> str:
    """Return a digest of an array's bytes, for use in a cache key."""
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
