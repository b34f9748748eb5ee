"""Measure the daemon's start-up time, and its memory over a day of footage at full speed.

uv run python benchmarks/all_day.py MODEL VIDEO... [--hours 8]

The videos are played over and over. Linux only.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from egolog.config.settings import DeviceSettings
from egolog.log.clock import Clock
from egolog.log.queries import EVERYONE, Selection, read_log
from egolog.schema.requests import AskStatus, Status
from egolog.sources.files import read_frames
from egolog.sources.live.camera import Camera
from egolog.wearable.control_socket import NoDaemonError, ask
from egolog.wearable.daemon import open_daemon

STARTS = 5


class RushedCamera(Camera, Clock):
    """A camera whose clock advances only as frames are taken."""

    def __init__(self, videos: list[Path]) -> None:
        self._time, self._frames = 0.0, self._play(videos)

    def _play(self, videos):
        for video in itertools.cycle(videos):
            start = self._time + 1 / 15
            for frame in read_frames(video):
                self._time = start + frame.time
                yield replace(frame, time=self._time)

    def now(self):
        return self._time

    def frame(self, timeout_s):
        return next(self._frames)

    def set_encoding(self, on):
        pass

    def packets(self):
        return []

    def close(self):
        pass


def memory_mb(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def seconds_to_first_step(model: Path, video: Path) -> float:
    started, words = (
        time.monotonic(),
        [sys.executable, "-m", "egolog", "run", model, f"loop:{video}"],
    )
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                if ask(AskStatus(), Status).analysed_steps:
                    process.terminate()
                    return time.monotonic() - started
            except NoDaemonError:
                time.sleep(0.02)
    raise SystemExit("egolog run stopped")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--hours", type=float, default=8)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["EGOLOG_HOME"] = home
        waits = [
            seconds_to_first_step(arguments.model, arguments.videos[0]) for _ in range(STARTS + 1)
        ]
        print(
            f"first frame analysed after {min(waits[1:]):.2f} to {max(waits[1:]):.2f} s", flush=True
        )
    with tempfile.TemporaryDirectory() as home:
        os.environ["EGOLOG_HOME"] = home
        camera = RushedCamera(arguments.videos)
        with open_daemon(DeviceSettings(), lambda: camera, camera) as daemon:
            daemon.use_model(arguments.model)
            for eighth in range(1, 9):
                while camera.now() < arguments.hours * 3600 * eighth / 8:
                    daemon.step()
                print(f"{camera.now() / 3600:5.2f} h  {memory_mb('VmRSS'):6.1f} MB", flush=True)
            daemon.finish()
        with read_log(EVERYONE, Selection()) as entries:
            print(f"peak {memory_mb('VmHWM'):.1f} MB; {sum(1 for _ in entries)} events")


if __name__ == "__main__":
    main()
