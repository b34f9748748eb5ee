"""Test the Pi camera against a double whose calls are checked by picamera2's real signatures."""

import inspect
import os
import sys
from contextlib import closing
from importlib import import_module
from queue import Queue
from threading import Event
from unittest.mock import Mock

import numpy as np
import pytest

from egolog.errors import EgologError
from egolog.motion.view import analysis_sizes
from egolog.schema.recipe import Analysis
from egolog.sources.files import read_frames
from egolog.sources.live import threaded
from egolog.sources.live.camera import CameraError, CameraStuckError
from egolog.sources.live.opening import camera_opener
from egolog.sources.live.segment import SegmentWriter


def opened(**options):
    return closing(camera_opener("picamera", **options)())


def step(board, camera, tick):
    board.ticks.append(tick)
    return camera.frame(20)


def start_filming(board, camera, until, tick):
    """Switch the encoder on, and consume the one frame that it needs to start."""
    until(lambda: board.jobs)
    earlier = board.encoder
    camera.set_encoding(True)
    step(board, camera, tick)
    until(lambda: board.encoder not in (None, earlier))


def test_it_asks_for_the_whole_view_a_fixed_rate_and_a_fixed_focus(board):
    with opened(rate=10):
        asked = board.asked
    assert asked["sensor"] == {"output_size": (2304, 1296), "bit_depth": 10}
    assert asked["main"] == {"size": (1280, 720), "format": "YUV420"}
    assert asked["lores"] == {"size": (512, 288), "format": "YUV420"}
    controls = sys.modules["libcamera"].controls
    assert asked["controls"] == {
        "FrameDurationLimits": (100_000, 100_000),
        "AeExposureMode": controls.AeExposureModeEnum.Short,
        "AfMode": controls.AfModeEnum.Manual,
        "LensPosition": 2.0,
    }


def test_a_fixed_lens_is_not_told_to_focus(board):
    board.calls.camera_controls = {"FrameDurationLimits": None}
    with opened():
        assert list(board.asked["controls"]) == ["FrameDurationLimits"]


@pytest.mark.parametrize("sensor", [(2304, 1296), (1640, 1232), (2028, 1520), (1296, 972)])
def test_both_streams_are_analysed_alike_and_never_enlarged(picamera2, sensor):
    main, lores = import_module("egolog.sources.live.pi_setup").stream_sizes(sensor)
    analysed, _ = analysis_sizes(lores, Analysis())
    assert analysed == analysis_sizes(main, Analysis())[0]
    assert np.all(np.less_equal(analysed, lores))
    assert main[0] / main[1] == pytest.approx(sensor[0] / sensor[1], rel=0.005)
    assert main[0] * main[1] <= 1280 * 720


@pytest.mark.parametrize(
    ("rotation", "flips", "matrix", "full_range"),
    [
        (0, True, "Rec709", False),
        (90, True, "Rec601", False),
        (180, True, "Rec709", False),
        (180, False, "Rec709", True),
        (270, True, "Rec601", True),
    ],
)
def test_live_and_recorded_frames_both_show_the_card_upright(
    board, card, until, tmp_path, rotation, flips, matrix, full_range
):
    board.flips, board.matrix, board.full_range = flips, matrix, full_range
    with opened(rotation=rotation) as camera:
        camera.frame(20)
        start_filming(board, camera, until, 1)
        live = step(board, camera, 2)
        (packet,) = camera.packets()
    assert board.asked["transform"].vflip == (rotation == 180)
    assert packet.time == pytest.approx(live.time, abs=1e-6)
    with closing(SegmentWriter(tmp_path / "a.mkv", packet, {})) as segment:
        segment.write(packet)
    (recorded,) = read_frames(tmp_path / "a.mkv")

    truth = np.rot90(card.draw((80, 45)), -rotation // 90)
    size = truth.shape[1], truth.shape[0]
    assert live.size == (2 * size[0], 2 * size[1])
    assert recorded.size == (4 * size[0], 4 * size[1])
    seen, kept = live.bgr(size).astype(float), recorded.bgr(size).astype(float)
    for difference in (seen - truth, kept - truth, seen - kept):
        assert np.abs(difference).mean() < 1.5  # the wrong matrix gives 4 or more


def test_frames_lost_by_the_camera_or_by_a_slow_reader_are_counted(board, until):
    with opened() as camera:
        first = camera.frame(20)
        board.ticks += [1, 2, 5]
        until(lambda: camera.dropped == 4)
        assert camera.frame(20).time - first.time == pytest.approx(5 / 15, abs=1e-5)
        assert camera.frame(0) is None
    assert board.held == 0


def test_a_stalled_camera_times_out_piles_up_no_jobs_and_still_stops(board):
    with opened() as camera:
        camera.frame(20)
        assert [camera.frame(0.01) for _ in range(3)] == [None] * 3
        assert board.jobs <= 1
    assert board.stopped
    board.calls.close.assert_called_once()
    board.ticks.append(1)
    with opened() as camera:
        assert camera.frame(20)


def test_a_hang_in_the_driver_is_left_behind_and_reported(board, monkeypatch, until):
    monkeypatch.setattr(threaded, "_CLOSING_S", 0.01)
    board.unstuck.clear()
    with opened():
        pass
    with pytest.raises(CameraStuckError, match="restart egolog"):
        opened()
    board.unstuck.set()
    until(lambda: not threaded._unfinished["picamera"].is_alive())
    board.ticks.append(1)
    with opened() as camera:
        assert camera.frame(20)


def test_a_camera_that_never_starts_is_refused_and_released(board, monkeypatch):
    monkeypatch.setattr(threaded, "_OPENING_S", 0.05)
    board.ticks.clear()
    with pytest.raises(CameraError, match="picamera: no picture came"):
        opened()
    board.calls.close.assert_called_once()


def test_each_filming_starts_at_a_keyframe_and_keeps_nothing_of_the_last(board, until):
    with opened() as camera:
        camera.frame(20)
        assert board.encoder is None
        start_filming(board, camera, until, 1)
        step(board, camera, 2)
        camera.set_encoding(False)
        assert camera.packets() == []
        start_filming(board, camera, until, 3)
        camera.set_encoding(True)
        times = [step(board, camera, tick).time for tick in range(4, 21)]
        packets = camera.packets()
    assert [packet.time for packet in packets] == pytest.approx(times, abs=1e-6)
    assert [at for at, packet in enumerate(packets) if packet.keyframe] == [0, 15]
    assert board.encoder is None


def test_the_software_encoder_of_the_pi_5_takes_the_same_arguments(picamera2):
    signature = inspect.signature(picamera2.encoders.LibavH264Encoder)
    assert {"bitrate", "repeat", "iperiod", "framerate"} <= set(signature.parameters)


def test_an_encoder_that_cannot_start_is_reported_and_can_be_tried_again(board, until):
    working = board.calls.start_encoder.side_effect
    board.calls.start_encoder.side_effect = PermissionError(13, "Permission denied")
    with opened() as camera:
        camera.frame(20)
        camera.set_encoding(True)
        step(board, camera, 1)
        assert "Permission denied" in until(camera.encoder_failure)
        assert step(board, camera, 2)
        board.calls.start_encoder.side_effect = working
        camera.set_encoding(False)
        start_filming(board, camera, until, 3)
        step(board, camera, 4)
        assert (camera.packets()[0].keyframe, camera.encoder_failure()) == (True, None)
    assert board.stopped


@pytest.mark.parametrize("call", ["start_encoder", "stop_encoder"])
def test_an_encoder_that_hangs_stops_neither_frames_nor_closing(board, until, call):
    released, hanging = Event(), getattr(board.calls, call)
    hanging.side_effect = lambda *_, **__: released.wait(20)
    with opened() as camera:
        camera.frame(20)
        for tick in range(1, 7):
            camera.set_encoding(tick < 3)
            assert step(board, camera, tick)
        until(lambda: hanging.called)
    assert board.stopped
    released.set()


def test_a_hardware_encoder_keeps_few_buffers_and_raises_nothing(board, until):
    with opened() as camera:
        camera.frame(20)
        start_filming(board, camera, until, 1)
        encoder = board.encoder
        encoder._running, encoder.buf_frame = True, Queue()
        encoder._encode = lambda _, request: encoder.buf_frame.put(request)
        for request in range(6):
            encoder.encode("main", request)
        assert encoder.buf_frame.qsize() == 3
        encoder.buf_frame, encoder._encode = Queue(), Mock(side_effect=OSError(5, "I/O error"))
        encoder.encode("main", 6)
        encoder._running = False
        assert "I/O error" in camera.encoder_failure()


def test_a_missing_camera_is_named(board):
    board.connected = False
    with pytest.raises(CameraError, match=r"no camera was found.*rpicam-hello"):
        opened()


def test_a_busy_camera_is_named_and_leaks_no_descriptor(board):
    reading, board.pipe = os.pipe()
    os.set_blocking(reading, False)
    board.busy = True
    with pytest.raises(CameraError, match="Device or resource busy"):
        opened()
    with os.fdopen(reading, "rb") as pipe:
        assert pipe.read() == b""  # None while the other end is open


def test_without_picamera2_the_remedy_is_given_at_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    monkeypatch.delitem(sys.modules, "egolog.sources.live.pi", raising=False)
    with pytest.raises(EgologError, match="python3-picamera2") as refusal:
        camera_opener("picamera")
    assert not isinstance(refusal.value, CameraError)
