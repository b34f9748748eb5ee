"""Test the USB camera against a double of OpenCV's capture and a plain file for its device."""

import time
from contextlib import closing
from queue import Empty, Queue

import cv2
import numpy as np
import pytest

from egolog.sources.files import read_frames
from egolog.sources.live.camera import CameraError
from egolog.sources.live.segment import SegmentWriter
from egolog.sources.live.usb import UsbCamera

SIZE = (128, 96)


class Webcam:
    """A fake capture at 30 frames a second. `ticks` holds frame numbers, and None unplugs it."""

    def __init__(self, card, fourcc):
        self.ticks, self.damaged, self.released = Queue(), set(), False
        self.ticks.put(0)
        self._start, self._image = time.monotonic(), card.draw(SIZE)
        y, u, v = card.to_yuv(self._image, "Rec601")
        self._yuyv = np.dstack([y, np.where(np.arange(SIZE[0]) % 2, v, u)])
        self._properties = {
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*fourcc),
            cv2.CAP_PROP_FRAME_HEIGHT: SIZE[1],
            cv2.CAP_PROP_FPS: 30,
        }

    def isOpened(self):  # noqa: N802
        return True

    def set(self, name, value):
        return self._properties.setdefault(name, value) == value

    def get(self, name):
        return float(self._properties[name])

    def grab(self):
        try:
            self._tick = self.ticks.get(timeout=3)
        except Empty:
            return False
        self._properties[cv2.CAP_PROP_POS_MSEC] = 1000 * (self._start + (self._tick or 0) / 30)
        return self._tick is not None

    def retrieve(self):
        if self._tick in self.damaged:
            return False, None
        converts = self._properties.get(cv2.CAP_PROP_CONVERT_RGB, True)
        return True, self._image if converts else self._yuyv.reshape(1, -1)

    def release(self):
        self.released = True


@pytest.fixture
def plug_in(card, tmp_path, monkeypatch):
    made = []

    def plug(fourcc="YUYV", rotation=0):
        webcam, device = Webcam(card, fourcc), tmp_path / "video0"
        device.touch()
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: webcam)
        made.append((webcam, UsbCamera("camera:0", device, rotation, 15).open()))
        return made[-1]

    yield plug
    for webcam, camera in made:
        webcam.ticks.put(None)
        camera.close()


@pytest.mark.parametrize("fourcc", ["YUYV", "MJPG"])
def test_live_and_recorded_frames_both_show_the_card(plug_in, card, until, tmp_path, fourcc):
    webcam, camera = plug_in(fourcc, rotation=270)
    camera.frame(20)
    camera.set_encoding(True)
    webcam.ticks.put(2)
    live, (packet,) = camera.frame(20), until(camera.packets)
    with closing(SegmentWriter(tmp_path / "a.mkv", packet, {})) as segment:
        segment.write(packet)
    (recorded,) = read_frames(tmp_path / "a.mkv")
    assert (packet.time, live.size, recorded.size) == (live.time, (96, 128), (96, 128))
    truth = np.rot90(card.draw((64, 48))).astype(float)
    for frame in (live, recorded):
        assert np.abs(frame.bgr((48, 64)) - truth).mean() < 2.5


def test_thinning_is_no_loss_but_damage_and_a_slow_reader_are(plug_in, until):
    webcam, camera = plug_in()
    first = camera.frame(20)
    webcam.damaged.add(4)
    for tick in range(1, 9):
        webcam.ticks.put(tick)
    webcam.ticks.put(None)
    until(lambda: webcam.released)
    assert camera.frame(0).time - first.time == pytest.approx(8 / 30)
    assert camera.dropped == 3  # 2 and 6 went uncollected, and 4 was damaged


def test_an_unplugged_camera_is_released_and_reported(plug_in):
    webcam, camera = plug_in()
    camera.frame(20)
    assert camera.frame(0.01) is None
    webcam.ticks.put(None)
    with pytest.raises(
        CameraError, match=r"camera:0: .* stopped sending pictures; check its cable"
    ):
        camera.frame(20)
    assert webcam.released


def test_the_real_opencv_refuses_what_is_absent_or_no_camera(tmp_path):
    device = tmp_path / "video7"
    with pytest.raises(CameraError, match=r"there is no .*video7; plug the camera in"):
        UsbCamera("camera:7", device, 0, 15).open()
    device.write_text("not a camera")
    with pytest.raises(CameraError, match="is not a camera"):
        UsbCamera("camera:7", device, 0, 15).open()
