"""Identify the board and the current boot, and count the seconds since booting. Linux only."""

import hashlib
import sys
import time
from contextlib import suppress
from pathlib import Path

from egolog.errors import EgologError

_SERIAL = Path("/sys/firmware/devicetree/base/serial-number")


def boot_time() -> float:
    """Return the seconds since booting, including time asleep. This clock never jumps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def boot_id() -> str:
    """Return the kernel's random id for the current boot."""
    if sys.platform != "linux":
        raise EgologError("cameras and the wearable's commands need Linux; here, `run` a file")
    return Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()


def board_digest() -> str:
    """Return a hash of the board's serial number, or an empty string if it has none."""
    with suppress(OSError):
        return hashlib.sha256(_SERIAL.read_bytes()).hexdigest()[:16]
    return ""
