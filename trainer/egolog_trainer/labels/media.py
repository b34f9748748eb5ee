"""Find the footage that label files name on this machine, and measure its length."""

import logging
import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import PIL.Image

from egolog.errors import EgologError
from egolog.sources.files import (
    duration,
    footage_in,
    is_still,
    is_video,
    read_frames,
)
from egolog.sources.frame import MAX_STILL_PIXELS

_DRIVE = re.compile(r"/?(?=[A-Za-z]:/)")


class _Claim(NamedTuple):
    """A label file's reference to some footage."""

    labels: Path
    path: Path  # as written there
    guessed: bool  # whether only its last parts were found


class MediaFinder:
    """Resolves the names in label files to paths, and remembers the lengths of the footage.

    `media` is a further folder to search, as --media gives it.
    """

    def __init__(self, media: Path | None = None) -> None:
        self._media = media
        self._found: dict[tuple[Path, tuple[str, ...]], Path] = {}
        self._claims: dict[str, _Claim] = {}
        self.uploads: dict[tuple[Path, Path], str] = {}  # by export and video: its unique name
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._lengths: dict[Path, float | EgologError] = {}

    def find(self, labels: Path, *names: str, any_ending: bool = False) -> Path:
        """Return the file that `labels` calls by any of `names`, or else where it should be.

        `any_ending` is for formats that name a video without saying its type.
        """
        if (labels, names) not in self._found:
            written = [_as_path(name) for name in names]
            self._found[labels, names] = self._search(labels, written, any_ending)
        return self._found[labels, names]

    def length(self, path: Path) -> float:
        """Return a video's length in seconds, or 0 for a still.

        Raise EgologError if the file cannot be read.
        """
        if path not in self._lengths:
            self._lengths[path] = _measure(path)
        if isinstance(length := self._lengths[path], EgologError):
            raise length
        return length

    def open_all(self, paths: Iterable[Path]) -> None:
        """Measure the videos in advance, in threads, since decoders release the GIL."""
        new = [path for path in paths if path not in self._lengths and not is_still(path)]
        pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
        try:
            self._lengths.update(zip(new, pool.map(_measure, new), strict=True))
        finally:
            pool.shutdown(cancel_futures=True)

    def _search(self, labels: Path, written: list[Path], any_ending: bool) -> Path:
        places = [(labels.parent, path) for path in written]
        if self._media:
            places += [(self._media, path) for path in written if ".." not in path.parts]
        for folder, path in places:
            if is_present(folder / path):
                return self._claim(folder / path, _Claim(labels, path, guessed=False))
        for folder, path in places:
            if not path.anchor and (found := self._walk(folder, path.parts, any_ending)):
                return self._claim(found, _Claim(labels, path, guessed=False))
        for path in written:
            if found := self._in_media(labels, path, any_ending) or self._moved(labels, path):
                return self._claim(found, _Claim(labels, path, guessed=True))
        if self._media and ".." in written[0].parts:
            return self._media / written[0].name
        return (self._media or labels.parent) / written[0]

    def _walk(self, folder: Path, parts: Sequence[str], any_ending: bool) -> Path | None:
        """Follow a path as Windows and macOS would, whatever its letter case."""
        for depth, part in enumerate(parts, 1):
            if part == "..":
                folder /= part
                continue
            named = self._listing(folder).get(_stem_key(part), [])
            fitting = _fitting(named, part, any_ending and depth == len(parts))
            if len(fitting) != 1:
                return None
            folder = fitting[0]
        return folder

    def _moved(self, labels: Path, path: Path) -> Path | None:
        """Find an absolute path from another machine, by following its last parts from `labels`."""
        tails = (path.parts[skip:] for skip in range(1, len(path.parts)) if path.anchor)
        return next(filter(None, (self._walk(labels.parent, tail, False) for tail in tails)), None)

    def _in_media(self, labels: Path, path: Path, any_ending: bool) -> Path | None:
        """Find a file by name, at any depth in the media folder.

        Among files of the same name, choose the one whose folders match best.
        """
        named = _fitting(self._media_files.get(_stem_key(path.name), []), path.name, any_ending)
        shared = [_shared_folders(labels.absolute().parent / path, each) for each in named]
        most = max(shared, default=0)
        best = [each for each, count in zip(named, shared, strict=True) if count == most]
        if len(best) > 1:
            raise EgologError(
                f"{labels}: {path.name} could be {best[0]} or {best[1]}; "
                "give --media a folder that holds only one of them"
            )
        return best[0] if best else None

    def _claim(self, found: Path, claim: _Claim) -> Path:
        """Record that a label file refers to `found`, and object if another path also led there.

        Cameras reuse names, so p01/GOPR0001.MP4 must not stand in for a missing p02/GOPR0001.MP4.
        """
        first = self._claims.setdefault(os.path.abspath(found), claim)  # noqa: PTH100 - drops ..
        depth = min(len(_folders(first.path)), len(_folders(claim.path)))
        if (first.guessed or claim.guessed) and _shared_folders(first.path, claim.path) < depth:
            both = f"{claim.labels}: {claim.path} and {first.path} both lead to {found}"
            if first.labels == claim.labels:
                raise EgologError(f"{both}; put each video in a folder named as in its path")
            logging.getLogger("egolog").warning(f"{both}; check that they are the same video")
        return found

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            self._listings[folder] = {}
            with suppress(OSError):
                self._listings[folder] = _by_stem(folder.iterdir())
        return self._listings[folder]

    @cached_property
    def _media_files(self) -> dict[str, list[Path]]:
        return _by_stem(footage_in(self._media) if self._media else [])


def is_present(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises on a name that is too long


def _measure(path: Path) -> float | EgologError:
    if is_still(path) and _has_valid_header(path):  # decoding thousands of photos takes minutes
        return 0.0
    try:
        next(read_frames(path))
        return duration(path)
    except EgologError as error:
        return error


def _has_valid_header(still: Path) -> bool:
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # reading gives the cause
        with PIL.Image.open(still) as header:
            header.verify()
        return header.width * header.height <= MAX_STILL_PIXELS
    return False


def _as_path(name: str) -> Path:
    """Parse a path from any system. A Windows path stays absolute elsewhere, as /C:/a.mp4."""
    name = name.replace("\\", "/")
    if drive := _DRIVE.match(name):
        name = name[drive.end() :] if os.name == "nt" else "/" + name[drive.end() :]
    return Path(name)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _stem_key(name: str) -> str:
    return _key(PurePosixPath(name).stem)


def _by_stem(paths: Iterable[Path]) -> dict[str, list[Path]]:
    by_stem = defaultdict(list)
    for path in paths:
        by_stem[_stem_key(path.name)].append(path)
    return by_stem


def _fitting(same_stem: list[Path], name: str, any_ending: bool) -> list[Path]:
    exact = [path for path in same_stem if _key(path.name) == _key(name)]
    return exact or [path for path in same_stem if any_ending and is_video(path)]


def _folders(path: Path) -> list[str]:
    """Return the normalised names of a path's folders, innermost first."""
    return [_key(part) for part in reversed(path.parent.parts) if part not in ("..", path.anchor)]


def _shared_folders(one: Path, other: Path) -> int:
    pairs = zip(_folders(one), _folders(other), strict=False)
    return [*(a == b for a, b in pairs), False].index(False)
