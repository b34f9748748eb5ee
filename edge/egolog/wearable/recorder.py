"""Store the camera's video: clips around events, all of it, or a take that a user asked for."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from egolog.config.settings import DeviceSettings
from egolog.errors import EgologError
from egolog.log.live import LiveLog
from egolog.log.videos import LONGEST_SEGMENT_S, RUN_FOLDER, list_videos, make_room, video_name
from egolog.motion.light import is_bright, sharpness
from egolog.motion.view import analysis_sizes
from egolog.schema.events import Event
from egolog.schema.recipe import Analysis
from egolog.schema.requests import StartTake, TakeReport
from egolog.sources.frame import Frame
from egolog.sources.live.camera import Camera, Packet, cause_of
from egolog.util.home import make_home_folder
from egolog.util.ticker import Ticker

if TYPE_CHECKING:
    from egolog.sources.live.segment import SegmentWriter

_MAX_GAP_S = 2.0


class RollingWriter:
    """Writes packets to a folder as a series of segment files.

    A segment begins at a keyframe: the first one, the first after a gap, or the first after
    `segment_s` seconds.
    """

    def __init__(self, folder: Sequence[str], segment_s: float, live: LiveLog) -> None:
        self._folder, self._segment_s, self._live = folder, segment_s, live
        self._writer: SegmentWriter | None = None
        self._start = self._latest = 0.0
        self.path: Path | None = None  # of the open segment

    def write(self, packets: Iterable[Packet]) -> list[Path]:
        """Write the packets and return the paths of any segments that were begun.

        Raises OSError on failure, after which the writer can still be used.
        """
        begun = []
        for packet in packets:
            time_is_up = packet.keyframe and packet.time - self._start >= self._segment_s
            if time_is_up or packet.time - self._latest > _MAX_GAP_S:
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


_QUALITY_CHECK_S = 0.25
_MAX_ENCODER_LAG_S = 0.5
_MIN_SHARPNESS = 0.33  # real footage gives 0.6 to 0.75, and a smear of 2% of the frame about 0.2


class Take:
    """A recording of a set length, whose brightness and sharpness are measured as it runs.

    A take without a folder stores nothing, and only tests the camera.
    """

    def __init__(self, request: StartTake, live: LiveLog) -> None:
        self._request, self._ticker = request, Ticker(_QUALITY_CHECK_S)
        self.writer = (
            RollingWriter(request.folder, LONGEST_SEGMENT_S, live) if request.folder else None
        )
        self.running = True
        self._problem: str | None = None
        self._files: list[Path] = []
        self._start = self._seconds = self._stored_until = math.nan
        self._frames, self._quality_counts = 0, np.zeros(3)  # judged, bright, sharp
        self._last: Frame | None = None

    def push_frame(self, frame: Frame | None, packets: Sequence[Packet]) -> None:
        """Store the packets and measure the frame. Raises OSError if they cannot be stored.

        The take's time is counted from its first keyframe.
        """
        if self.writer:
            self._files += self.writer.write(packets)
            self._stored_until = packets[-1].time if packets else self._stored_until
        if frame is None or (self.writer and not self._files):
            return
        if not self._frames:
            self._start = frame.time
        self._frames, self._seconds = self._frames + 1, frame.time - self._start
        self._last = frame if self._request.snapshot else None
        if self._ticker.is_due(frame.time):
            picture = frame.bgr(analysis_sizes(frame.size, Analysis())[0])
            self._quality_counts += True, is_bright(picture), sharpness(picture) >= _MIN_SHARPNESS
        # A take whose encoder is stuck must not end as if it were whole.
        unstored = self._start + self._request.seconds - self._stored_until if self.writer else 0
        if self._seconds >= self._request.seconds and unstored <= _MAX_ENCODER_LAG_S:
            self.end()

    def end(self, problem: str | None = None) -> None:
        if self.running:
            self.running, self._problem = False, problem
            if self.writer:
                with suppress(Exception):  # the file is readable without its index
                    self.writer.close()

    def report(self) -> TakeReport:
        """Return the progress so far. A snapshot is included once, after the take has ended."""
        snapshot = None
        if self._last and not self.running:
            snapshot = cv2.imencode(".jpg", self._last.bgr(self._last.size))[1].tobytes()
            self._last = None
        judged, bright, sharp = self._quality_counts.tolist()
        return TakeReport(
            self.running,
            self._seconds if self._frames else 0.0,
            tuple(map(str, self._files)),
            self._frames,
            bright / max(judged, 1),
            sharp / max(judged, 1),
            self._problem,
            snapshot,
        )


_SEGMENT_S = 60.0  # short, because an erasure removes whole segments
_BUFFER_S = 15.0  # an event is known some seconds after it begins
_MARGIN_S = 2.0
_NO_SPACE = "no room for video: the disk is nearly full, or takes fill quota_gb; move some away"
_STUCK_S = 5.0  # of frames without a packet
_TRIAL_S = 5.0  # an encoder that has worked for this long is taken to be sound
_FIRST_RETRY_S, _MAX_RETRY_S = 5.0, 300.0
_LOST_TAKE_SHOWN_S = 600.0  # where only takes are recorded, no retry would end the problem


@dataclass
class _EncoderRun:
    """The progress of the camera's encoder since it was switched on, in seconds."""

    latest_frame: float
    worked: float = 0.0  # until its latest packet
    silent: float = 0.0  # since then

    def advance(self, time: float, has_packets: bool) -> None:
        # A suspend or a gap between frames is not the encoder's silence.
        self.silent += min(time - self.latest_frame, 1.0)
        self.latest_frame = time
        if has_packets:
            self.worked, self.silent = self.worked + self.silent, 0.0


@dataclass(frozen=True)
class _Failure:
    """A failure to record, which is reported until recording works again."""

    message: str
    time: float
    retry_s: float
    in_writing: bool  # if so, packets that only wait in memory do not show that it is over


class Recorder:
    """Stores video as the `record` setting says, and runs one take at a time.

    For clips, video is buffered in memory until it is known whether it contains an event.
    A failure to encode or write ends the take and the open files, but is never raised. Recording
    is then tried again with exponential backoff, and at once for a new take.
    """

    def __init__(self, settings: DeviceSettings, live: LiveLog) -> None:
        self._mode, self._quota, self._live = settings.record, int(settings.quota_gb * 1e9), live
        self._writer = RollingWriter([RUN_FOLDER], _SEGMENT_S, live)
        self._buffered: deque[list[Packet]] = deque()  # each from a keyframe to the next
        self._event_ends: dict[tuple[str, float], float] = {}  # events' ends, by label and start
        self.take: Take | None = None
        self._space_problem: str | None = None  # while it lasts, nothing is recorded
        self._failure: _Failure | None = None
        self._run: _EncoderRun | None = None
        self._now = 0.0  # the latest frame's time

    def problem(self, now: float) -> str | None:
        """Return what the wearer should know about video that is not being recorded."""
        failure = self._failure
        if self._mode == "none":
            return failure.message if failure and now < failure.time + _LOST_TAKE_SHOWN_S else None
        return self._space_problem or (failure.message if failure else None)

    @property
    def take_is_running(self) -> bool:
        return bool(self.take and self.take.running)

    @property
    def is_recording(self) -> bool:
        return any(writer.path for writer in self._writers())

    def start_take(self, request: StartTake) -> None:
        if self.take_is_running:
            raise EgologError(
                "the camera is busy with another take; wait, or end it with `egolog pause`"
            )
        self.check_space()
        if self._space_problem and request.folder:
            raise EgologError(self._space_problem)
        self.take = Take(request, self._live)

    def push_frame(self, camera: Camera, frame: Frame, watching: bool) -> None:
        """Switch the camera's encoder on or off as needed, and store its new packets."""
        self._now = frame.time
        encoding = self._should_record(watching) or self._take_is_storing()
        self._run = (self._run or _EncoderRun(frame.time)) if encoding else None
        camera.set_encoding(encoding)
        self.store(camera, frame, watching)
        if encoding and not self._run:  # it failed, and even the very next frame needs a new one
            camera.set_encoding(False)

    def store(self, camera: Camera, frame: Frame | None, watching: bool) -> None:
        """Store the camera's new packets. `frame` is None for a camera that has closed."""
        packets, take_was_storing = camera.packets(), self._take_is_storing()
        try:
            if self.take and self.take_is_running:
                self.take.push_frame(frame, packets)
            if self._should_record(watching):
                self._record(packets, frame.time - _BUFFER_S if frame else -math.inf)
        except OSError as error:
            self._fail(f"{error.filename}: {error.strerror}", in_writing=True)
        except Exception as error:  # a muxer raises all sorts at a damaged stream
            self._fail(f"the video cannot be stored ({cause_of(error)})", in_writing=True)
        else:
            if take_was_storing and not self.take_is_running:
                self._failure = None
            self._check_encoder(camera, bool(packets))

    def note_camera_failure(self) -> None:
        """Rest an encoder that has only just started, as it may be what stopped the camera."""
        if self._mode != "none" and self._run and self._run.worked < _TRIAL_S:
            self._back_off("the camera failed just after its encoder started", in_writing=False)

    def mark_events(self, events: Iterable[Event]) -> None:
        """Note these events, so that the video around them is kept as clips."""
        if self._mode == "events":
            self._event_ends |= {(event.label, event.start): event.end for event in events}

    def close(self, reason: str | None, *, discard: bool = False) -> None:
        """Finish all files because the camera is stopping. A running take reports `reason`."""
        if self.take:
            self.take.end(reason)
        with suppress(Exception):
            if not discard:
                self._record([], math.inf)
        with suppress(Exception):
            self._writer.close()
        self._buffered.clear()
        self._event_ends.clear()
        self._run = None

    def check_space(self) -> None:
        """Delete old video if space is short, and stop recording if that is not enough.

        Call this every few seconds even when nothing is recorded, as it also makes room for the
        log.
        """
        try:
            roomy = make_room(
                self._quota, [writer.path for writer in self._writers() if writer.path]
            )
        except OSError as error:
            self._space_problem = f"{error.filename}: {error.strerror}; old video cannot be removed"
        else:
            self._space_problem = None if roomy else _NO_SPACE
        if self._space_problem:
            self._stop(self._space_problem, discard=True)

    def _should_record(self, watching: bool) -> bool:
        waiting = self._failure and self._now < self._failure.time + self._failure.retry_s
        return watching and self._mode != "none" and not self._space_problem and not waiting

    def _writers(self) -> list[RollingWriter]:
        return [self._writer, *([self.take.writer] if self.take and self.take.writer else [])]

    def _take_is_storing(self) -> bool:
        return bool(self.take and self.take.running and self.take.writer)

    def _check_encoder(self, camera: Camera, has_packets: bool) -> None:
        """Notice that the encoder has failed or is stuck, or that recording works again."""
        if self._run is None:
            return
        self._run.advance(self._now, has_packets)
        if cause := camera.encoder_failure():
            self._fail(f"the video encoder failed ({cause})")
        elif self._run.silent > _STUCK_S:
            self._fail(f"the video encoder gave nothing for {_STUCK_S:g} s")
        elif (
            self._failure
            and (self.is_recording or not self._failure.in_writing)
            and self._run.worked >= _TRIAL_S
        ):
            self._failure = None

    def _fail(self, cause: str, *, in_writing: bool = False) -> None:
        self._stop(self._back_off(cause, in_writing), discard=in_writing)

    def _back_off(self, cause: str, in_writing: bool) -> str:
        """Put off the next attempt to record, and return the message that says why."""
        retry_s = min(2 * self._failure.retry_s, _MAX_RETRY_S) if self._failure else _FIRST_RETRY_S
        message = f"{cause}; video is not being recorded"
        self._failure = _Failure(message, self._now, retry_s, in_writing)
        return message

    def _stop(self, reason: str, *, discard: bool) -> None:
        take = self.take
        self.take = take if take and take.writer else None  # one that stores nothing can continue
        self.close(reason, discard=discard)
        self.take = take

    def _record(self, packets: Sequence[Packet], decided: float) -> None:
        """Write or buffer the packets. All events before the time `decided` are known by now."""
        if self._mode == "all":
            self._writer.write(packets)
            return
        for packet in packets:
            if packet.keyframe:
                self._buffered.append([])
            if self._buffered:
                self._buffered[-1].append(packet)
        while self._buffered and self._buffered[0][-1].time < decided:
            group = self._buffered.popleft()
            first, last = group[0].time - _MARGIN_S, group[-1].time + _MARGIN_S
            self._event_ends = {key: end for key, end in self._event_ends.items() if end >= first}
            if any(start <= last for _, start in self._event_ends):
                self._writer.write(group)
            else:
                self._writer.close()
