"""Footage on disk: finding videos and stills, and reading either as timestamped frames."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from egolog.errors import EgologError
from egolog.sources.frame import Frame

# HEIC cannot be decoded. It is listed so that a phone's photos are reported, not passed over.
_STILL_SUFFIXES = {".bmp", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
}
_PROXY_SUFFIXES = {".lrf", ".lrv", ".thm"}  # the small copies that action cameras add


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES


def is_still(path: Path) -> bool:
    return path.suffix.lower() in _STILL_SUFFIXES


def read_frames(path: Path) -> Iterator[Frame]:
    """Yield a file's frames, timed in strictly increasing seconds from the first.

    A still is one frame at time 0.

    Iterating yields at least one frame, or raises EgologError.
    """
    _require_content(path)
    if is_still(path):
        from egolog.sources.arrays import ArrayFrame
        from egolog.sources.stills import read_still  # videos have no need of Pillow

        yield ArrayFrame(read_still(path), 0.0)
    else:
        from egolog.sources.video import video_frames  # FFmpeg is slow to load

        yield from video_frames(path)


def duration(path: Path) -> float:
    """Return the seconds from the first frame to the end of the last, without decoding.

    A still lasts 0 seconds.
    """
    _require_content(path)
    if is_still(path):
        return 0.0
    from egolog.sources.video import video_duration

    return video_duration(path)


def media_files(paths: Iterable[Path]) -> list[Path]:
    """Return `paths` without repeats, with each folder replaced by its sorted footage.

    A missing file, or a folder without footage, stays in the list. Reading it raises
    EgologError, so a caller can report it and go on to the next. Proxies and the ._ files of
    macOS, which a shell's wildcard brings along, are left out.
    """
    found: dict[Path, None] = {}
    sidecar = None
    for path in paths:
        if _is_sidecar(path):
            sidecar = path
            continue
        inside = footage_in(path) if path.is_dir() else []
        found.update(dict.fromkeys(inside or [path]))
    if sidecar and not found:
        raise EgologError(f"{sidecar}: only a proxy or a side file; name the video that it is for")
    return list(found)


def _is_sidecar(path: Path) -> bool:
    """Return whether the file is a camera's proxy, or a ._ file of macOS."""
    return path.name.startswith("._") or path.suffix.lower() in _PROXY_SUFFIXES


def footage_in(folder: Path, _above: tuple[Path, ...] = (), *, deep: bool = True) -> list[Path]:
    """Return a folder's videos and stills, sorted, without hidden ones.

    With `deep`, subfolders are searched too.
    """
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
            found += footage_in(entry, (*_above, real)) if deep else []
        elif is_still(entry) or is_video(entry):
            found.append(entry)
    return found


def _require_content(path: Path) -> None:
    """Raise EgologError unless `path` is a readable file that is not empty."""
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
