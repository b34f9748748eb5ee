"""A simulated wearable with a real log, recogniser and encoder, whose clock the test advances."""

import json
import subprocess
import time
import uuid
from contextlib import contextmanager
from itertools import pairwise
from unittest.mock import patch

import av
import pytest

import toys
from egolog.config.settings import DeviceSettings
from egolog.log.clock import Clock
from egolog.schema.requests import AskStatus, Status
from egolog.sources.arrays import ArrayFrame
from egolog.sources.live.camera import Camera, CameraError, Packet, StreamFormat
from egolog.util.home import home_folder
from egolog.wearable import daemon as daemon_module
from egolog.wearable.control_socket import NoDaemonError, ask
from logbook import EGOLOG, records

NOON = 1_803_902_400.0  # 2027-03-01T12:00Z
PICTURES = [image for image, _ in toys.frames(seed=9)]


class Board(Clock):
    """A fake clock and camera. The camera repeats `toys.SCRIPT`, timed from the boot."""

    def __init__(self, origin=None, rtc=False):
        self.boot_id, self.tick = str(uuid.uuid4()), 0
        self.origin, self.synchronised, self.rtc = (
            origin or NOON - 9e5,
            bool(origin) and not rtc,
            rtc,
        )
        self.camera_state, self.cameras_open, self.openings = "working", 0, 0
        self.encoder_state = "working"  # or failed, stuck, garbled or stalling
        self.scene = lambda tick: PICTURES[tick % len(PICTURES)]

    def now(self):
        return self.tick / toys.RATE

    def unix_time(self):
        return self.origin + self.now()

    def is_synchronised(self):
        return self.synchronised

    def rtc_time(self):
        return self.unix_time() if self.rtc else None

    def open_camera(self):
        self.openings += 1
        if self.camera_state == "unplugged":
            raise CameraError("no camera")
        return _Camera(self)


class _Camera(Camera):
    def __init__(self, board):
        self.board, self.encoder, self.coded = board, None, []
        board.cameras_open += 1

    def frame(self, timeout_s):
        if self.board.camera_state != "working":
            return None
        image, now = self.board.scene(self.board.tick), self.board.now()
        state = self.board.encoder_state if self.encoder else None
        if state == "stalling":
            return None
        if state == "garbled":
            self.coded.append(Packet(b"not H.264", now, True, StreamFormat(toys.RATE, 0, 6)))
        if state == "working":
            picture = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p")
            picture.pts = self.board.tick
            stream_format = StreamFormat(toys.RATE, 0, 6)
            for packet in self.encoder.encode(picture):
                self.coded.append(Packet(bytes(packet), now, packet.is_keyframe, stream_format))
        return ArrayFrame(image, now)

    def set_encoding(self, on):
        if on and not self.encoder:
            self.encoder = av.CodecContext.create("libx264", "w")
            self.encoder.width, self.encoder.height = toys.SIZE
            self.encoder.pix_fmt, self.encoder.framerate = "yuv420p", toys.RATE
            self.encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "g": "10"}
        self.encoder = self.encoder if on else None

    def encoder_failure(self):
        return "no memory" if self.encoder and self.board.encoder_state == "failed" else None

    def packets(self):
        coded, self.coded = self.coded, []
        return coded

    def close(self):
        self.board.cameras_open -= 1


@contextmanager
def worn(board, model, crash=False, **settings):
    """Yield a daemon with a `wait(seconds)` method. With `crash`, it does not shut down cleanly."""
    opened = daemon_module.open_daemon(DeviceSettings(**settings), board.open_camera, board)
    with patch.object(daemon_module, "_IDLE_S", 0), opened as daemon:

        def wait(seconds):
            for _ in range(round(seconds * toys.RATE)):
                daemon.step()
                board.tick += 1

        daemon.wait = wait
        if model:
            daemon.use_model(model)
        yield daemon
        if not crash:
            daemon.finish()


def coverage():
    """Return (state, start, end) in order, joining equal neighbours, and assert there is no gap."""
    rows = [(r.label, *r.span) for r in records(kinds=["coverage"])]
    assert [b[1] for _, b in pairwise(rows)] == pytest.approx([a[2] for a in rows[:-1]], abs=2e-3)
    joined = []
    for state, start, end in rows:
        if joined and joined[-1][0] == state:
            start = joined.pop()[1]
        joined.append((state, start, end))
    return joined


def near(*rows, slack=0.8):
    return [pytest.approx(row, abs=slack) for row in rows]


def all_stored_bytes():
    return b"".join(path.read_bytes() for path in home_folder().rglob("*") if path.is_file())


@contextmanager
def running(*words, until="watching", **options):
    """Start a real `egolog` process, and yield it once its daemon reaches the state `until`."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*EGOLOG, *map(str, words)], **pipes, **options) as process:
        try:
            wait_for(lambda: process.poll() is not None or _has_reached(until))
            assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


def _has_reached(state):
    try:
        status = ask(AskStatus(), Status)
    except NoDaemonError:
        return False
    return status.state == state and (state != "watching" or status.frames)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def status():
    return json.loads(toys.succeed("status", "--json"))
