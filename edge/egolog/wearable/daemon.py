"""The loop that owns the camera and is the log's only writer."""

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
from egolog.wearable.control import Listener
from egolog.wearable.diary import Diary
from egolog.wearable.eye import Eye
from egolog.wearable.keeper import Keeper
from egolog.wearable.panel import Panel
from egolog.wearable.recorder import Recorder
from egolog.wearable.watch import Watch

_WRITE_S = 1.5  # with the recogniser's 3 s, a power cut loses under 5 s
_CHORES_S = 5.0
_IDLE_S = 0.2
_UNDATED = "the time is unknown, so quiet hours keep the camera off; see `egolog date`"


@contextmanager
def open_daemon(
    settings: DeviceSettings, opener: Callable[[], Camera], clock: Clock | None = None
) -> Iterator["Daemon"]:
    """Take the log and the socket. Requests wait until `run` is called."""
    use_one_thread()
    with (
        EventLog.open_for_writing() as log,
        closing(Listener()) as listener,
        closing(Panel(settings)) as panel,
    ):
        keeper = Keeper(log.ledger, clock, settings.quiet_minutes())
        yield Daemon(settings, keeper, Eye(opener, keeper.clock), listener, panel)


class Daemon:
    def __init__(
        self, settings: DeviceSettings, keeper: Keeper, eye: Eye, listener: Listener, panel: Panel
    ) -> None:
        self._settings, self._keeper, self._clock = settings, keeper, keeper.clock
        self._eye, self._listener, self._panel = eye, listener, panel
        self._diary = Diary(keeper.live, self._clock.now())
        keeper.write_memory = self._close_records
        self._recorder = Recorder(settings, keeper.live)
        self._watch = Watch(self._diary, self._recorder)
        self._writes, self._chores = Ticker(_WRITE_S), Ticker(_CHORES_S)
        self._log_problem: str | None = None
        self.model_problem: str | None = None
        self._told: tuple[str, ...] = ()

    def use_model(self, path: Path) -> None:
        self._watch.use(load_model(path))
        self.model_problem = None

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set, or a file that stands in for the camera ends."""
        health.notify_systemd("READY=1")
        try:
            while not stop.is_set():
                self.turn()
        except FootageEnded:
            self._stop_camera(None)
        finally:
            self.finish()

    def finish(self) -> None:
        self._stop_camera("the daemon stopped")
        self._diary.write()

    def turn(self) -> None:
        """Answer a request, see a frame, and do what is due. It takes a fraction of a second."""
        self._listener.serve(self.handle, 0.0 if self._eye.camera else _IDLE_S)
        if self._panel.was_pressed():
            with suppress(EgologError, OSError):  # the pause holds, though it was not stored
                paused = self._rest_reason() == "paused"
                self.handle(requests.Resume() if paused else requests.Pause())
        if self._chores.is_due(self._clock.now()):
            self._do_chores()
        resting = self._rest_reason()
        if resting or not (self._watch.model or self._recorder.is_taking):
            self._stop_camera(f"the camera is off ({resting})")
        else:
            self._see()
        now = self._clock.now()
        if not self._watch.is_awake and (resting or self._eye.problem or not self._watch.model):
            self._diary.rest(
                "paused" if resting else "stalled" if self._watch.model else "off", now
            )
        if self._writes.is_due(now):
            self._write()
            health.notify_systemd("WATCHDOG=1")
        self._show_problems()

    def status(self) -> requests.Status:
        boot, now, model = self._keeper.live.boot, self._clock.now(), self._watch.model
        state: requests.State = "stalled" if self._eye.problem else "watching"
        state = self._rest_reason() or (state if model else "no model")
        pause_left = self._keeper.rest.pause_left(boot, now)
        return replace(
            health.board_status(state, self._settings.camera, boot, now, pause_left),
            camera_on=self._eye.camera is not None,
            recording=self._recorder.is_recording,
            model=model.digest if model else None,
            frames=self._eye.frames,
            dropped_frames=self._eye.dropped,
            analysed_steps=self._watch.pace.analysed,
            held_steps=self._watch.pace.held,
            problems=self._problems(),
        )

    def _see(self) -> None:
        try:
            frame = self._eye.look()
        except CameraStuckError:
            raise  # only a new process can have the camera
        except CameraError as error:
            self._stop_camera(str(error))
            return
        if frame and self._eye.camera:
            self._watch.see(frame)
            self._recorder.see(self._eye.camera, frame, self._watch.is_awake)

    def _stop_camera(self, reason: str | None, *, discard: bool = False) -> None:
        camera = self._eye.camera
        self._eye.close()
        if camera and not discard:
            self._recorder.store(camera.packets(), None, self._watch.is_awake)
        self._watch.stop()
        self._recorder.close(reason, discard=discard)

    def handle(self, request: requests.Request) -> object:
        match request:
            case requests.AskStatus():
                return self.status()
            case requests.StartTake():
                if reason := self._rest_reason():
                    raise EgologError(f"the camera is off ({reason}); see `egolog resume`")
                self._eye.try_again()
                self._recorder.start_take(request)
                return None
            case requests.AskTake(stop):
                if (take := self._recorder.take) is None:
                    raise EgologError("the daemon has restarted, which ended the take")
                if stop:
                    take.end()
                return take.report()
            case requests.Pause():
                self._stop_camera("the camera is off (paused)")
                self._write()
            case requests.UseModel(path):
                self.use_model(Path(path))
            case _ if isinstance(request, requests.Erase | requests.Wipe):
                recent = not isinstance(request, requests.EraseRange | requests.EraseRecordings)
                self._stop_camera("an erasure ended the take", discard=recent)
        return self._keeper.handle(request)

    def _close_records(self) -> None:
        self._diary.write()
        self._diary.begin_at(self._clock.now())
        self._diary.rest("paused" if self._rest_reason() else "off", 0.0)

    def _rest_reason(self) -> requests.State | None:
        return self._keeper.rest.reason(self._keeper.live.boot, self._clock.now())

    def _do_chores(self) -> None:
        self._keeper.tidy()
        self._recorder.check_room()
        pace = self._watch.pace
        pace.stride = health.stride_for(health.temperature_c(), self._settings.warm_c, pace.stride)

    def _write(self) -> None:
        self._watch.note_ongoing()
        try:
            self._diary.write()
            self._log_problem = None
        except (LogError, OSError) as error:
            self._log_problem = f"{error} (events are kept in memory meanwhile)"

    def _problems(self) -> tuple[str, ...]:
        undated = self._settings.quiet_hours and not self._keeper.live.boot.anchors
        found = (
            self._eye.problem if self._watch.model and not self._rest_reason() else None,
            self._log_problem,
            self._recorder.problem if self._settings.record != "none" else None,
            self.model_problem,
            _UNDATED if undated else None,
        )
        return tuple(filter(None, found))

    def _show_problems(self) -> None:
        problems = self._problems()
        for problem in problems:
            if problem not in self._told:
                logging.getLogger("egolog").warning(problem)
        self._told = problems
        if self._rest_reason() == "paused":  # the wearer looks for darkness, whatever else is wrong
            self._panel.show("off")
        else:
            self._panel.show("blinking" if problems else "on" if self._eye.camera else "off")
