"""An event's video, as a small MP4 that every browser plays."""

import tempfile
from collections.abc import Iterator, Sequence
from email.utils import formatdate
from itertools import chain
from pathlib import Path

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from starlette.types import Receive, Scope, Send

from egolog.log.masks import Span
from egolog.schema.content import content_digest
from egolog.schema.home import make_home_folder
from egolog.sources.files import is_still, read_frames
from egolog.sources.frame import Frame
from egolog.sources.video import video_frames
from egolog.sources.writer import VideoWriter
from egolog_hub.diaries.base import Footage
from egolog_hub.diaries.queries import MissingError

MARGIN_S, LONGEST_S = 1.0, 60.0
_LONGER_SIDE, _RATE = 640, 15


def clip_span(event: Span) -> Span:
    return event[0] - MARGIN_S, min(event[1] + MARGIN_S, event[0] + LONGEST_S)


class Clip(Response):
    """It is cut for each request, and its file lasts only while it is sent."""

    def __init__(self, footage: Sequence[Footage], span: Span) -> None:
        super().__init__()
        self._footage, self._span = footage, span

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with tempfile.TemporaryDirectory(dir=make_home_folder(), prefix=".egolog-") as folder:
            path = await run_in_threadpool(_cut, self._footage, self._span, Path(folder))
            # The same cut gives the same bytes, so a player may ask for it range by range.
            same = {
                "ETag": f'"{content_digest(path)}"',
                "Last-Modified": formatdate(0, usegmt=True),
            }
            await FileResponse(path, headers=same, media_type="video/mp4")(scope, receive, send)


def _cut(footage: Sequence[Footage], span: Span, folder: Path) -> Path:
    frames = _frames(footage, span)
    if (first := next(frames, None)) is None:
        raise MissingError("no video was recorded of that event")
    scale = min(_LONGER_SIDE / max(first[1].size), 1)
    size = max(round(first[1].size[0] * scale), 2), max(round(first[1].size[1] * scale), 2)
    path = folder / "clip.mp4"
    with VideoWriter(path, size, _RATE) as video:
        for time, frame in chain([first], frames):
            video.write(frame.bgr(size), time - first[0])
    return path


def _frames(footage: Sequence[Footage], span: Span) -> Iterator[tuple[float, Frame]]:
    """With their seconds on the timeline. Takes may overlap the video of `run`."""
    due = span[0]
    for path, start, _ in footage:
        for frame in read_frames(path) if is_still(path) else video_frames(path, due - start):
            if (time := start + frame.time) > span[1]:
                break
            if time >= due:
                due = time + 0.9 / _RATE
                yield time, frame
