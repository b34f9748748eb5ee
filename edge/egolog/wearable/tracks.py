"""Writing a camera's packets to a folder, as a row of segments."""

from collections.abc import Iterable, Sequence
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING

from egolog.log.live import LiveLog
from egolog.log.videos import list_videos, video_name
from egolog.sources.live.camera import Packet
from egolog.util.home import make_home_folder

if TYPE_CHECKING:
    from egolog.sources.live.segment import SegmentWriter

_LONGEST_GAP_S = 2.0


class Track:
    """A segment begins at a keyframe: the first, one after a gap, or one when its time is up."""

    def __init__(self, folder: Sequence[str], segment_s: float, live: LiveLog) -> None:
        self._folder, self._segment_s, self._live = folder, segment_s, live
        self._writer: SegmentWriter | None = None
        self._start = self._latest = 0.0
        self.path: Path | None = None  # of the open segment

    def write(self, packets: Iterable[Packet]) -> list[Path]:
        """Gives the segments that were begun. Raises OSError, and may then be written to again."""
        begun = []
        for packet in packets:
            time_is_up = packet.keyframe and packet.time - self._start >= self._segment_s
            if time_is_up or packet.time - self._latest > _LONGEST_GAP_S:
                self.close()
            if self._writer is None and packet.keyframe:
                begun.append(self._begin(packet))
            if self._writer:
                self._latest = packet.time
                self._writer.write(packet)
        return begun

    def close(self) -> None:
        writer, self._writer, self.path = self._writer, None, None
        if writer:
            writer.close()

    def _begin(self, packet: Packet) -> Path:
        from egolog.sources.live.segment import SegmentWriter  # most wearers never record

        boot = self._live.boot
        tags = {"EGOLOG_BOOT": boot.id, "EGOLOG_BOOT_S": f"{packet.time:.3f}"}
        if (wall := boot.wall_time(packet.time)) and (anchor := boot.anchor_at(packet.time)):
            tags["EGOLOG_START"] = wall.isoformat(timespec="milliseconds")
            tags["EGOLOG_CLOCK"] = anchor.clock
            tags["creation_time"] = f"{wall.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        number = max((video.number for video in list_videos()), default=0) + 1
        path = make_home_folder(*self._folder) / video_name(number, boot, packet.time)
        self._writer, self._start, self.path = SegmentWriter(path, packet, tags), packet.time, path
        return path
