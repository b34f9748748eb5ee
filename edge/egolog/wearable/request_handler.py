"""Carry out requests, in the daemon or in any other process that holds the log."""

import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

from egolog.config.settings import MODEL_NAME
from egolog.errors import EgologError
from egolog.log import erasure
from egolog.log.clock import Clock
from egolog.log.editing import make_edit, undo_edit
from egolog.log.live import LiveLog, store_boot
from egolog.log.outbox import has_unsent, update_receipts
from egolog.log.queries import Scope
from egolog.log.salvage import logs_set_aside
from egolog.log.videos import erase_videos, is_take, list_videos, remove_video, videos_in, videos_of
from egolog.log.writer import LogWriter
from egolog.schema import requests
from egolog.schema.boots import checked_manual, short
from egolog.util.footage_cache import forget_all
from egolog.util.home import home_folder
from egolog.util.wording import counted
from egolog.wearable.pause_state import PauseState
from egolog.wearable.video_length import video_length


class Capture(Protocol):
    """The operations that a request may need from a running daemon's camera and recogniser."""

    def status(self) -> requests.Status: ...

    def live_findings(self) -> requests.LiveFindings: ...

    def start_take(self, request: requests.StartTake) -> None: ...

    def take_report(self, stop: bool) -> requests.TakeReport: ...

    def use_model(self, path: Path) -> None: ...

    def stop_for_pause(self) -> None: ...

    def stop_for_erasure(self, *, discard_video: bool) -> None: ...

    def close_records(self) -> None: ...


class RequestHandler:
    """The one place where requests are dispatched.

    Without a `capture`, it changes only the log and the files in the home folder.
    """

    def __init__(
        self, writer: LogWriter, clock: Clock | None = None, quiet: frozenset[int] = frozenset()
    ) -> None:
        self._writer, self.clock, self.pause_state = writer, clock or Clock(), PauseState(quiet)
        self._traces_left = False
        self.capture: Capture | None = None  # set by the daemon, if one is running

    @cached_property
    def live(self) -> LiveLog:
        live = LiveLog(self._writer, self.clock.boot_id)
        live.anchor(self.clock.reading())
        return live

    def handle(self, request: requests.Request) -> object:
        """Carry out the request and return its answer.

        Requests about the status, the findings or a take need a daemon, and have their own answer
        types. An edit returns its id, and all others return a sentence that says what was done.
        """
        match request:
            case requests.AskStatus():
                return self._require_capture().status()
            case requests.AskFindings():
                return self._require_capture().live_findings()
            case requests.StartTake():
                self._require_capture().start_take(request)
                return None
            case requests.AskTake(stop):
                return self._require_capture().take_report(stop)
            case requests.Pause() | requests.Resume():
                if self.capture and isinstance(request, requests.Pause):
                    self.capture.stop_for_pause()
                return self.pause_state.handle(request, self.live.boot, self.clock.now())
            case requests.DateBoot():
                return self._date(request)
            case requests.MakeEdit(edit, people):
                with self._writer.transaction():
                    return make_edit(self._writer.database, Scope(people), edit).id
            case requests.UndoEdit(timeline_id, edit_id, author, people):
                with self._writer.transaction():
                    undo_edit(self._writer.database, Scope(people), timeline_id, edit_id, author)
                return "Undone."
            case requests.UseModel(path):
                if self.capture:
                    self.capture.use_model(Path(path))
                Path(path).replace(home_folder() / MODEL_NAME)
                return "The model is installed."
            case requests.Confirm() | requests.Unconfirm() | requests.Prune():
                return update_receipts(self._writer, request)
            case requests.Wipe():
                return self._wipe(request)
            case _:
                return self._erase(request)

    def housekeep(self) -> None:
        """Read the clock, clear an expired pause and retry the clean-up after an erasure.

        The daemon calls this every few seconds.
        """
        self.live.anchor(self.clock.reading())
        with suppress(OSError, EgologError):  # the log's own writes report a failing disk
            self.pause_state.clear_if_expired(self.live.boot, self.clock.now())
            self._traces_left = self._traces_left and not self._writer.scrub(rebuild=False)
            self._writer.keep_reserve()

    def _require_capture(self) -> Capture:
        if self.capture is None:
            raise EgologError(f"no daemon is running on {home_folder()}")
        return self.capture

    def _erase(self, request: requests.Erase) -> str:
        """Erase video and then records. That order frees space to write even on a full disk."""
        self._writer.release_reserve()
        plan, kept = None, []
        if isinstance(request, requests.EraseSpans):
            videos, events = self._erase_spans(request)
        elif isinstance(request, requests.EraseVideos):
            erase_videos(videos := list(map(Path, request.paths)))
            with self._writer.transaction():
                erasure.note_erased_videos(self._writer, videos)
                files = erasure.files_run_on(self._writer, videos)
                events = erasure.erase_timelines(self._writer, files)
        else:
            if self.capture:
                reaches_now = not isinstance(request, requests.EraseRange)
                self.capture.stop_for_erasure(discard_video=reaches_now)
            plan = erasure.plan_erasure(request, self.live.boots(self.clock.now()))
            videos = covered = videos_in(plan, video_length)
            if isinstance(request, requests.EraseAll):
                forget_all()
            elif not request.with_takes:
                kept = list(filter(is_take, covered))
                videos = [video for video in covered if not is_take(video)]
            erase_videos(videos)
            if self.capture:
                self.capture.close_records()
            events = erasure.erase_records(self._writer, plan, covered, keeps_takes=bool(kept))
        return _describe_erasure(events, videos, kept, self._remove_traces(plan))

    def _erase_spans(self, request: requests.EraseSpans) -> tuple[list[Path], int]:
        """Return the videos that were erased, and the number of events touched."""
        if self.capture and any(timeline == self.live.boot.id for timeline, _ in request.spans):
            self.capture.stop_for_erasure(discard_video=False)
            self.capture.close_records()
        erase_videos(videos := videos_of(request.spans, video_length) if request.with_video else [])
        with self._writer.transaction():
            spans = [*request.spans, *erasure.files_run_on(self._writer, videos)]
            return videos, erasure.erase_timelines(self._writer, spans, not request.with_video)

    def _wipe(self, request: requests.Wipe) -> str:
        """Remove all video and records.

        Video goes first, so a log that says it was wiped is right even after a crash.
        """
        if self.capture:
            self.capture.stop_for_erasure(discard_video=True)
            self.capture.close_records()
        self._writer.release_reserve()
        with self._writer.transaction():
            if request.only_if_sent and has_unsent(self._writer.database):
                raise EgologError("the handover waits for events that the hub does not have yet")
            for video in list_videos():
                remove_video(video.path)
            forget_all()
            for log in logs_set_aside():
                shutil.rmtree(log.folder)
            erasure.wipe(self._writer, request.order)
        with suppress(erasure.TracesLeftError):
            self._remove_traces(None)
        return "The device is wiped, and paused until its next wearer resumes it."

    def _remove_traces(self, plan: erasure.ErasurePlan | None) -> int:
        self._traces_left = True
        damaged = erasure.remove_traces(self._writer, plan)
        self._traces_left = False
        return damaged

    def _date(self, request: requests.DateBoot) -> str:
        """Set the wall-clock time of a boot."""
        boots, anchor = self.live.boots(self.clock.now()), request.anchor
        place = next((n for n, boot in enumerate(boots) if boot.id == request.boot_id), None)
        if place is None:
            raise EgologError(f"no boot has the id {request.boot_id}; see `egolog date`")
        boot, name = boots[place], f"boot {short(request.boot_id)}"
        if anchor.clock == "manual":
            anchor = checked_manual(anchor, boots, place, request.force)
        if boot.id == self.live.boot.id:
            self.live.anchor(anchor)
            self.live.write([], 0.0)
        else:
            with self._writer.transaction():
                store_boot(self._writer, boot.anchored(anchor))
        return f"Dated {name}: it began at {boot.anchored(anchor).wall_time(0):%Y-%m-%d %H:%M%z}."


def _describe_erasure(events: int, videos: list[Path], kept: list[Path], damaged: int) -> str:
    takes = sum(map(is_take, videos))
    done = f"Erased {counted(events, 'event')} and {counted(len(videos), 'video file')}"
    done += f" ({takes} made for training)" if takes else ""
    done += f", and {counted(damaged, 'damaged log')}." if damaged else "."
    if not kept:
        return done
    folders = sorted({str(video.parent.relative_to(home_folder())) for video in kept})
    return (
        f"{done} NOT erased: {counted(len(kept), 'training take')} with video of that time, in "
        f"{', '.join(folders)}. Add --yes to erase takes too."
    )
