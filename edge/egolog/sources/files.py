"""Footage on disk: finding videos and stills, and reading either as timestamped frames."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from egolog.schema.errors import EgologError
from egolog.sources.frame import ArrayFrame, Frame, Image

# HEIC cannot be decoded. It is listed so that a phone's photos are reported, not passed over.
_STILL_SUFFIXES = {".bmp", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
}


def is_still(path: Path) -> bool:
    return path.suffix.lower() in _STILL_SUFFIXES


def read_frames(path: Path) -> Iterator[Frame]:
    """Frames at strictly increasing seconds from the first; a still is one frame at time 0.

    Iterating yields at least one frame, or raises EgologError.
    """
    _require_content(path)
    if is_still(path):
        yield ArrayFrame(_read_still(path), 0.0)
    else:
        from egolog.sources.video import video_frames  # FFmpeg is slow to load

        yield from video_frames(path)


def duration(path: Path) -> float:
    """Seconds from the first frame to the end of the last; 0 for a still. Decodes nothing."""
    _require_content(path)
    if is_still(path):
        return 0.0
    from egolog.sources.video import video_duration

    return video_duration(path)


def media_files(paths: Iterable[Path]) -> list[Path]:
    """`paths` in order, once each, with every folder replaced by the footage under it, sorted.

    A missing file, or a folder without footage, stays in the list. Reading it raises
    EgologError, so a caller can report it and go on to the next.
    """
    found: dict[Path, None] = {}
    for path in paths:
        inside = footage_in(path) if path.is_dir() else []
        found.update(dict.fromkeys(inside or [path]))
    return list(found)


def footage_in(folder: Path, _above: tuple[Path, ...] = ()) -> list[Path]:
    """The videos and stills at any depth in a folder, sorted, hidden ones aside."""
    real = folder.resolve()
    if real in _above:  # a link back up the tree
        return []
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError:
        return [folder]  # reading it gives the cause
    found = []
    for entry in entries:
        if entry.is_dir():
            found += footage_in(entry, (*_above, real))
        elif is_still(entry) or entry.suffix.lower() in _VIDEO_SUFFIXES:
            found.append(entry)
    return found


def _require_content(path: Path) -> None:
    try:
        if path.is_dir():
            next(path.iterdir(), None)  # raises if the folder may not be read
            raise EgologError(f"{path}: a folder with no videos or pictures to read")
        with path.open("rb") as file:
            if not file.read(1):
                raise EgologError(f"{path}: the file is empty")
    except FileNotFoundError:
        raise EgologError(f"{path}: no such file") from None
    except OSError as error:
        raise EgologError(f"{path}: cannot be read ({error.strerror})") from None


def _read_still(path: Path) -> Image:
    """(height, width, 3) BGR, turned upright by its EXIF orientation."""
    try:
        # cv2.imread cannot open non-ASCII paths on Windows.
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:
        image = None
    if image is None:
        raise EgologError(f"{path}: the picture is damaged, or not JPEG, PNG, WebP, TIFF or BMP")
    return np.asarray(image, np.uint8)
