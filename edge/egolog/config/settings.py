"""The wearable's settings, from one TOML file in the home folder. Every key is optional."""

import re
import tomllib
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from egolog.errors import EgologError
from egolog.schema.settings import Settings
from egolog.util.home import home_folder

SETTINGS_NAME = "settings.toml"
MODEL_NAME = "model.safetensors"

RecordMode = Literal["none", "events", "all"]
VideoFolder = Literal["video", "recordings", "taught"]
Pin = Annotated[int, Meta(ge=0, le=27)]

_CAMERA = re.compile(r"picamera|camera:[0-9]{1,3}|(play|loop):.+")
_HOURS = re.compile(r"\s*(\d\d?)[:.](\d\d)\s*(?:-|–|to)\s*(\d\d?)[:.](\d\d)\s*")
_MINUTES_A_DAY = 24 * 60


class DeviceSettings(Settings, frozen=True):
    camera: str = "picamera"
    rotation: Literal[0, 90, 180, 270] = 0
    rate: Annotated[float, Meta(ge=5, le=60)] = 15.0
    record: RecordMode = "none"
    quota_gb: Annotated[float, Meta(gt=0, le=1e6)] = 8.0
    quiet_hours: str | tuple[str, ...] = ()
    button_pin: Pin | None = None
    led_pin: Pin | None = None
    warm_c: Annotated[float, Meta(ge=20, le=110)] = 60.0
    keep_days: Annotated[float, Meta(ge=0, le=1e5)] = 30.0
    upload: tuple[VideoFolder, ...] = ()

    def __post_init__(self) -> None:
        self.quiet_minutes()
        if self.button_pin is not None and self.button_pin == self.led_pin:
            raise ValueError("button_pin and led_pin are the same pin")

    def quiet_minutes(self) -> frozenset[int]:
        """Return the minutes of the day that lie in quiet hours, counted from midnight."""
        ranges = (self.quiet_hours,) if isinstance(self.quiet_hours, str) else self.quiet_hours
        return frozenset(minute for text in ranges for minute in _minutes_in(text))


def load_settings() -> DeviceSettings:
    """Return the settings in the home folder, or the defaults if there is no file."""
    path = home_folder() / SETTINGS_NAME
    if not path.exists():
        return DeviceSettings()
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        return msgspec.convert(_with_plain_words(table), DeviceSettings, strict=False)
    except UnicodeDecodeError:
        raise EgologError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:  # tomllib's and msgspec's too
        raise EgologError(f"{path}: {error}") from None


def _with_plain_words(table: dict[str, object]) -> dict[str, object]:
    """Normalise the case and spacing of keywords, and reject an invalid camera name early."""
    plain = dict(table)
    if isinstance(camera := table.get("camera"), str):
        kind, colon, rest = camera.partition(":")
        plain["camera"] = name = kind.strip().lower() + colon + rest.strip()
        if not _CAMERA.fullmatch(name):
            raise ValueError(
                f'camera is {camera!r}; write "picamera", "camera:N" for /dev/videoN, '
                '"play:FILE" or "loop:FILE"'
            )
    if isinstance(record := table.get("record"), str):
        plain["record"] = record.strip().lower()
    if isinstance(upload := table.get("upload"), list):
        plain["upload"] = [str(folder).strip().lower() for folder in upload]
    return plain


def _minutes_in(text: str) -> list[int]:
    if match := _HOURS.fullmatch(text):
        hours, minutes = (list(map(int, match.group(k, k + 2))) for k in (1, 2))
        start, end = (60 * hour + minute for hour, minute in zip(hours, minutes, strict=True))
        if max(minutes) < 60 and max(start, end) <= _MINUTES_A_DAY and start != end:
            end += _MINUTES_A_DAY * (end < start)
            return [minute % _MINUTES_A_DAY for minute in range(start, end)]
    raise ValueError(f'quiet_hours has {text!r}; write each range as in "22:00-07:00"')
