"""Record which footage the trainer's cached results come from, and remove them on an erasure.

Each result lies in a folder that stands for its footage. One file's folder is named after that
file's digest and size, and a folder that several files share lists their folders' names. To forget
is to remove folders, which needs neither a lock nor free space. A training makes its folders only
when it starts, so one that is running has nowhere left to write.
"""

import hashlib
import re
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from egolog.errors import EgologError
from egolog.util.atomic_write import atomic_write
from egolog.util.digests import content_digest
from egolog.util.home import home_folder

_FOOTAGE_NAME = re.compile(r"([0-9a-f]{64})-(\d+)")
_SOURCE_LIST = ".sources"
_REMOVAL_ATTEMPTS = 5


def entries_folder() -> Path:
    """Return the folder that holds all cached results. It need not exist."""
    return home_folder() / "cache" / "entries"


def footage_name(digest: str, size: int) -> str:
    """Return the name of the folder for results that come from one file alone."""
    return f"{digest}-{size}"


def make_folders(parent: Path, footage_names: Iterable[str]) -> Path:
    """Make each file's folder in `parent`, and return the folder for the results they share."""
    names = sorted(set(footage_names))
    listing = "\n".join(names).encode()
    shared = parent / f"shared-{hashlib.sha256(listing).hexdigest()[:32]}"
    for folder in (*(parent / name for name in names), shared):
        folder.mkdir(mode=0o700, exist_ok=True)
    if not (shared / _SOURCE_LIST).exists():
        with atomic_write(shared / _SOURCE_LIST) as draft:
            draft.write_bytes(listing)
    return shared


def forget_contents(digests: Iterable[str]) -> None:
    """Remove every result that was made from footage with one of these content digests.

    Results of unknown origin, such as those of release 0.1.0, are removed too.
    """
    erased = set(digests)
    for path in list(entries_folder().glob("*")):
        sources = _sources(path)
        if not sources or not erased.isdisjoint(sources):
            _remove(path)


def forget_files(paths: Iterable[Path]) -> int:
    """Remove every result that was made from these files, and return how many the cache knew.

    Call this before the files are deleted. Only a file with the size of known footage is read.
    """
    known = {item for path in entries_folder().glob("*") for item in _sources(path).items()}
    sizes = {size for _, size in known}
    found: list[str] = []
    for path in paths if known else ():
        try:
            size = path.stat().st_size
        except OSError:
            continue
        if size in sizes:
            try:
                digest = content_digest(path)
            except OSError:  # it could be any of that size
                found += [digest for digest, own in known if own == size]
            else:
                found += [digest] if (digest, size) in known else []
    forget_contents(found)
    return len(found)


def forget_all() -> None:
    """Remove every cached result."""
    for path in list(entries_folder().glob("*")):
        _remove(path)


def _sources(path: Path) -> dict[str, int]:
    """Return the size, by digest, of each file that a folder stands for, if that is known."""
    text = path.name
    if not _FOOTAGE_NAME.fullmatch(text):
        try:
            text = (path / _SOURCE_LIST).read_text("ascii", "replace")
        except OSError:
            return {}
    return {digest: int(size) for digest, size in _FOOTAGE_NAME.findall(text)}


def _remove(path: Path) -> None:
    """Remove a file or a folder, even if a training is writing in it."""
    # A rename takes the whole folder from a training at once, but a full disk may refuse it.
    with suppress(OSError):
        path = path.rename(path.with_name(f".{secrets.token_hex(8)}"))
    for _ in range(_REMOVAL_ATTEMPTS):
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.unlink()
        if not path.exists():
            return
    raise EgologError(f"{path}: cannot remove this part of the trainer's cache; delete it by hand")
