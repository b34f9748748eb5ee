"""Drives egolog's commands on libcamera's virtual camera. virtual_camera.sh starts it, in a chroot.

`virtual_camera.py MODEL` runs the checks. `virtual_camera.py egolog ...` is the real command,
after the few changes that picamera2 needs to accept a camera that is not a Pi's.
"""

import json
import mmap
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from types import ModuleType

CHECKOUT = Path(__file__).parents[1]
HOME = Path("/tmp/egolog")
ENVIRONMENT = {
    "PYTHONPATH": f"/site:{CHECKOUT}/edge:{CHECKOUT}/models",
    "PYTHONPYCACHEPREFIX": "/tmp/pycache",
    "NUMBA_CACHE_DIR": "/tmp/numba",
    "EGOLOG_HOME": str(HOME),
    "LIBCAMERA_LOG_LEVELS": "*:FATAL",  # it cannot sync our buffers, and says so at every frame
}
RATE, SIZE = 15, (1280, 720)


class Absent(ModuleType):
    """A module that is imported but never used. unittest.mock would add to the memory measured."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return self


def adapt_picamera2():
    for name in ("kms", "pidng", "pidng.camdefs", "pidng.core"):  # for displays and raw files
        sys.modules[name] = Absent(name)
    import libcamera
    import picamera2
    from picamera2.allocators.allocator import Allocator

    class Sync:
        def __init__(self, allocator, buffer, write):
            self._memory = allocator.mapped_buffers[buffer]

        def __enter__(self):
            return self._memory

        def __exit__(self, *_):
            pass

    class MemoryAllocator(Allocator):
        """There is no DMA heap here, and the virtual camera wants three planes to a buffer."""

        def __init__(self):
            self.sync, self.mapped_buffers, self._buffers = Sync, {}, {}

        def allocate(self, configuration, use_case):
            for stream in configuration:
                made = [self._buffer(stream.frame_size) for _ in range(stream.buffer_count)]
                self._buffers[stream.stream] = made

        def buffers(self, stream):
            return self._buffers[stream]

        def _buffer(self, size):
            descriptor, planes = os.memfd_create("frame"), []
            os.ftruncate(descriptor, size)
            for start, sixths in ((0, 4), (4, 1), (5, 1)):
                plane = libcamera.FrameBuffer.Plane()
                plane.fd = descriptor
                plane.offset, plane.length = size * start // 6, size * sixths // 6
                planes.append(plane)
            buffer = libcamera.FrameBuffer(planes)
            self.mapped_buffers[buffer] = mmap.mmap(descriptor, size)
            os.close(descriptor)
            return buffer

    picamera2.picamera2.DmaAllocator = MemoryAllocator
    picamera2.Picamera2._get_raw_modes = lambda _: [{"format": "YUV420", "size": SIZE}]
    picamera2.encoders.H264Encoder = picamera2.encoders.LibavH264Encoder  # as on a Pi 5


def command(*words):
    return [sys.executable, __file__, "egolog", *words]


def egolog(*words):
    done = subprocess.run(command(*words), capture_output=True, text=True, timeout=120)
    if done.returncode:
        sys.exit(f"FAILED: egolog {' '.join(words)}\n{done.stderr}")
    return done.stdout


def check(holds, claim):
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


def status_after(frames, daemon):
    """Return the daemon's status once it has seen so many frames."""
    deadline = time.monotonic() + 300
    while (status := json.loads(egolog("status", "--json")))["frames"] < frames:
        if daemon.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"FAILED: the daemon ended, or saw too few frames: {status}")
        time.sleep(1)
    return status


def holds_buffers(process):
    return "memfd:frame" in Path(f"/proc/{process.pid}/maps").read_text()


def megabytes(process):
    """Return the resident memory of a process, in MB."""
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return round(pages * mmap.PAGESIZE / 1e6)


def check_videos(folder, count, least_s, most_s):
    from egolog.sources.files import duration, read_frames

    paths = sorted((HOME / folder).rglob("*.mkv"))
    check(len(paths) == count, f"{folder}/ holds {len(paths)} of {count} files")
    for path in paths:
        seconds, frames, purity = duration(path), 0, 1.0
        for frame in read_frames(path):
            frames += 1
            if frames % RATE == 1:
                # Every channel of every bar is 0 or 255, unless the matrix or range is wrong.
                pixels = frame.bgr((640, 360))
                purity = min(purity, ((pixels < 8) | (pixels > 247)).mean())
        check(least_s <= seconds <= most_s, f"{path.name} lasts {seconds:.1f} s")
        check(0.8 < frames / seconds / RATE < 1.05, f"{frames} frames of it decode")
        check(frame.size == SIZE and purity > 0.95, f"it is {frame.size}, in the bars' colours")
        check(path.stat().st_mode & 0o077 == 0, "only its owner can read it")


@contextmanager
def running(model):
    shutil.rmtree(HOME, ignore_errors=True)
    with subprocess.Popen(command("run", model, "picamera", "--record", "all")) as daemon:
        try:
            yield daemon
        finally:
            daemon.kill()


def check_run(model):
    egolog("doctor", "--warm")  # as the installer does
    with running(model) as daemon:
        status = status_after(5 * RATE, daemon)
        check(status["state"] == "watching" and status["recording"], "run watches and records")
        check(status["analysed_steps"] > 0, f"it has analysed {status['analysed_steps']} steps")
        check(not status["problems"], f"its problems are {status['problems']}")
        check(holds_buffers(daemon), "it holds the camera's buffers")

        egolog("pause")
        paused = status_after(0, daemon)
        check(paused["state"] == "paused" and not holds_buffers(daemon), "pause frees the camera")
        time.sleep(2)
        check(status_after(0, daemon)["frames"] == paused["frames"], "no frame comes meanwhile")

        egolog("resume")
        status = status_after(paused["frames"] + 5 * RATE, daemon)
        check(status["state"] == "watching" and status["recording"], "resume opens it again")
        daemon.send_signal(signal.SIGTERM)
        check(daemon.wait(30) == 0, "SIGTERM ends it cleanly")
    rows = map(json.loads, egolog("coverage", "--format", "jsonl").splitlines())
    states = [row["state"] for row in rows if row["state"] != "off"]
    # Colour bars are no scene that a model knows, and may count as unfamiliar or blurred.
    spells = ["paused" if paused else "on" for paused, _ in groupby(states, "paused".__eq__)]
    check(spells == ["on", "paused", "on"] and "stalled" not in states, f"coverage is {states}")
    check_videos("video", 2, 4, 300)


def check_reopening(model):
    """Pausing all day must not use up descriptors or memory."""
    with running(model) as daemon:
        uses, frames = [], 0
        for _ in range(5):
            frames = status_after(frames + 2 * RATE, daemon)["frames"]
            egolog("pause")
            uses.append((len(list(Path(f"/proc/{daemon.pid}/fd").iterdir())), megabytes(daemon)))
            egolog("resume")
    descriptors, memory = zip(*uses[1:], strict=True)
    check(descriptors[-1] <= descriptors[0], f"descriptors at each pause: {descriptors}")
    check(memory[-1] < memory[0] + 15, f"resident MB at each pause: {memory}")


def check_interrupted(model, number):
    with running(model) as daemon:
        status_after(4 * RATE, daemon)
        daemon.send_signal(number)
        expected = -number if number == signal.SIGKILL else 0
        check(daemon.wait(30) == expected, f"{number.name} ends run with {expected}")
    check_videos("video", 1, 2.5, 300)


def check_record():
    shutil.rmtree(HOME, ignore_errors=True)
    printed = egolog("record", "--source", "picamera", "--for", "5s").splitlines()
    check(printed and all(Path(line).is_file() for line in printed), "record names its file")
    check_videos("recordings", 1, 4.5, 5.5)


if __name__ == "__main__":
    os.environ.update(ENVIRONMENT)
    if sys.argv[1] == "egolog":
        from egolog.commands.main import main

        del sys.argv[0]
        if "picamera" in sys.argv:
            adapt_picamera2()
        main()
    else:
        sys.path += ENVIRONMENT["PYTHONPATH"].split(":")
        check_record()
        check_run(sys.argv[1])
        check_reopening(sys.argv[1])
        check_interrupted(sys.argv[1], signal.SIGINT)
        check_interrupted(sys.argv[1], signal.SIGKILL)
        print("All checks passed.")
