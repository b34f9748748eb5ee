"""Recorded video. A file's name says when it began, so that even a broken one can be erased."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, get_args

from egolog.config.settings import VideoFolder
from egolog.errors import EgologError
from egolog.log.erasure import ErasurePlan, TimelineSpan
from egolog.schema.boots import Boot, short
from egolog.schema.records import FOREVER
from egolog.util.footage_cache import forget_files
from egolog.util.home import home_folder
from egolog.util.names import SEGMENT_NAME

RUN_FOLDER, RECORD_FOLDER, TEACH_FOLDER = FOLDERS = get_args(VideoFolder)
LONGEST_SEGMENT_S = 300.0
ROOM_FOR_THE_LOG = 256_000_000  # bytes

_STAMP, _ANY_ZONE_S = "%Y%m%d-%H%M%S", 15 * 3600
_SLACK_S = 5.0  # a segment ends at the first keyframe after its time is up


class Video(NamedTuple):
    number: int  # their order
    boot: str  # its short name
    start: float  # seconds into the boot
    path: Path


def video_name(number: int, boot: Boot, start: float) -> str:
    wall = boot.wall_time(start)
    stamp = wall.strftime(_STAMP) if wall else "undated"
    return f"{number:06}_{stamp}_{short(boot.id)}_{round(1000 * start)}.mkv"


def list_videos(folders: Iterable[str] = FOLDERS) -> list[Video]:
    """Return the recorded videos, oldest first."""
    paths = (path for folder in folders for path in (home_folder() / folder).rglob("*"))
    return sorted(filter(None, map(as_video, paths)))


def as_video(path: Path) -> Video | None:
    match = SEGMENT_NAME.fullmatch(path.name)
    return Video(int(match[1]), match[2], int(match[3]) / 1000, path) if match else None


def remove_video(path: Path) -> None:
    """Delete a video and the folders that this leaves empty, as they name what was taught."""
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in path.parents:
            if folder.name in FOLDERS:
                break
            folder.rmdir()


def video_bytes(videos: Iterable[Video]) -> int:
    total = 0
    for video in videos:
        with suppress(FileNotFoundError):
            total += video.path.stat().st_size
    return total


def make_room(quota: int, in_use: Iterable[Path]) -> bool:
    """Remove the oldest video of `run` until there is room, and tell whether there is."""
    spare = [video for video in list_videos([RUN_FOLDER]) if video.path not in in_use]
    excess = max(
        video_bytes(list_videos()) - quota, ROOM_FOR_THE_LOG - shutil.disk_usage(home_folder()).free
    )
    for video in spare:
        if excess > 0:
            excess -= video_bytes([video])
            remove_video(video.path)
    return excess <= 0


def videos_in(plan: ErasurePlan, length: Callable[[Path], float]) -> list[Path]:
    """Return every video of which an erasure covers any part. `length` reads one's seconds."""
    spans = {short(boot.id): span for boot, span in zip(plan.boots, plan.spans, strict=True)}

    def is_covered(video: Video) -> bool:
        if video.boot in spans:
            return reaches_into(video, *spans[video.boot], length)
        return not plan.begins_after(video.boot, video.start) and _may_lie_in(video, plan)

    return [video.path for video in list_videos() if is_covered(video)]


def videos_of(spans: Iterable[TimelineSpan], length: Callable[[Path], float]) -> list[Path]:
    """Return every video that shows any of these seconds of boots."""
    by_boot = defaultdict(list)
    for timeline, span in spans:
        by_boot[short(timeline)].append(span)
    return [
        video.path
        for video in list_videos()
        if any(reaches_into(video, *span, length) for span in by_boot[video.boot])
    ]


def is_take(path: Path) -> bool:
    """Tell whether `teach` or `record` made a video, by the folder that it is in."""
    return path.parent.name != RUN_FOLDER or TEACH_FOLDER in path.parts[-5:-3]


def erase_videos(paths: Sequence[Path]) -> None:
    """Delete videos, and whatever the trainer's cache has made of them."""
    forget_files(paths)
    for path in paths:
        remove_video(path)


def _may_lie_in(video: Video, plan: ErasurePlan) -> bool:
    """Judge a video of an unknown boot by the local time in its name, taken in any zone."""
    try:
        named = datetime.strptime(video.path.name.split("_")[1], _STAMP).replace(tzinfo=UTC)
    except ValueError:
        return True
    since, until = plan.wall or (-FOREVER, FOREVER)
    return since - _ANY_ZONE_S <= named.timestamp() <= until + _ANY_ZONE_S


def reaches_into(video: Video, start: float, end: float, duration: Callable[[Path], float]) -> bool:
    """Tell whether a video shows any of these seconds of its boot, or is unreadable and may."""
    if video.start > end or video.start + LONGEST_SEGMENT_S + _SLACK_S < start:
        return False
    try:
        return video.start >= start or video.start + duration(video.path) >= start
    except EgologError:
        return True
