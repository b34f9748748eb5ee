"""What is done with the camera's video: nothing, clips around events, all of it, or a take."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress

from egolog.config.settings import DeviceSettings
from egolog.errors import EgologError
from egolog.log.live import LiveLog
from egolog.log.videos import RUN_FOLDER, make_room
from egolog.schema.events import Event
from egolog.schema.requests import StartTake
from egolog.sources.frame import Frame
from egolog.sources.live.camera import Camera, Packet
from egolog.wearable.takes import Take
from egolog.wearable.tracks import Track

_SEGMENT_S = 60.0  # an erasure takes whole segments
_MEMORY_S = 15.0  # an event is known some seconds after it begins
_MARGIN_S = 2.0
_NO_ROOM = "no room for video: the disk is nearly full, or takes fill quota_gb; move some away"


class Recorder:
    """For clips, video waits in memory until it is known whether an event lies in it."""

    def __init__(self, settings: DeviceSettings, live: LiveLog) -> None:
        self._mode, self._quota, self._live = settings.record, int(settings.quota_gb * 1e9), live
        self._track = Track([RUN_FOLDER], _SEGMENT_S, live)
        self._waiting: deque[list[Packet]] = deque()  # each from a keyframe to the next
        self._wanted: dict[tuple[str, float], float] = {}  # events' ends, by label and start
        self.take: Take | None = None
        self.problem: str | None = None  # while it lasts, nothing is recorded

    @property
    def is_taking(self) -> bool:
        return bool(self.take and self.take.running)

    @property
    def is_recording(self) -> bool:
        return any(track.path for track in self._tracks())

    def start_take(self, request: StartTake) -> None:
        if self.is_taking:
            raise EgologError(
                "the camera is busy with another take; wait, or end it with `egolog pause`"
            )
        self.check_room()
        if self.problem and request.folder:
            raise EgologError(self.problem)
        self.take = Take(request, self._live)

    def see(self, camera: Camera, frame: Frame, watching: bool) -> None:
        camera.film(self._keeps(watching) or bool(self.take and self.is_taking and self.take.track))
        self.store(camera.packets(), frame, watching)

    def store(self, packets: Sequence[Packet], frame: Frame | None, watching: bool) -> None:
        """A camera that has closed gives its last packets without a frame."""
        try:
            if self.take and self.is_taking:
                self.take.see(frame, packets)
            if self._keeps(watching):
                self._keep(packets, frame.time - _MEMORY_S if frame else -math.inf)
        except OSError as error:
            self._fail(f"{error.filename}: {error.strerror}; video is not being recorded")

    def mark(self, events: Iterable[Event]) -> None:
        if self._mode == "events":
            self._wanted |= {(event.label, event.start): event.end for event in events}

    def close(self, reason: str | None, *, discard: bool = False) -> None:
        """The camera is stopping, for a `reason` that cuts a take short."""
        if self.take:
            self.take.end(reason)
        with suppress(OSError):
            if not discard:
                self._keep([], math.inf)
        with suppress(OSError):
            self._track.close()
        self._waiting.clear()
        self._wanted.clear()

    def check_room(self) -> None:
        """Call every few seconds. It also makes room for the log when nothing is recorded."""
        self.problem = None
        try:
            roomy = make_room(self._quota, [track.path for track in self._tracks() if track.path])
        except OSError as error:
            self._fail(f"{error.filename}: {error.strerror}; old video cannot be removed")
        else:
            if not roomy:
                self._fail(_NO_ROOM)

    def _keeps(self, watching: bool) -> bool:
        return watching and self._mode != "none" and not self.problem

    def _tracks(self) -> list[Track]:
        return [self._track, *([self.take.track] if self.take and self.take.track else [])]

    def _fail(self, problem: str) -> None:
        take, self.problem = self.take, problem
        self.take = take if take and take.track else None  # one that only looks can go on
        self.close(problem, discard=True)
        self.take = take

    def _keep(self, packets: Sequence[Packet], decided: float) -> None:
        if self._mode == "all":
            self._track.write(packets)
            return
        for packet in packets:
            if packet.keyframe:
                self._waiting.append([])
            if self._waiting:
                self._waiting[-1].append(packet)
        while self._waiting and self._waiting[0][-1].time < decided:
            group = self._waiting.popleft()
            first, last = group[0].time - _MARGIN_S, group[-1].time + _MARGIN_S
            self._wanted = {key: end for key, end in self._wanted.items() if end >= first}
            if any(start <= last for _, start in self._wanted):
                self._track.write(group)
            else:
                self._track.close()
