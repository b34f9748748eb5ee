"""Capture from a USB camera through OpenCV's V4L2 backend.

OpenCV waits for a frame with a timeout and keeps four buffers. FFmpeg's backend blocks in the
driver with no timeout, and asks for 256 buffers.
"""

import os
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
from av import VideoFrame

from egolog.sources.decoded import DecodedFrame
from egolog.sources.live.encoder import SoftwareEncoder
from egolog.sources.live.scalers import ScalerCache
from egolog.sources.live.threaded import ThreadedCamera
from egolog.sources.live.timing import RateLimiter, SensorClock, frames_missed
from egolog.sources.pixel_format import BT601

# Nearly every camera has this mode, it fits USB 2 at full rate, and it needs no decoding.
_YUYV, _WIDTH, _HEIGHT = cv2.VideoWriter.fourcc(*"YUYV"), 640, 480
_SELECT_TIMEOUT_S = 3  # shorter than `close` waits, and longer than a camera takes to start


class UsbCamera(ThreadedCamera):
    _remedy = "check its cable, and that no other program is using it"

    def __init__(self, name: str, device: Path, rotation: int, rate: float) -> None:
        super().__init__(name)
        self._device, self._rotation, self._rate = device, rotation, rate

    def _capture(self) -> None:
        limiter, clock, scalers = RateLimiter(self._rate), SensorClock(), ScalerCache()
        with ExitStack() as stack:
            encoder = stack.enter_context(SoftwareEncoder(self._rate))
            capture = self._open_device()
            stack.callback(capture.release)
            raw_height = self._configure(capture)
            granted = capture.get(cv2.CAP_PROP_FPS)
            period, before = 1 / (min(granted, self._rate) if granted > 0 else self._rate), None
            while not self._closing.is_set():
                if not capture.grab():
                    raise self._error("the camera has stopped sending pictures")
                time = clock.time_of(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
                if limiter.keeps(time) and (picture := _picture(capture, raw_height)):
                    frame = DecodedFrame(picture, time, 1, scalers, self._rotation)
                    encoder.offer(frame, self._queue)
                    self._deliver(frame, frames_missed(before, time, period))
                    before = time

    def _open_device(self) -> cv2.VideoCapture:
        # OpenCV gives no cause when it fails.
        if not self._device.exists():
            self._remedy = "plug the camera in, or find its number with `v4l2-ctl --list-devices`"
            raise self._error(f"there is no {self._device}")
        if not os.access(self._device, os.R_OK | os.W_OK):
            self._remedy = "add this user to the group `video`"
            raise self._error(f"{self._device} may not be opened")
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(_SELECT_TIMEOUT_S))
        capture = cv2.VideoCapture(str(self._device), cv2.CAP_V4L2)
        if not capture.isOpened():
            self._remedy = "stop any program that uses it; for a ribbon-cable camera, use picamera"
            raise self._error(f"{self._device} is busy, or is not a camera")
        return capture

    def _configure(self, capture: cv2.VideoCapture) -> int | None:
        """Request YUYV, and return the pictures' height, or None if OpenCV must convert them."""
        capture.set(cv2.CAP_PROP_FOURCC, _YUYV)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, _WIDTH)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, _HEIGHT)
        capture.set(cv2.CAP_PROP_FPS, self._rate)
        if capture.get(cv2.CAP_PROP_FOURCC) == _YUYV and capture.set(cv2.CAP_PROP_CONVERT_RGB, 0):
            return round(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        return None


def _picture(capture: cv2.VideoCapture, raw_height: int | None) -> VideoFrame | None:
    """Return the grabbed frame, or None if it arrived damaged."""
    try:
        found, pixels = capture.retrieve()
        if not found:
            return None
        if raw_height is None:
            return VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), format="bgr24")
        rows = np.asarray(pixels, np.uint8).reshape(raw_height, -1, 2)
        picture = VideoFrame.from_ndarray(rows, format="yuyv422")
    except (cv2.error, ValueError):
        return None
    picture.colorspace = BT601  # USB video's default, at any size
    return picture
