"""Test files played as cameras, and the names that open cameras."""

import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

import numpy as np
import pytest

import toys
from egolog.errors import EgologError
from egolog.sources.live import encoder, encoder_thread
from egolog.sources.live.camera import CameraError, FootageEnded
from egolog.sources.live.opening import camera_opener, is_live
from egolog.sources.writer import VideoWriter
from egolog.util.uptime import boot_time

RATE, COUNT = 60, 12


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Write a video of 0.2 s, in which frame `n` is a grey of `20 * n`."""
    path = tmp_path_factory.mktemp("played") / "greys.mp4"
    with VideoWriter(path, (64, 48), RATE) as writer:
        for number in range(COUNT):
            writer.write(np.full((48, 64, 3), 20 * number, np.uint8), number / RATE)
    return path


def number_of(frame):
    return round(frame.bgr((8, 6)).mean() / 20)


def to_the_end(camera):
    frames = []
    with suppress(FootageEnded):
        while True:
            frames.append(camera.frame(20))
            assert frames[-1].time <= boot_time()
    return frames


@pytest.mark.parametrize(("rate", "shown"), [(60, 12), (15, 3)])
def test_a_file_plays_once_in_real_time_at_the_rate_asked(video, rate, shown):
    with closing(camera_opener(f"play:{video}", rate=rate)()) as camera:
        frames = to_the_end(camera)
    assert len(frames) + camera.dropped in (shown, shown + 1)
    times = [frame.time - camera.origin for frame in frames]
    assert times == pytest.approx([number_of(frame) / RATE for frame in frames], abs=1e-3)
    assert times == sorted(set(times))


def test_capture_does_not_wait_for_a_slow_reader(video, until):
    with closing(camera_opener(f"play:{video}", rate=RATE)()) as camera:
        until(lambda: camera.dropped == COUNT - 1)
        assert [number_of(frame) for frame in to_the_end(camera)] == [COUNT - 1]


def test_the_footage_goes_on_while_the_camera_is_closed(video):
    once, for_ever = (camera_opener(f"{kind}:{video}", rate=RATE) for kind in ("play", "loop"))
    once().close()
    first = for_ever()
    first.close()
    for pause in (0.03, 0.25):  # within a lap, and into another
        time.sleep(pause)
        reopened = boot_time()
        with closing(for_ever()) as camera:
            frame = camera.frame(20)
        assert frame.time >= reopened
        assert camera.origin == first.origin
        assert number_of(frame) == round((frame.time - first.origin) * RATE) % COUNT
    with closing(once()) as camera:
        assert to_the_end(camera) == []


def test_filming_starts_at_a_keyframe_and_closing_leaves_no_thread(video, until):
    before = set(threading.enumerate())
    with closing(camera_opener(f"loop:{video}", rate=RATE)()) as camera:
        for _ in range(2):
            assert camera.packets() == []
            camera.set_encoding(True)
            assert until(camera.packets)[0].keyframe
            camera.set_encoding(True)
            assert until(camera.packets)
            camera.set_encoding(False)
    camera.close()
    assert set(threading.enumerate()) <= before


def test_a_slow_encoder_does_not_hold_up_frames(video, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(encoder._EncoderSession, "add", lambda *_: release.wait())
    with closing(camera_opener(f"loop:{video}", rate=RATE)()) as camera:
        camera.set_encoding(True)
        assert all(camera.frame(20) for _ in range(10))
        release.set()


def test_a_failed_encoder_is_reported_and_costs_no_frames(video, monkeypatch, until):
    with closing(camera_opener(f"loop:{video}", rate=RATE)()) as camera:
        with monkeypatch.context() as patch:
            patch.setitem(encoder._X264, "preset", "no such")
            camera.set_encoding(True)
            until(camera.encoder_failure)
        assert all(camera.frame(20) for _ in range(10))
        camera.set_encoding(False)
        camera.set_encoding(True)
        assert until(camera.packets)[0].keyframe
        assert camera.encoder_failure() is None


def test_stuck_encoders_hold_up_nothing_and_do_not_pile_up(video, monkeypatch, until):
    stuck, released = [], threading.Event()
    monkeypatch.setattr(encoder_thread, "_FINISHING_S", 0.05)
    monkeypatch.setattr(
        encoder._EncoderSession, "add", lambda *_: stuck.append(1) or released.wait()
    )
    opener = camera_opener(f"loop:{video}", rate=RATE)
    try:
        for count in (1, 2, 3):
            with closing(opener()) as camera:
                camera.set_encoding(True)
                until(lambda count=count: len(stuck) == count)
                assert all(camera.frame(20) for _ in range(10))
        with closing(opener()) as camera:
            camera.set_encoding(True)
            assert "restart egolog" in until(camera.encoder_failure)
    finally:
        released.set()
        until(lambda: not any(thread.is_alive() for thread in encoder_thread._unfinished))


def test_a_file_that_has_gone_is_a_camera_error(video, tmp_path):
    (copy := tmp_path / "copy.mp4").write_bytes(video.read_bytes())
    opener = camera_opener(f"loop:{copy}")
    copy.unlink()
    with pytest.raises(CameraError, match=r"copy\.mp4"):
        opener()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("camera:x", {}, "camera:x: not a camera"),
        ("camera:-1", {}, "not a camera"),
        ("play:", {}, "not a camera"),
        ("play:absent.mp4", {}, "absent.mp4: no such file"),
        ("loop:text.mp4", {}, "text.mp4: cannot be decoded"),
        ("play:still.png", {}, "a picture cannot be played"),
        ("picamera", {"rotation": 45}, "0, 90, 180 or 270"),
        ("picamera", {"rate": 0}, "1 to 120"),
    ],
)
def test_what_waiting_cannot_mend_is_refused_at_once(tmp_path, monkeypatch, name, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.mp4").write_text("words")
    toys.write_still(tmp_path / "still.png", toys.picture())
    assert is_live(name)
    with pytest.raises(EgologError, match=cause) as refusal:
        camera_opener(name, **options)
    assert not isinstance(refusal.value, CameraError)


def test_files_are_not_live_and_asking_loads_no_video_library():
    assert not any(map(is_live, ["camera.mp4", "picamera.mp4", "play/a.mp4"]))
    code = "import sys, egolog.sources.live.opening; print({'av', 'picamera2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
