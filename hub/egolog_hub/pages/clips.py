"""An event's video, as a small MP4 that every browser plays."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from fastapi import Response

from egolog.log.queries import MissingError
from egolog.sources.files import is_still, read_frames
from egolog.sources.frame import Frame
from egolog.sources.video import video_frames
from egolog.sources.writer import VideoWriter
from egolog.util.home import make_home_folder
from egolog.util.intervals import Interval
from egolog_hub.diaries.base import VideoFile

MARGIN_S, LONGEST_S = 1.0, 60.0
_LONGER_SIDE, _RATE = 640, 15


def clip_span(event: Interval) -> Interval:
    return event[0] - MARGIN_S, min(event[1] + MARGIN_S, event[0] + LONGEST_S)


def clip_response(footage: Sequence[VideoFile], span: Interval, wanted: str) -> Response:
    """Answer with the clip, or the part in the Range header `wanted`, without which phones fail."""
    content, headers = _clip(tuple(footage), span), {"Accept-Ranges": "bytes"}
    asked = re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", wanted)
    if asked and (part := range(len(content))[int(asked[1]) : int(asked[2] or len(content)) + 1]):
        headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{len(content)}"
        return Response(content[part.start : part.stop], 206, headers, "video/mp4")
    return Response(content, 200, headers, "video/mp4")


@lru_cache(maxsize=1)
def _clip(footage: tuple[VideoFile, ...], span: Interval) -> bytes:
    frames = _frames(footage, span)
    if (first := next(frames, None)) is None:
        raise MissingError("no video was recorded of that event")
    scale = min(_LONGER_SIDE / max(first[1].size), 1)
    size = max(round(first[1].size[0] * scale), 2), max(round(first[1].size[1] * scale), 2)
    with tempfile.TemporaryDirectory(dir=make_home_folder(), prefix=".egolog-") as folder:
        path = Path(folder, "clip.mp4")
        with VideoWriter(path, size, _RATE) as video:
            for time, frame in chain([first], frames):
                video.write(frame.bgr(size), time - first[0])
        return path.read_bytes()


def _frames(footage: Sequence[VideoFile], span: Interval) -> Iterator[tuple[float, Frame]]:
    """Yield frames with their seconds on the timeline, once each even where videos overlap."""
    due = span[0]
    for path, start, _ in footage:
        for frame in read_frames(path) if is_still(path) else video_frames(path, due - start):
            if (time := start + frame.time) > span[1]:
                break
            if time >= due:
                due = time + 0.9 / _RATE
                yield time, frame
