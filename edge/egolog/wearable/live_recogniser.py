"""Run the recogniser on a live stream, and pass its findings to the log and the recorder."""

from egolog.motion.frame_skipper import FrameSkipper
from egolog.recognition.cost import warm_up
from egolog.recognition.findings import Findings
from egolog.recognition.model import Model
from egolog.recognition.recogniser import Recogniser
from egolog.sources.frame import Frame
from egolog.wearable.event_buffer import EventBuffer
from egolog.wearable.live_feed import LiveFeed
from egolog.wearable.recorder import Recorder


class LiveRecogniser:
    """A recogniser that starts afresh whenever the camera restarts or the model changes."""

    def __init__(self, buffer: EventBuffer, recorder: Recorder) -> None:
        self._buffer, self._recorder = buffer, recorder
        self.skipper = FrameSkipper()
        self.model: Model | None = None
        self.feed: LiveFeed | None = None  # while somebody watches
        self._recogniser: Recogniser | None = None  # while frames are coming

    @property
    def is_running(self) -> bool:
        return self._recogniser is not None

    def use(self, model: Model) -> None:
        """Switch to `model`. If its warm-up fails, the previous model stays."""
        warm_up(model)
        self.stop()
        self.model = model
        self._buffer.declare(model)

    def push_frame(self, frame: Frame) -> None:
        if self.model is None:
            return
        if self._recogniser is None:
            self._recogniser = Recogniser(self.model, self.skipper)
            self._buffer.end_idle(frame.time)
        self._forward_final(self._recogniser.push_frame(frame))

    def ongoing(self) -> Findings:
        """Return the events and coverage that have begun and not ended."""
        return self._recogniser.ongoing() if self._recogniser else Findings()

    def buffer_open_events(self) -> None:
        """Buffer the events still in progress, so that a power cut loses little of them."""
        if self._recogniser:
            self._forward(self._recogniser.ongoing())

    def stop(self) -> None:
        """End all open events at the last frame, and discard the recogniser's state."""
        if self._recogniser:
            self._forward_final(self._recogniser.flush())
            self._recogniser = None
            self._buffer.mark_idle("off", 0.0)
        if self.feed:
            self.feed.scores.clear()

    def _forward_final(self, findings: Findings) -> None:
        self._forward(findings)
        if self.feed:
            self.feed.add(findings)

    def _forward(self, findings: Findings) -> None:
        assert self.model
        self._buffer.add(findings, self.model.digest)
        self._recorder.mark_events(findings.events)
