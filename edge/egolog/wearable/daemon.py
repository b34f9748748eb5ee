"""The main loop, which owns the camera and is the log's only writer while it runs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from egolog.config.settings import DeviceSettings
from egolog.errors import EgologError
from egolog.log.clock import Clock
from egolog.log.database import LogError
from egolog.log.store import EventLog
from egolog.numeric import use_one_thread
from egolog.recognition.model_file import load_model
from egolog.schema import requests
from egolog.sources.live.camera import Camera, CameraError, CameraStuckError, FootageEnded
from egolog.util.ticker import Ticker
from egolog.wearable import health
from egolog.wearable.camera_supervisor import CameraSupervisor
from egolog.wearable.control_socket import ControlServer
from egolog.wearable.event_buffer import EventBuffer
from egolog.wearable.gpio import ButtonAndLed
from egolog.wearable.live_feed import LiveFeed
from egolog.wearable.live_recogniser import LiveRecogniser
from egolog.wearable.recorder import Recorder
from egolog.wearable.request_handler import RequestHandler

_WRITE_S = 1.5  # with the recogniser's 3 s, a power cut loses under 5 s
_HOUSEKEEPING_S = 5.0
_IDLE_S = 0.2
_FEED_S = 5.0  # findings are kept for `egolog watch` until it has not asked for this long
_UNDATED = "the time is unknown, so quiet hours keep the camera off; see `egolog date`"


@contextmanager
def open_daemon(
    settings: DeviceSettings, opener: Callable[[], Camera], clock: Clock | None = None
) -> Iterator["Daemon"]:
    """Lock the log, open the control socket and yield a daemon. Requests wait until it runs."""
    use_one_thread()
    with (
        EventLog.open_for_writing() as log,
        closing(ControlServer()) as server,
        closing(ButtonAndLed(settings)) as gpio,
    ):
        handler = RequestHandler(log.writer, clock, settings.quiet_minutes())
        yield Daemon(settings, handler, CameraSupervisor(opener, handler.clock), server, gpio)


class Daemon:
    """Feeds camera frames to the recogniser and the recorder, and answers requests in between.

    It is the `Capture` of its `RequestHandler`, which decides what each request does.
    """

    def __init__(
        self,
        settings: DeviceSettings,
        handler: RequestHandler,
        supervisor: CameraSupervisor,
        server: ControlServer,
        gpio: ButtonAndLed,
    ) -> None:
        self._settings, self._handler, self._clock = settings, handler, handler.clock
        self._supervisor, self._server, self._gpio = supervisor, server, gpio
        self._buffer = EventBuffer(handler.live, self._clock.now())
        handler.capture = self
        self._recorder = Recorder(settings, handler.live)
        self._recogniser = LiveRecogniser(self._buffer, self._recorder)
        self._writes, self._housekeeping = Ticker(_WRITE_S), Ticker(_HOUSEKEEPING_S)
        self._feed_until = 0.0
        self._log_problem: str | None = None
        self.model_problem: str | None = None
        self._logged_problems: tuple[str, ...] = ()

    def use_model(self, path: Path) -> None:
        """Switch to the model in this file. If it cannot be used, the previous one stays."""
        self._recogniser.use(load_model(path))
        self.model_problem = None

    def run(self, stop: threading.Event) -> None:
        """Loop until `stop` is set, or until a file that stands in for the camera ends."""
        health.notify_systemd("READY=1")
        try:
            while not stop.is_set():
                self.step()
        except FootageEnded:
            self._stop_camera(None)
        finally:
            self.finish()

    def finish(self) -> None:
        """Stop the camera and write all buffered records."""
        self._stop_camera("the daemon stopped")
        self._buffer.write()

    def step(self) -> None:
        """Answer one request, process one frame and do any periodic work that is due."""
        self._server.serve(self.handle, 0.0 if self._supervisor.camera else _IDLE_S)
        if self._gpio.was_pressed():
            with suppress(EgologError, OSError):  # the pause holds, though it was not stored
                paused = self._off_reason() == "paused"
                self.handle(requests.Resume() if paused else requests.Pause())
        if self._housekeeping.is_due(self._clock.now()):
            self._housekeep()
        off_reason = self._off_reason()
        if off_reason or not (self._recogniser.model or self._recorder.take_is_running):
            self._stop_camera(f"the camera is off ({off_reason})")
        else:
            self._process_frame()
        now = self._clock.now()
        if not self._recogniser.is_running and (
            off_reason or self._supervisor.problem or not self._recogniser.model
        ):
            self._buffer.mark_idle(
                "paused" if off_reason else "stalled" if self._recogniser.model else "off", now
            )
        if self._writes.is_due(now):
            self._write()
            health.notify_systemd("WATCHDOG=1")
        self._show_problems()

    def status(self) -> requests.Status:
        boot, now, model = self._handler.live.boot, self._clock.now(), self._recogniser.model
        pause_left = self._handler.pause_state.pause_left(boot, now)
        return replace(
            health.base_status(self._state(), self._settings.camera, boot, now, pause_left),
            camera_on=self._supervisor.camera is not None,
            recording=self._recorder.is_recording,
            model=model.digest if model else None,
            frames=self._supervisor.frames,
            dropped_frames=self._supervisor.dropped,
            analysed_steps=self._recogniser.skipper.analysed,
            held_steps=self._recogniser.skipper.held,
            problems=self._problems(),
        )

    def live_findings(self) -> requests.LiveFindings:
        """Return what the recogniser sees now. Scores and ended events follow the first call."""
        recogniser, now, state = self._recogniser, self._clock.now(), self._state()
        feed = recogniser.feed = recogniser.feed or LiveFeed()
        self._feed_until = now + _FEED_S
        ongoing = recogniser.ongoing()
        return requests.LiveFindings(
            state=ongoing.coverage[-1].state if ongoing.coverage else state,
            model=recogniser.model.digest if recogniser.model else None,
            boot_s=now,
            scores=tuple((kind, label, score) for (kind, label), score in feed.scores.items()),
            ongoing=tuple(ongoing.events),
            ended=tuple(feed.ended),
        )

    def _state(self) -> requests.State:
        state: requests.State = "stalled" if self._supervisor.problem else "watching"
        return self._off_reason() or (state if self._recogniser.model else "no model")

    def _process_frame(self) -> None:
        try:
            frame = self._supervisor.next_frame()
        except CameraStuckError:
            raise  # only a new process can have the camera
        except CameraError as error:
            self._recorder.note_camera_failure()
            self._stop_camera(str(error))
            return
        if frame and self._supervisor.camera:
            self._recogniser.push_frame(frame)
            self._recorder.push_frame(self._supervisor.camera, frame, self._recogniser.is_running)

    def _stop_camera(self, reason: str | None, *, discard: bool = False) -> None:
        """Close the camera and end all open events.

        `reason` is reported by a take that this cuts short. With `discard`, video that is still in
        memory is dropped instead of written.
        """
        camera = self._supervisor.camera
        self._supervisor.close()
        if camera and not discard:
            self._recorder.store(camera, None, self._recogniser.is_running)
        self._recogniser.stop()
        self._recorder.close(reason, discard=discard)

    def handle(self, request: requests.Request) -> object:
        return self._handler.handle(request)

    def start_take(self, request: requests.StartTake) -> None:
        if reason := self._off_reason():
            raise EgologError(f"the camera is off ({reason}); see `egolog resume`")
        self._supervisor.retry_now()
        self._recorder.start_take(request)

    def take_report(self, stop: bool) -> requests.TakeReport:
        """Return the progress of the latest take, after ending it if `stop` is true."""
        if (take := self._recorder.take) is None:
            raise EgologError("the daemon has restarted, which ended the take")
        if stop:
            take.end()
        return take.report()

    def stop_for_pause(self) -> None:
        self._stop_camera("the camera is off (paused)")
        self._write()

    def stop_for_erasure(self, *, discard_video: bool) -> None:
        self._stop_camera("an erasure ended the take", discard=discard_video)

    def close_records(self) -> None:
        """Write all buffered records and start new ones, so that an erasure reaches them all."""
        self._recogniser.feed = None
        self._buffer.write()
        self._buffer.restart_at(self._clock.now())
        self._buffer.mark_idle("paused" if self._off_reason() else "off", 0.0)

    def _off_reason(self) -> requests.State | None:
        """Return "paused" or "quiet hours" if the camera must be off now, and otherwise None."""
        return self._handler.pause_state.reason(self._handler.live.boot, self._clock.now())

    def _housekeep(self) -> None:
        self._handler.housekeep()
        self._recorder.check_space()
        if self._clock.now() > self._feed_until:
            self._recogniser.feed = None
        skipper = self._recogniser.skipper
        skipper.stride = health.stride_for(
            health.temperature_c(), self._settings.warm_c, skipper.stride
        )

    def _write(self) -> None:
        self._recogniser.buffer_open_events()
        try:
            self._buffer.write()
            self._log_problem = None
        except (LogError, OSError) as error:
            self._log_problem = f"{error} (events are kept in memory meanwhile)"

    def _problems(self) -> tuple[str, ...]:
        undated = self._settings.quiet_hours and not self._handler.live.boot.anchors
        found = (
            self._supervisor.problem if self._recogniser.model and not self._off_reason() else None,
            self._log_problem,
            self._recorder.problem(self._clock.now()),
            self.model_problem,
            _UNDATED if undated else None,
        )
        return tuple(filter(None, found))

    def _show_problems(self) -> None:
        """Log each new problem once, and set the LED."""
        problems = self._problems()
        for problem in problems:
            if problem not in self._logged_problems:
                logging.getLogger("egolog").warning(problem)
        self._logged_problems = problems
        if self._off_reason() == "paused":  # a dark LED must confirm a pause, even with problems
            self._gpio.show("off")
        else:
            self._gpio.show("blinking" if problems else "on" if self._supervisor.camera else "off")
