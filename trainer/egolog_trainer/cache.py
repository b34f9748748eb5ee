"""Results kept between runs, each under a digest of everything that it depends on."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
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
_CODE = {
    "egolog": (
        "lanes",
        "numeric",
        "sources/*",
        "motion/*",
        "saliency/*",
        "channels/*",
        "*/vocabulary",
        "*/histograms",
        "*/chi2",
        "*/ticker",
    ),
    "egolog_trainer": ("features/*", "learning/design"),
}
_LIBRARIES = (
    "av",
    "numba",
    "numpy",
    "onnxruntime",
    "opencv-python-headless",
    "scikit-learn",
    "scipy",
)


@dataclass(frozen=True)
class Cache:
    folder: Path
    code: str  # a digest of the code and libraries, so that an upgrade never meets a stale entry
    limit: int  # bytes

    def entry(self, kind: str, *key: object) -> Path:
        """Where the result for `key` is, or belongs. Write it with `atomic_write`."""
        digest = hashlib.sha256(msgspec.json.encode([self.code, *key])).hexdigest()
        path = self.folder / f"{digest[:40]}.{kind}"
        if path.exists():
            os.utime(path)  # the least recently used go first
        return path


@contextmanager
def open_cache() -> Iterator[Cache]:
    """Nothing is removed while any run has the cache open; the last to leave trims it."""
    limit = cache_limit()
    folder = make_home_folder("cache", "entries")
    presence = FileLock(make_home_folder("cache", "users") / uuid.uuid4().hex)
    with _door():
        presence.acquire()
    try:
        yield Cache(folder, code_digest(), limit)
    finally:
        presence.release()
        trim_cache(limit)


def cache_limit() -> int:
    text = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_LIMIT_GB
    try:
        return max(round(float(text) * 1e9), 0)
    except (ValueError, OverflowError):
        raise EgologError(
            f"{LIMIT_VARIABLE} is {text!r}; set it to a number of gigabytes"
        ) from None


def cache_entries() -> list[Path]:
    """Oldest first."""
    found = (home_folder() / "cache" / "entries").glob("[!.]*")
    return sorted(found, key=lambda path: path.stat().st_mtime)


def trim_cache(limit: int) -> bool:
    """Remove entries until they fit in `limit` bytes. False if a run is using them."""
    with _door():
        for user in make_home_folder("cache", "users").iterdir():
            try:
                with FileLock(user, blocking=False):
                    pass
            except Timeout:
                return False
            user.unlink(missing_ok=True)
        for draft in make_home_folder("cache", "entries").glob(".*"):  # of a run that was killed
            shutil.rmtree(draft, ignore_errors=True)
        total = 0
        for path in reversed(cache_entries()):
            total += path.stat().st_size
            if total > limit or not limit:
                path.unlink()
    return True


def _door() -> FileLock:
    """Held while a run enters and while the cache is trimmed, so that they never cross."""
    return FileLock(make_home_folder("cache") / "door")


@cache
def code_digest() -> str:
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for package, patterns in _CODE.items():
        for pattern in patterns:
            for source in sorted(Path(str(files(package))).glob(f"{pattern}.py")):
                digest.update(source.read_bytes())
    return digest.hexdigest()


def remembered(
    cache: Cache | None, kind: str, key: object, compute: Callable[[], np.ndarray]
) -> np.ndarray:
    """An array from the cache, if there is one; computed first if it is not there."""
    if cache is None:
        return compute()
    if not (entry := cache.entry(kind, key)).exists():
        with atomic_write(entry) as draft, draft.open("wb") as file:
            np.save(file, compute())
    return np.asarray(np.load(entry, mmap_mode="r"))


def array_digest(array: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
