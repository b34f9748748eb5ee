"""Carrying out the wearer's requests, in the daemon or, if there is none, in the command itself."""

import shutil
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from egolog.log import erasure
from egolog.log.clock import Clock
from egolog.log.ledger import Ledger
from egolog.log.live import LiveLog, store_boot
from egolog.log.store import EventLog
from egolog.log.videos import ROOM_FOR_THE_LOG, erase_videos
from egolog.schema import requests
from egolog.schema.boots import Anchor, Boot, possible_origins, short
from egolog.schema.errors import EgologError
from egolog.schema.home import SERVICE_HOME, home_folder
from egolog.schema.records import FOREVER
from egolog.schema.settings import MODEL_NAME
from egolog.schema.wording import counted, spoken_duration
from egolog.wearable.control import NoDaemonError, ask
from egolog.wearable.rest import Rest

_RESERVE_NAME, _RESERVE_BYTES = "reserve", 8_000_000


def perform(request: requests.KeeperRequest) -> str:
    """What was done, in a sentence. Raises unless it was."""
    with suppress(NoDaemonError):
        return ask(request, str)
    controls_camera = isinstance(request, requests.Pause | requests.Resume)
    if controls_camera and SERVICE_HOME.is_dir() and home_folder() != SERVICE_HOME:
        raise EgologError(
            f"no daemon is running on {home_folder()}, and nothing was done; "
            f"unset EGOLOG_HOME to reach the service on {SERVICE_HOME}"
        )
    with EventLog.open_for_writing() as log:
        done = Keeper(log.ledger).handle(request)
    note = f" No daemon is running on {home_folder()}; this holds for its next start."
    return done + note if controls_camera else done


class Keeper:
    def __init__(
        self, ledger: Ledger, clock: Clock | None = None, quiet: frozenset[int] = frozenset()
    ) -> None:
        self._ledger, self.clock, self.rest = ledger, clock or Clock(), Rest(quiet)
        self._traces_left = False

    @cached_property
    def live(self) -> LiveLog:
        live = LiveLog(self._ledger, self.clock.boot_id)
        live.anchor(self.clock.reading())
        return live

    def handle(self, request: requests.KeeperRequest) -> str:
        match request:
            case requests.Pause(seconds):
                self.rest.pause(seconds, self.live.boot, self.clock.now())
                until = f"for {spoken_duration(seconds)}" if seconds else "until `egolog resume`"
                return f"Paused {until}. The camera is off."
            case requests.Resume():
                self.rest.resume()
                quiet = self.rest.reason(self.live.boot, self.clock.now())
                return "Resumed, but the camera stays off for quiet hours." if quiet else "Resumed."
            case requests.DateBoot():
                return self._date(request)
            case requests.UseModel(path):
                Path(path).replace(home_folder() / MODEL_NAME)
                return "The model is installed."
            case _:
                return self._erase(request)

    def tidy(self) -> None:
        """Call every few seconds."""
        self.live.anchor(self.clock.reading())
        reserve = home_folder() / _RESERVE_NAME
        with suppress(OSError, EgologError):  # the log's own writes report a failing disk
            self.rest.forget_if_over(self.live.boot, self.clock.now())
            self._traces_left = self._traces_left and not self._ledger.scrub(rebuild=False)
            # An erasure must be able to write, even when the disk has filled.
            if not reserve.exists() and shutil.disk_usage(reserve.parent).free > ROOM_FOR_THE_LOG:
                reserve.touch(0o600)
                reserve.write_bytes(bytes(_RESERVE_BYTES))

    def release_reserve(self) -> None:
        (home_folder() / _RESERVE_NAME).unlink(missing_ok=True)

    def _erase(self, request: requests.Erase) -> str:
        self.release_reserve()
        if isinstance(request, requests.EraseRecordings):
            reach, videos = None, 0
            with self._ledger.transaction():
                events = sum(self._ledger.erase(c, (0.0, FOREVER)) for c in request.contents)
        else:
            reach = erasure.reach_of(request, self.live.boots(self.clock.now()))
            videos = erase_videos(reach, _duration)
            events = erasure.erase_records(self._ledger, reach)
        damaged = erasure.erase_logs_set_aside(reach)
        done = f"Erased {counted(events, 'event')} and {counted(videos, 'video file')}"
        done += f", and {counted(damaged, 'damaged log')}" if damaged else ""
        self._traces_left = not self._ledger.scrub()
        if self._traces_left:
            raise EgologError(
                f"{done}, but a program that is reading the log keeps traces of them on the disk; "
                "close it, and erase again"
            )
        return f"{done}."

    def _date(self, request: requests.DateBoot) -> str:
        boots, anchor = self.live.boots(self.clock.now()), request.anchor
        place = next((n for n, boot in enumerate(boots) if boot.id == request.boot_id), None)
        if place is None:
            raise EgologError(f"no boot has the id {request.boot_id}; see `egolog date`")
        boot, name = boots[place], f"boot {short(request.boot_id)}"
        if anchor.clock == "manual":
            _require_possible(anchor, boots, place)
        if boot.id == self.live.boot.id:
            self.live.anchor(anchor)
            self.live.write([], 0.0)
        else:
            with self._ledger.transaction():
                store_boot(self._ledger, boot.anchored(anchor))
        return f"Dated {name}: it began at {boot.anchored(anchor).wall_time(0):%Y-%m-%d %H:%M%z}."


def _require_possible(anchor: Anchor, boots: list[Boot], place: int) -> None:
    """A person's date must not overrule a better clock, nor put boots out of order."""
    boot, name = boots[place], f"boot {short(boots[place].id)}"
    if (known := boot.anchored(anchor).anchors[-1]) != anchor:
        raise EgologError(f"{name} is dated already, by a better clock ({known.clock})")
    others = [replace(other, anchors=()) if other is boot else other for other in boots]
    earliest, latest = possible_origins(others)[place]
    if not earliest - anchor.doubt_s <= anchor.origin <= latest + anchor.doubt_s:
        word, limit = ("before", earliest) if anchor.origin < earliest else ("after", latest)
        raise EgologError(
            f"{name} cannot have begun {word} {datetime.fromtimestamp(limit):%Y-%m-%d %H:%M}, "
            "as it would overlap another"
        )


def _duration(path: Path) -> float:
    from egolog.sources.video import video_duration  # slow to import, and seldom needed

    return video_duration(path)
