"""Decide when the camera must be off: during a pause or quiet hours, and whenever in doubt."""

import math
import os
from base64 import urlsafe_b64decode, urlsafe_b64encode
from pathlib import Path
from typing import Literal

import msgspec

from egolog.errors import EgologError
from egolog.schema.boots import Boot, possible_origins
from egolog.schema.requests import Pause, Resume
from egolog.util.home import home_folder
from egolog.util.wording import spoken_duration

_NAME = "paused"
_NOTE_PREFIX = f"{_NAME}."


class _Pause(msgspec.Struct, frozen=True):
    seconds: float | None = None  # None lasts until it is resumed
    boot_id: str = ""
    boot_end: float = 0.0
    unix_end: float | None = None


class PauseState:
    """The current pause, which is stored in a file so that it survives a reboot.

    A full disk takes new names but no content. The file then stays empty, and the name of a second
    empty file, the note, holds the content. Any other empty or damaged file, as a power cut may
    leave, is a pause with no end.
    """

    def __init__(self, quiet_minutes: frozenset[int] = frozenset()) -> None:
        self._quiet_minutes, self._path = quiet_minutes, home_folder() / _NAME
        self._pause: _Pause | None
        try:
            self._pause = msgspec.json.decode(self._read(), type=_Pause)
        except FileNotFoundError:
            self._pause = None
        except (OSError, ValueError, msgspec.DecodeError):
            self._pause = _Pause()

    def handle(self, request: Pause | Resume, boot: Boot, now: float) -> str:
        """Pause or resume, and return a sentence that says what was done."""
        if isinstance(request, Resume):
            self.resume()
            quiet = self.reason(boot, now)
            return "Resumed, but the camera stays off for quiet hours." if quiet else "Resumed."
        self.pause(seconds := request.seconds, boot, now)
        until = f"for {spoken_duration(seconds)}" if seconds else "until `egolog resume`"
        return f"Paused {until}. The camera is off."

    def pause(self, seconds: float | None, boot: Boot, now: float) -> None:
        """Pause for `seconds` from `now`, or until `resume` if `seconds` is None."""
        end = now + (seconds or 0)
        unix_end = possible_origins([boot])[0].latest + end if boot.anchors else None
        self._pause = _Pause(seconds, boot.id, end, unix_end)
        try:
            self._write(msgspec.json.encode(self._pause))
        except OSError as error:
            if not self._path.exists():
                raise EgologError(
                    f"{self._path}: {error.strerror}; the pause will not outlast a restart"
                ) from None
        for path in (self._path, self._path.parent):
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)

    def resume(self) -> None:
        self._path.unlink(missing_ok=True)
        self._pause = None
        self._remove_notes()

    def pause_left(self, boot: Boot, now: float) -> float:
        """Return the seconds of pause that remain, which may be 0 or infinite.

        After a reboot, time spent switched off counts only if both boots are dated.
        """
        if (pause := self._pause) is None:
            return 0.0
        if pause.seconds is None:
            return math.inf
        end = pause.boot_end if pause.boot_id == boot.id else pause.seconds
        if pause.boot_id != boot.id and pause.unix_end and boot.anchors:
            end = min(end, pause.unix_end - possible_origins([boot])[0].earliest)
        return max(end - now, 0.0)

    def reason(self, boot: Boot, now: float) -> Literal["paused", "quiet hours"] | None:
        """Return why the camera must be off now, or None if it may be on."""
        if self.pause_left(boot, now):
            return "paused"
        return "quiet hours" if self._may_be_quiet(boot, now) else None

    def clear_if_expired(self, boot: Boot, now: float) -> None:
        """Delete an expired pause, so that a reboot cannot bring it back."""
        if self._pause and not self.pause_left(boot, now):
            self.resume()

    def _read(self) -> bytes:
        if not (content := self._path.read_bytes()) and (notes := self._notes()):
            return urlsafe_b64decode(notes[0].name.removeprefix(_NOTE_PREFIX))
        return content

    def _write(self, content: bytes) -> None:
        self._remove_notes()  # first, so that an earlier pause can never shorten this one
        self._path.touch(0o600)
        try:
            self._path.write_bytes(content)
        except OSError:
            self._path.with_name(_NOTE_PREFIX + urlsafe_b64encode(content).decode()).touch(0o600)

    def _notes(self) -> list[Path]:
        return list(self._path.parent.glob(f"{_NOTE_PREFIX}*"))

    def _remove_notes(self) -> None:
        for note in self._notes():
            note.unlink(missing_ok=True)

    def _may_be_quiet(self, boot: Boot, now: float) -> bool:
        if not self._quiet_minutes:
            return False
        if (anchor := boot.anchor_at(now)) is None:
            return True
        ends = (boot.wall_time(now + shift) for shift in (-anchor.doubt_s, 0, anchor.doubt_s))
        return any(t is None or 60 * t.hour + t.minute in self._quiet_minutes for t in ends)
