"""What this machine knows of the time, and how far that can be believed.

A Pi that boots offline shows the time at which it last stopped, which is plausible and wrong. So
the system's clock counts only while the kernel, or a real-time clock, vouches for it.
"""

import ctypes
import time
from functools import cached_property
from pathlib import Path

from egolog.schema.boots import EARLIEST, Anchor
from egolog.util.uptime import boot_id, boot_time

_RTC = Path("/sys/class/rtc/rtc0/since_epoch")
_UNSYNCHRONISED = 5  # TIME_ERROR
_RTC_AGREES_S = 5.0


class Clock:
    @cached_property
    def boot_id(self) -> str:
        return boot_id()

    def now(self) -> float:
        """Return the seconds since the boot."""
        return boot_time()

    def reading(self) -> Anchor | None:
        """Return the wall clock as an anchor, or None if nothing vouches for it."""
        time.tzset()  # the wearer may have travelled
        synchronised, now, unix_time = self.is_synchronised(), self.now(), self.unix_time()
        if synchronised and self.is_synchronised():  # a step in between would have cleared it
            return Anchor(now, unix_time - now, "ntp")
        rtc = self.rtc_time()  # one that lost its power starts again from 1970 or 2000
        if rtc is not None and rtc >= EARLIEST and abs(rtc - unix_time) <= _RTC_AGREES_S:
            return Anchor(now, unix_time - now, "rtc")
        return None

    def unix_time(self) -> float:
        return time.time()

    def is_synchronised(self) -> bool:
        timex = ctypes.create_string_buffer(512)  # all zero, which asks and sets nothing
        return 0 <= int(ctypes.CDLL(None).adjtimex(timex)) < _UNSYNCHRONISED

    def rtc_time(self) -> float | None:
        try:
            return float(_RTC.read_text(encoding="ascii"))
        except OSError:  # there is none, or it knows that it has lost the time
            return None
