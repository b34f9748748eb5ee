"""What a wearable always knows: its board, its boot, and the seconds since. Linux only."""

import hashlib
import sys
import time
from contextlib import suppress
from pathlib import Path

from egolog.errors import EgologError

_SERIAL = Path("/sys/firmware/devicetree/base/serial-number")


def boot_time() -> float:
    """Seconds since the boot, time asleep included. It never steps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def boot_id() -> str:
    if sys.platform != "linux":
        raise EgologError("cameras and the wearable's commands need Linux; here, `run` a file")
    return Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()


def board_digest() -> str:
    """Empty on a machine with no serial number."""
    with suppress(OSError):
        return hashlib.sha256(_SERIAL.read_bytes()).hexdigest()[:16]
    return ""
