"""Makes each Python process more like one on Windows: it spawns, and egolog finds no /proc."""

import multiprocessing
import os
import sys
import time
from pathlib import Path


def called_by_egolog():
    """Return whether egolog is the caller. Libraries may still use the real system's features."""
    frame = sys._getframe(2)
    while frame and (package := frame.f_globals.get("__name__", "").partition(".")[0]):
        if package not in sys.stdlib_module_names:
            return package.startswith("egolog")
        frame = frame.f_back
    return False


def audit(event, arguments):
    if event == "os.fork":
        raise RuntimeError("there is no fork here")
    if event == "open" and str(arguments[0]).startswith(("/proc/", "/sys/")) and called_by_egolog():
        raise FileNotFoundError(2, "No such file or directory", str(arguments[0]))


sys.addaudithook(audit)
del os.O_PATH, time.CLOCK_BOOTTIME, time.tzset
multiprocessing.set_start_method("spawn")
if "--multiprocessing-fork" in sys.orig_argv:  # as spawn marks its children
    Path(os.environ["SPAWNED"], str(os.getpid())).touch()
