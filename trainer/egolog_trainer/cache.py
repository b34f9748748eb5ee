"""A cache on disk for training, which keys each result by everything that it depends on."""

import glob
import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from egolog.errors import EgologError
from egolog.util.atomic_write import atomic_write
from egolog.util.footage_cache import entries_folder, footage_name, make_folders
from egolog.util.home import make_home_folder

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


class Footage(Protocol):
    """A file that results are made from, known by its digest and its size in bytes."""

    @property
    def content(self) -> str: ...

    @property
    def size(self) -> int: ...


@dataclass(frozen=True)
class Cache:
    """A handle on the open cache, which can be sent to worker processes."""

    shared: Path  # the folder for results that come from several of the run's files
    code: str  # a digest of the code and libraries, so that an upgrade never meets a stale entry
    limit: int  # bytes

    def entry(self, kind: str, *key: object, only_from: Footage | None = None) -> Path:
        """Return the path of the result for `key`, which may not exist yet.

        Write a new result with `atomic_write`. It is removed when any of the run's footage is
        erased, unless `only_from` names the one file that it is made from.
        """
        digest = hashlib.sha256(msgspec.json.encode([self.code, *key])).hexdigest()
        folder = self.shared.with_name(_folder_name(only_from)) if only_from else self.shared
        path = folder / f"{digest[:40]}.{kind}"
        if path.exists():
            os.utime(path)  # the least recently used go first
        return path


def _folder_name(footage: Footage) -> str:
    return footage_name(footage.content, footage.size)


@contextmanager
def open_cache(footage: Iterable[Footage]) -> Iterator[Cache]:
    """Open the cache for one run on `footage`.

    Only an erasure removes anything while a run has it open, and a run whose footage is erased
    ends with EgologError. The last run to close the cache trims it to its limit.
    """
    limit = cache_limit()
    names = list(map(_folder_name, footage))
    folder = make_home_folder("cache", "entries")
    in_use = FileLock(make_home_folder("cache", "users") / uuid.uuid4().hex)
    with _trim_lock():
        in_use.acquire()
    try:
        shared = make_folders(folder, names)
        with _stopped_by_erasure([shared, *(folder / name for name in names)]):
            yield Cache(shared, code_digest(), limit)
    finally:
        in_use.release()
        trim_cache(limit)


@contextmanager
def _stopped_by_erasure(folders: Sequence[Path]) -> Iterator[None]:
    """Raise EgologError, in place of the block's result or error, if a folder has been removed."""
    try:
        yield
    except Exception:  # each library has its own error for a file that has gone
        if all(map(Path.exists, folders)):
            raise
    else:
        if all(map(Path.exists, folders)):
            return
    raise EgologError(
        "some of this footage was erased meanwhile, with what was cached of it; run this again"
    )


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
    return [path for path, _ in _entries_by_age()]


def cache_size() -> int:
    """Return the size of all cached results in bytes."""
    return sum(status.st_size for _, status in _entries_by_age())


def _entries_by_age() -> list[tuple[Path, os.stat_result]]:
    found = []
    for path in _matching("*.*") + _matching("*/*"):  # release 0.1.0 used no folders
        with suppress(FileNotFoundError):  # an erasure takes no lock
            found.append((path, path.stat()))
    return sorted(found, key=lambda entry: entry[1].st_mtime)


def _matching(pattern: str) -> list[Path]:
    """Return the cache's paths that match a pattern, in which * matches no leading dot."""
    folder = entries_folder()
    # Path.glob would raise if an erasure removed a folder meanwhile.
    return [folder / name for name in glob.glob(pattern, root_dir=folder)]  # noqa: PTH207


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
        total, kept = 0, set()
        for path, status in reversed(_entries_by_age()):
            total += status.st_size
            if total > limit or not limit:
                path.unlink(missing_ok=True)
            else:
                kept.add(path.parent)
        drafts = _matching(".*") + _matching("*/.*")  # left by a killed run
        for unused in {*drafts, *_matching("*")} - kept:
            shutil.rmtree(unused, ignore_errors=True)  # which leaves plain files alone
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
