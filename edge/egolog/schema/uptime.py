"""The one clock that a wearable can always trust: seconds since this boot. Linux only."""

import sys
import time
from pathlib import Path

from egolog.schema.errors import EgologError


def boot_time() -> float:
    """Seconds since the boot, time asleep included. It never steps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def boot_id() -> str:
    if sys.platform != "linux":
        raise EgologError("cameras and the wearable's commands need Linux; here, `run` a file")
    return Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
