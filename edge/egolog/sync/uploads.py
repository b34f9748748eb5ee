"""Sending recorded video, a chunk at a time, from where the hub's copy ends."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from egolog.log.videos import Video
from egolog.schema.sync import CHUNK_BYTES, Caller, Chunk, Offer, Upload
from egolog.sync.link import Link
from egolog.util.digests import content_digest
from egolog.util.home import home_folder


def lacking(link: Link, caller: Caller, videos: Sequence[Video]) -> list[Video]:
    """Return the videos that the hub neither has nor has been told to forget."""
    sizes = {}
    for video in videos:
        with suppress(FileNotFoundError):  # erased, or taken by the quota
            sizes[video.path.name] = video.path.stat().st_size
    wanted = set(link.call("offer", Offer(caller, sizes), list[str])) if sizes else set()
    return [video for video in videos if video.path.name in wanted]


def upload(link: Link, caller: Caller, path: Path) -> bool:
    """Send a file, and return False if it went away meanwhile.

    It is opened anew for each chunk, so that an erasure ends the upload.
    """
    with suppress(FileNotFoundError):
        size, parts = path.stat().st_size, path.relative_to(home_folder()).parts
        described = Upload(parts, size, content_digest(path))
        offset = link.call("chunk", Chunk(caller, described, 0, b""), int)
        while offset < size:
            with path.open("rb") as file:
                file.seek(offset)
                data = file.read(min(CHUNK_BYTES, size - offset))
            if not data:
                return False
            offset = link.call("chunk", Chunk(caller, described, offset, data), int)
        return True
    return False
