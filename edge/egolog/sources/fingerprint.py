"""Knowing footage again when its file has been renamed, or its metadata edited."""

import hashlib
from contextlib import suppress
from pathlib import Path

from egolog.errors import EgologError
from egolog.sources.files import duration, is_still

_ENOUGH_BYTES = 16_000_000  # of coded video; with the length, they tell any two recordings apart


def picture_digest(path: Path) -> str | None:
    """Return a digest of a file's pictures alone, or None if the file cannot be read."""
    with suppress(EgologError, OSError):
        return _of_still(path) if is_still(path) else _of_video(path)
    return None


def _of_still(path: Path) -> str | None:
    import cv2
    import numpy as np

    mode = cv2.IMREAD_REDUCED_COLOR_8 | cv2.IMREAD_IGNORE_ORIENTATION
    with suppress(cv2.error):
        if (image := cv2.imdecode(np.fromfile(path, np.uint8), mode)) is not None:
            return hashlib.sha256(image.tobytes()).hexdigest()
    return None


def _of_video(path: Path) -> str:
    import av  # slow to load, and stills have no need of it

    from egolog.sources.container import open_video

    digest, size = hashlib.sha256(), 0
    with open_video(path) as (container, stream), suppress(av.FFmpegError):
        for packet in container.demux(stream):
            digest.update(bytes(packet))
            if (size := size + packet.size) > _ENOUGH_BYTES:
                digest.update(f"{duration(path):.0f}".encode())
                break
    return digest.hexdigest()


def camera_position(path: Path) -> tuple[str, float] | None:
    """Return the boot and the second of it at which egolog's own camera began a video.

    They are read from the file's tags, so a copy under another name is known too.
    """
    if is_still(path):
        return None
    from egolog.sources.container import open_video

    with suppress(EgologError, KeyError, ValueError), open_video(path) as (container, _):
        return container.metadata["EGOLOG_BOOT"], float(container.metadata["EGOLOG_BOOT_S"])
    return None
