"""When a recording began, by its metadata. Cameras disagree on what its fields mean."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from egolog.errors import EgologError
from egolog.sources.files import is_still
from egolog.sources.reels import Reel, place_of

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.stream import VideoStream

CAMERA_CLOCK = "metadata"

_OWN_CLOCKS = ("ntp", "hub", "rtc")
FIRST_YEAR = 2001  # clocks that were never set start in 1904, 1970, 1980 or 2000
_ZONE_STEP_S = 900
_TIMECODE_LAG_S = 150  # at 29.97 frames a second, it falls 86 s behind in a day
_AVCHD_MARK = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_AVCHD_DATE, _AVCHD_TIME = 0x18, 0x19


class Stamp(NamedTuple):
    """What a file says of the time of its first frame."""

    time: datetime
    # A "zoneless" time is local if it is naive, and else in UTC. A "doubtful" one could be either,
    # or the end, or the time of a re-encoding.
    meaning: Literal["whole", "zoneless", "doubtful"]
    clock: str = CAMERA_CLOCK
    offset_s: int | None = None  # from UTC, to within whole days, if the file hints at it

    def placed(self, zone: tzinfo | None) -> datetime | None:
        """With the UTC offset that held there, if that can be known."""
        if self.meaning == "whole":
            return self.time
        time = in_zone(self.time, zone) if zone and self.meaning == "zoneless" else None
        if time is None or self.offset_s is None:
            return time
        return (
            None if ((time.utcoffset() or timedelta()).seconds - self.offset_s) % 86_400 else time
        )


def in_zone(time: datetime, zone: tzinfo) -> datetime | None:
    """A naive time is local. None if the clocks there showed it twice, or skipped it."""
    if time.tzinfo:
        return time.astimezone(zone)
    first, second = (time.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    return first if first.utcoffset() == second.utcoffset() else None


def stamp_of(reel: Reel) -> Stamp | None:
    """None if it states no date, or that of a clock that was never set."""
    first = reel.paths[0]
    if is_still(first):
        from egolog.sources.stills import shot_of  # videos have no need of Pillow

        return photo_stamp(shot.time) if (shot := shot_of(first)) else None
    if (place := place_of(first.name)) and not place.is_chapter:
        # A boot may be dated, or dated better, while it records.
        for path, offset in zip(reel.paths[::-1], reel.offsets[::-1], strict=True):
            if stamp := _video_stamp(path):
                return stamp._replace(time=stamp.time - timedelta(seconds=offset))
        return None
    stamp = _video_stamp(first)
    # Newer GoPros give every chapter the time of the first.
    return stamp._replace(meaning="doubtful") if stamp and reel.lacks_a_chapter else stamp


def photo_stamp(time: datetime) -> Stamp | None:
    return _if_set(Stamp(time, "whole" if time.tzinfo else "zoneless"))


def _if_set(stamp: Stamp | None) -> Stamp | None:
    """A camera that has lost its battery starts again at some New Year's midnight."""
    if stamp is None or not FIRST_YEAR <= stamp.time.year <= datetime.now().year + 1:
        return None
    is_reset = (stamp.time.month, stamp.time.day, stamp.time.hour) == (1, 1, 0)
    return None if is_reset and stamp.meaning != "whole" else stamp


def _video_stamp(path: Path) -> Stamp | None:
    from av import FFmpegError  # slow to load

    from egolog.sources.container import open_video

    malformed = suppress(EgologError, FFmpegError, ValueError, OverflowError)
    with malformed, open_video(path) as (container, stream):
        if container.format.name == "mpegts":
            return _if_set(_avchd_stamp(bytes(next(container.demux(stream)))))
        return _if_set(_tagged_stamp(path, container, stream))
    return None


def _tagged_stamp(path: Path, container: "InputContainer", stream: "VideoStream") -> Stamp | None:
    from egolog.sources.container import stated_length

    tags = {name.lower(): text for name, text in container.metadata.items()}
    if whole := tags.get("egolog_start") or tags.get("com.apple.quicktime.creationdate"):
        time, clock = datetime.fromisoformat(whole), tags.get("egolog_clock", "")
        clock = clock if clock in _OWN_CLOCKS else CAMERA_CLOCK
        return Stamp(time, "whole" if time.tzinfo else "zoneless", clock)
    if "creation_time" not in tags:
        return None
    created = datetime.fromisoformat(tags["creation_time"]).replace(tzinfo=None)
    writer = tags.get("encoder") or tags.get("software", "")
    track = {name.lower(): text for name, text in stream.metadata.items()}
    handler, place = track.get("handler_name", "").strip(), place_of(path.name)
    # FFmpeg copies a date and never makes one, and a copy that keeps its chapter's name is whole.
    is_chapter = place is not None and place.is_chapter and writer[:4] in ("", "Lavf")
    if is_chapter or ("GoPro" in handler and not writer):
        return _gopro_stamp(created, track)
    if handler == "VideoHandle" and not writer and (length := stated_length(container, stream)):
        return _android_stamp(created - timedelta(seconds=length), tags)
    is_cameras_avi = container.format.name == "avi" and not writer.startswith("Lavf")
    return Stamp(created, "zoneless" if is_cameras_avi else "doubtful")


def _android_stamp(start: datetime, tags: Mapping[str, str]) -> Stamp:
    """Android dates a file in UTC as it closes it."""
    start = start.replace(tzinfo=UTC)
    if offset := tags.get("com.samsung.android.utc_offset"):
        return Stamp(start.astimezone(datetime.strptime(offset, "%z").tzinfo), "whole")
    return Stamp(start, "zoneless")


def _gopro_stamp(created: datetime, track: Mapping[str, str]) -> Stamp:
    """Older ones mark local time as UTC, and newer ones mean it. The timecode is local in both."""
    hours, minutes, seconds = map(int, re.split("[:;.]", track.get("timecode", "0:0:0"))[:3])
    timecode = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    ahead = (created.replace(hour=0, minute=0, second=0) + timecode - created).total_seconds()

    def is_multiple_of(period: int) -> bool:
        return abs(ahead - period * round(ahead / period)) <= _TIMECODE_LAG_S

    if not timecode or is_multiple_of(86_400):
        return Stamp(created, "zoneless")
    if is_multiple_of(_ZONE_STEP_S):
        return Stamp(
            created.replace(tzinfo=UTC),
            "zoneless",
            offset_s=_ZONE_STEP_S * round(ahead / _ZONE_STEP_S),
        )
    return Stamp(created, "doubtful")


def _avchd_stamp(packet: bytes) -> Stamp | None:
    """The first frame holds a count, then entries of a tag and four bytes, in decimal digits.

    The zone among them is left aside, as it may or may not include summer time.
    """
    table = packet.partition(_AVCHD_MARK)[2][:2000].replace(b"\0\0\3", b"\0\0")
    entries = {row[0]: row[1:] for row in re.findall(b"(?s).{5}", table[1:])[: sum(table[:1])]}
    if _AVCHD_DATE not in entries or _AVCHD_TIME not in entries:
        return None
    digits = (entries[_AVCHD_DATE][1:] + entries[_AVCHD_TIME]).hex()
    return Stamp(datetime.strptime(digits, "%Y%m%d%H%M%S"), "zoneless")
