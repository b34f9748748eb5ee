"""Test what segments hold, and what is left of them after a crash or on a full disk."""

import errno
import os
import pickle
import signal
import subprocess
import sys
from contextlib import closing

import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

from egolog.sources.decoded import DecodedFrame
from egolog.sources.files import duration, read_frames
from egolog.sources.live.encoder import _EncoderSession
from egolog.sources.live.packets import PacketQueue
from egolog.sources.live.segment import SegmentWriter

RATE, START = 10, 5000.0
WRITE = """
import os, pickle, resource, sys
from pathlib import Path
from egolog.sources.live.segment import SegmentWriter

path, packets = Path(sys.argv[1]), pickle.load(sys.stdin.buffer)
"""


def encoded(images):
    queue, take, scaler = PacketQueue(), None, VideoReformatter()
    for number, image in enumerate(images):
        picture = av.VideoFrame.from_ndarray(image, format="bgr24")
        frame = DecodedFrame(picture, START + number / RATE, 1, scaler)
        take = take or _EncoderSession(queue, frame, RATE)
        take.add(frame)
    return queue.drain()


@pytest.fixture(scope="module")
def packets():
    """Encode 4.5 s of a dark, still scene, whose packets are too small to fill any buffer."""
    return encoded(np.full((48, 64, 3), number // 10, np.uint8) for number in range(45))


def write(path, packets, tags=()):
    with closing(SegmentWriter(path, packets[0], dict(tags))) as segment:
        for packet in packets:
            segment.write(packet)
    return path


def in_a_process(code, path, packets):
    command = [sys.executable, "-c", WRITE + code, path]
    return subprocess.run(command, input=pickle.dumps(packets), capture_output=True)


def test_a_later_segment_starts_at_zero_and_keeps_its_tags(packets, tmp_path, caplog):
    second = [at for at, packet in enumerate(packets) if packet.keyframe][1]
    tags = {"creation_time": "2027-01-02T03:04:05.250000Z", "WEARER": "Zoë"}
    path = write(tmp_path / "tcp:1.mkv", packets[second:], tags)
    count = len(packets) - second
    assert [frame.time for frame in read_frames(path)] == pytest.approx(np.arange(count) / RATE)
    assert duration(path) == pytest.approx(count / RATE)
    with av.open(path) as container:
        assert tags.items() <= container.metadata.items()
        assert container.streams.video[0].average_rate == RATE
    assert path.stat().st_mode & 0o777 == 0o600
    assert caplog.messages == []


def test_a_large_picture_is_recorded_at_720p(tmp_path):
    path = write(tmp_path / "a.mkv", encoded([np.zeros((1080, 1920, 3), np.uint8)]))
    assert next(read_frames(path)).size == (1280, 720)


def test_no_file_is_overwritten_or_begun_without_a_keyframe(packets, tmp_path):
    (path := tmp_path / "a.mkv").write_text("a take")
    with pytest.raises(FileExistsError):
        SegmentWriter(path, packets[0], {})
    with pytest.raises(ValueError, match="keyframe"):
        SegmentWriter(tmp_path / "b.mkv", packets[1], {})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a take"]


def test_sigkill_loses_under_a_second(packets, tmp_path):
    code = """
segment = SegmentWriter(path, packets[0], {"TAKE": "1"})
for packet in packets:
    segment.write(packet)
os.kill(os.getpid(), 9)
"""
    path = tmp_path / "a.mkv"
    assert in_a_process(code, path, packets).returncode == -signal.SIGKILL
    count = len(list(read_frames(path)))
    assert count > len(packets) - RATE
    assert duration(path) == pytest.approx(count / RATE)
    with av.open(path) as container:
        assert container.metadata["TAKE"] == "1"


def test_a_power_cut_at_any_frame_loses_under_two_seconds(packets, tmp_path, monkeypatch):
    """Only what was synced is taken to survive, with zeros after it."""
    path, cut, synced = tmp_path / "a.mkv", tmp_path / "cut.mkv", []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(path.read_bytes()))
    with closing(SegmentWriter(path, packets[0], {})) as segment:
        for written, packet in enumerate(packets, 1):
            segment.write(packet)
            if written >= 2 * RATE:
                cut.write_bytes(synced[-1] + bytes(100))
                assert len(list(read_frames(cut))) > written - 2 * RATE


def test_a_disk_that_fills_raises_and_the_file_is_released_and_readable(packets, tmp_path):
    code = """
descriptors = len(os.listdir("/proc/self/fd"))
for name, room in (("header.mkv", 100), (path.name, ROOM)):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
    segment = None
    try:
        segment = SegmentWriter(path.with_name(name), packets[0], {})
        for packet in packets:
            segment.write(packet)
    except OSError as error:
        print(error.errno, Path(error.filename).name)
try:
    segment.close()
except OSError:
    pass
segment.close()
print(len(os.listdir("/proc/self/fd")) - descriptors)
"""
    room = write(tmp_path / "whole.mkv", packets).stat().st_size * 3 // 4
    done = in_a_process(f"ROOM = {room}{code}", tmp_path / "a.mkv", packets)
    lines = [f"{errno.EFBIG} header.mkv", f"{errno.EFBIG} a.mkv", "0"]
    assert (done.stdout.decode().splitlines(), done.stderr) == (lines, b"")
    assert RATE <= len(list(read_frames(tmp_path / "a.mkv"))) < len(packets)
