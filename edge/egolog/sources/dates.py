"""Reading of a recording's start time from its metadata, which cameras fill in differently."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from egolog.errors import EgologError
from egolog.sources.files import is_still
from egolog.sources.split_recordings import SplitRecording, parse_part_name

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


class StartTime(NamedTuple):
    """The time of a file's first frame according to its metadata, and how far to trust it."""

    time: datetime
    # A "zoneless" time is local if it is naive, and else in UTC. A "doubtful" one could be either,
    # or the end, or the time of a re-encoding.
    meaning: Literal["whole", "zoneless", "doubtful"]
    clock: str = CAMERA_CLOCK
    offset_s: int | None = None  # from UTC, to within whole days, if the file hints at it

    def placed(self, zone: tzinfo | None) -> datetime | None:
        """Return the time with the UTC offset that applied, or None if that cannot be known.

        `zone` is the time zone in which the footage is said to have been recorded.
        """
        if self.meaning == "whole":
            return self.time
        time = in_zone(self.time, zone) if zone and self.meaning == "zoneless" else None
        if time is None or self.offset_s is None:
            return time
        return (
            None if ((time.utcoffset() or timedelta()).seconds - self.offset_s) % 86_400 else time
        )


def in_zone(time: datetime, zone: tzinfo) -> datetime | None:
    """Return `time` in `zone`, taking a naive time as local.

    Return None if a change of the clocks repeated or skipped that local time.
    """
    if time.tzinfo:
        return time.astimezone(zone)
    first, second = (time.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    return first if first.utcoffset() == second.utcoffset() else None


def read_start_time(split_recording: SplitRecording) -> StartTime | None:
    """Return a recording's start time, or None if it has none or its clock was never set."""
    first = split_recording.paths[0]
    if is_still(first):
        from egolog.sources.stills import read_exif  # videos have no need of Pillow

        return photo_start_time(shot.time) if (shot := read_exif(first)) else None
    if (place := parse_part_name(first.name)) and not place.is_chapter:
        # A boot may be dated, or dated better, while it records.
        for path, offset in zip(
            split_recording.paths[::-1], split_recording.offsets[::-1], strict=True
        ):
            if stamp := _video_stamp(path):
                return stamp._replace(time=stamp.time - timedelta(seconds=offset))
        return None
    stamp = _video_stamp(first)
    # Newer GoPros give every chapter the time of the first.
    return (
        stamp._replace(meaning="doubtful") if stamp and split_recording.lacks_a_chapter else stamp
    )


def photo_start_time(time: datetime) -> StartTime | None:
    """Return the start time for a photo's EXIF time, or None if its clock was never set."""
    return _if_set(StartTime(time, "whole" if time.tzinfo else "zoneless"))


def _if_set(stamp: StartTime | None) -> StartTime | None:
    """Return `stamp`, or None if it seems to come from a clock that was never set.

    A camera that has lost its battery restarts at midnight on some New Year's Day.
    """
    if stamp is None or not FIRST_YEAR <= stamp.time.year <= datetime.now().year + 1:
        return None
    is_reset = (stamp.time.month, stamp.time.day, stamp.time.hour) == (1, 1, 0)
    return None if is_reset and stamp.meaning != "whole" else stamp


def _video_stamp(path: Path) -> StartTime | None:
    from av import FFmpegError  # slow to load

    from egolog.sources.container import open_video

    malformed = suppress(EgologError, FFmpegError, ValueError, OverflowError)
    with malformed, open_video(path) as (container, stream):
        if container.format.name == "mpegts":
            return _if_set(_avchd_stamp(bytes(next(container.demux(stream)))))
        return _if_set(_tagged_stamp(path, container, stream))
    return None


def _tagged_stamp(
    path: Path, container: "InputContainer", stream: "VideoStream"
) -> StartTime | None:
    """Return the start time from a container's tags, read by the convention of their writer."""
    from egolog.sources.container import stated_length

    tags = {name.lower(): text for name, text in container.metadata.items()}
    if whole := tags.get("egolog_start") or tags.get("com.apple.quicktime.creationdate"):
        time, clock = datetime.fromisoformat(whole), tags.get("egolog_clock", "")
        clock = clock if clock in _OWN_CLOCKS else CAMERA_CLOCK
        return StartTime(time, "whole" if time.tzinfo else "zoneless", clock)
    if "creation_time" not in tags:
        return None
    created = datetime.fromisoformat(tags["creation_time"]).replace(tzinfo=None)
    writer = tags.get("encoder") or tags.get("software", "")
    track = {name.lower(): text for name, text in stream.metadata.items()}
    handler, place = track.get("handler_name", "").strip(), parse_part_name(path.name)
    # FFmpeg copies a date and never makes one, and a copy that keeps its chapter's name is whole.
    is_chapter = place is not None and place.is_chapter and writer[:4] in ("", "Lavf")
    if is_chapter or ("GoPro" in handler and not writer):
        return _gopro_stamp(created, track)
    if handler == "VideoHandle" and not writer and (length := stated_length(container, stream)):
        return _android_stamp(created - timedelta(seconds=length), tags)
    is_cameras_avi = container.format.name == "avi" and not writer.startswith("Lavf")
    return StartTime(created, "zoneless" if is_cameras_avi else "doubtful")


def _android_stamp(start: datetime, tags: Mapping[str, str]) -> StartTime:
    """Return the start time of an Android video, whose tags are in UTC."""
    start = start.replace(tzinfo=UTC)
    if offset := tags.get("com.samsung.android.utc_offset"):
        return StartTime(start.astimezone(datetime.strptime(offset, "%z").tzinfo), "whole")
    return StartTime(start, "zoneless")


def _gopro_stamp(created: datetime, track: Mapping[str, str]) -> StartTime:
    """Return a GoPro video's start time, using its timecode to tell local time from UTC.

    Older models label local time as UTC, and newer ones store true UTC. The timecode is always
    local.
    """
    hours, minutes, seconds = map(int, re.split("[:;.]", track.get("timecode", "0:0:0"))[:3])
    timecode = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    ahead = (created.replace(hour=0, minute=0, second=0) + timecode - created).total_seconds()

    def is_multiple_of(period: int) -> bool:
        return abs(ahead - period * round(ahead / period)) <= _TIMECODE_LAG_S

    if not timecode or is_multiple_of(86_400):
        return StartTime(created, "zoneless")
    if is_multiple_of(_ZONE_STEP_S):
        return StartTime(
            created.replace(tzinfo=UTC),
            "zoneless",
            offset_s=_ZONE_STEP_S * round(ahead / _ZONE_STEP_S),
        )
    return StartTime(created, "doubtful")


def _avchd_stamp(packet: bytes) -> StartTime | None:
    """Return the local start time from the first packet of an AVCHD video, if it has one.

    The packet holds a count, and then entries of a tag and four bytes of binary-coded decimal. Its
    time zone is ignored, as it may or may not include summer time.
    """
    table = packet.partition(_AVCHD_MARK)[2][:2000].replace(b"\0\0\3", b"\0\0")
    entries = {row[0]: row[1:] for row in re.findall(b"(?s).{5}", table[1:])[: sum(table[:1])]}
    if _AVCHD_DATE not in entries or _AVCHD_TIME not in entries:
        return None
    digits = (entries[_AVCHD_DATE][1:] + entries[_AVCHD_TIME]).hex()
    return StartTime(datetime.strptime(digits, "%Y%m%d%H%M%S"), "zoneless")
