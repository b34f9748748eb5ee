"""Read the board's temperature and power supply, and report to systemd."""

import os
import shutil
import socket
from contextlib import suppress
from pathlib import Path

from egolog.log.videos import list_videos, video_bytes
from egolog.schema.boots import Boot
from egolog.schema.records import UNKNOWN_CLOCK
from egolog.schema.requests import State, Status
from egolog.util.home import home_folder

_THERMAL = Path("/sys/class/thermal/thermal_zone0/temp")
_MONITORS = Path("/sys/class/hwmon")
_HOT_ABOVE_WARM_C, _COOLING_C = 10.0, 3.0


def temperature_c() -> float | None:
    """Return the processor's temperature in °C, or None if it cannot be read."""
    with suppress(OSError, ValueError):
        return int(_THERMAL.read_text(encoding="ascii")) / 1000
    return None


def undervoltage() -> bool | None:
    """Return whether the supply is too weak, or None if the board cannot tell (a Zero 2 W)."""
    with suppress(OSError):
        if b"Zero" not in Path("/proc/device-tree/model").read_bytes():
            for name in _MONITORS.glob("hwmon*/name"):
                if name.read_bytes().strip() == b"rpi_volt":
                    return name.with_name("in0_lcrit_alarm").read_bytes().strip() == b"1"
    return None


def stride_for(temperature: float | None, warm_c: float, stride: int) -> int:
    """Return N, where one step in N should be analysed at this temperature.

    The current `stride` holds until the board is clearly cooler, so that it does not oscillate.
    """
    for wanted, limit in ((3, warm_c + _HOT_ABOVE_WARM_C), (2, warm_c)):
        if temperature is not None and temperature >= limit - _COOLING_C * (stride >= wanted):
            return wanted
    return 1


def base_status(state: State, camera: str, boot: Boot, now: float, pause_left: float) -> Status:
    """Return the parts of the status that can be read without a daemon."""
    wall, anchor, home = boot.wall_time(now), boot.anchor_at(now), home_folder()
    disk = next(folder for folder in (home, *home.parents) if folder.exists())
    return Status(
        state=state,
        pause_left_s=round(pause_left) if 0 < pause_left < float("inf") else None,
        camera=camera,
        boot_id=boot.id,
        boot_s=round(now, 3),
        time=wall.isoformat(timespec="seconds") if wall else None,
        clock=anchor.clock if anchor else UNKNOWN_CLOCK,
        disk_free_gb=round(shutil.disk_usage(disk).free / 1e9, 2),
        video_gb=round(video_bytes(list_videos()) / 1e9, 3),
        temperature_c=temperature_c(),
        undervoltage=undervoltage(),
    )


def notify_systemd(message: str) -> None:
    """Send an sd_notify message, if systemd started this process."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.setblocking(False)
            manager.sendto(message.encode(), f"\0{address[1:]}" if address[0] == "@" else address)
