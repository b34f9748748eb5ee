"""Turn the name of a live source into a function that opens it."""

import re
from collections.abc import Callable
from pathlib import Path

from egolog.errors import EgologError
from egolog.sources.live.camera import Camera
from egolog.util.uptime import boot_id


def is_live(name: str) -> bool:
    return name == "picamera" or name.startswith(("camera:", "play:", "loop:"))


def camera_opener(name: str, *, rotation: int = 0, rate: float = 15) -> Callable[[], Camera]:
    """Return a function that opens the camera and waits for a frame, or raises CameraError.

    Problems that a retry cannot fix raise EgologError here instead. `rotation` is the clockwise
    turn, in degrees, that makes the picture upright. `rate` is the frames per second to ask for.
    """
    boot_id()  # refuses systems that lack the boot's clock
    if rotation not in (0, 90, 180, 270):
        raise EgologError(f"a rotation of {rotation}: it must be 0, 90, 180 or 270")
    if not 1 <= rate <= 120:
        raise EgologError(f"a camera rate of {rate}: it must be 1 to 120 frames a second")
    kind, _, rest = name.partition(":")
    if name == "picamera":
        return _pi_opener(rotation, rate)
    if kind == "camera" and re.fullmatch(r"[0-9]{1,3}", rest):
        from egolog.sources.live.usb import UsbCamera

        device = Path(f"/dev/video{int(rest)}")
        return lambda: UsbCamera(name, device, rotation, rate).open()
    if kind in ("play", "loop") and rest:
        from egolog.sources.live.playback import PlaybackCamera, PlaybackFile

        footage = PlaybackFile(Path(rest).expanduser(), loops=kind == "loop")
        return lambda: PlaybackCamera(name, footage, rotation, rate).open()
    raise EgologError(
        f"{name}: not a camera; use picamera, camera:N for /dev/videoN, play:FILE or loop:FILE"
    )


def _pi_opener(rotation: int, rate: float) -> Callable[[], Camera]:
    try:
        from egolog.sources.live.pi import PiCamera
    except (ImportError, ValueError) as error:  # ValueError: a module built for another numpy
        cause = str(error).strip().partition("\n")[0]
        raise EgologError(
            f"picamera: picamera2 cannot be loaded ({cause}); on a Raspberry Pi, install "
            "python3-picamera2 with apt, and egolog[pi] in a venv with --system-site-packages"
        ) from None
    return lambda: PiCamera(rotation, rate).open()
