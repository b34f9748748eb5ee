"""A test card, and the real picamera2 package around a double of its one hardware class."""

import sys
import time
from enum import Enum
from fractions import Fraction
from importlib import import_module
from importlib.util import find_spec
from threading import Event
from types import SimpleNamespace
from unittest.mock import MagicMock, create_autospec, patch

import av
import cv2
import numpy as np
import pytest

IMX708 = [
    {"size": (1536, 864), "bit_depth": 10, "fps": 120.1, "crop_limits": (768, 432, 3072, 1728)},
    {"size": (2304, 1296), "bit_depth": 10, "fps": 56.0, "crop_limits": (0, 0, 4608, 2592)},
    {"size": (4608, 2592), "bit_depth": 10, "fps": 14.3, "crop_limits": (0, 0, 4608, 2592)},
]
LUMA_WEIGHTS = {"Rec601": (0.114, 0.587, 0.299), "Rec709": (0.0722, 0.7152, 0.2126)}  # B, G, R
PADDING = 64


def draw_card(size):
    """Return an asymmetric (height, width, 3) BGR image of strong, slowly blending colours."""
    corners = [
        [(40, 40, 215), (40, 215, 40), (225,) * 3],
        [(215, 60, 40), (25,) * 3, (40, 200, 215)],
    ]
    return cv2.resize(np.array(corners, np.uint8), size)


def to_yuv(image, matrix, full_range=False):
    """Return full-size Y, U and V planes, by the standards' own formulas."""
    weights = LUMA_WEIGHTS[matrix]
    luma = image @ np.array(weights)
    u, v = ((image[..., at] - luma) / (2 * (1 - weights[at])) for at in (0, 2))
    black, white, swing = (0, 255, 255) if full_range else (16, 235, 224)
    planes = black + luma * (white - black) / 255, 128 + u * swing / 255, 128 + v * swing / 255
    return [plane.round().astype(np.uint8) for plane in planes]


@pytest.fixture
def card():
    return SimpleNamespace(draw=draw_card, to_yuv=to_yuv)


@pytest.fixture
def until():
    """Waits for a function to return something true, and returns that."""

    def wait(function):
        deadline = time.monotonic() + 20
        while not (result := function()):
            assert time.monotonic() < deadline
            time.sleep(0.002)
        return result

    return wait


class _Open(type):
    def __getattr__(cls, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return MagicMock()


def _mock_libcamera():
    libcamera = MagicMock()
    for name in ("Transform", "ColorSpace", "Size", "Rectangle"):  # picamera2 patches these
        setattr(libcamera, name, _Open(name, (SimpleNamespace,), {"__hash__": object.__hash__}))
    libcamera.ColorSpace.YcbcrEncoding = Enum("YcbcrEncoding", list(LUMA_WEIGHTS))
    libcamera.ColorSpace.Range = Enum("Range", ["Limited", "Full"])
    return libcamera


@pytest.fixture(scope="module")
def picamera2():
    """Import the real picamera2, on mocks of the compiled modules that only a Pi has."""
    if not find_spec("picamera2"):
        pytest.skip("picamera2 is not installed; .ci/run shows how to install it without a Pi")
    mocks = {"libcamera": _mock_libcamera(), "kms": MagicMock(), "prctl": MagicMock()}
    sys.modules.update(mocks)
    yield import_module("picamera2")
    for name in list(sys.modules):
        if name.startswith((*mocks, "picamera2", "egolog.sources.live.pi")):
            del sys.modules[name]


@pytest.fixture
def board(picamera2):
    """A Camera Module 3 looking at the card. It makes one frame for each entry of `ticks`."""
    pi = import_module("egolog.sources.live.pi")
    made = Board(picamera2)
    with patch.object(pi, "Picamera2", made.camera_class()):
        yield made
    made.unstuck.set()


class Board:
    def __init__(self, picamera2):
        self.calls = create_autospec(picamera2.Picamera2, instance=True)  # refuses wrong arguments
        self._request_class = picamera2.CompletedRequest
        self.ticks = [0]  # frame numbers, at 15 a second
        self.matrix, self.full_range, self.flips = "Rec709", False, True
        self.connected, self.busy = True, False
        self.unstuck = Event()
        self.unstuck.set()
        self.held = self.jobs = 0
        self.encoder = self.pipe = None
        self.start_us = round(time.monotonic() * 1e6)
        calls = self.calls
        calls.sensor_resolution, calls.sensor_modes = (4608, 2592), IMX708
        calls.camera_properties = {"Model": "imx708", "ColorFilterArrangement": 0}
        calls.camera_controls = dict.fromkeys(
            ["FrameDurationLimits", "AeExposureMode", "AfMode", "LensPosition"]
        )
        calls.create_video_configuration.side_effect = dict
        calls.camera_configuration.side_effect = lambda: self.granted
        for name in (
            *("configure", "capture_request", "wait", "cancel_all_and_flush", "stop"),
            *("start_encoder", "stop_encoder"),
        ):
            getattr(calls, name).side_effect = getattr(self, f"_{name}")

    def camera_class(self):
        board = self

        class Picamera2:
            global_camera_info = staticmethod(lambda: [{"Num": 0}] * board.connected)

            def __init__(self):
                if board.busy:
                    self.notifyme_w = board.pipe
                    raise RuntimeError("incomplete") from RuntimeError("Device or resource busy")

            def __getattr__(self, name):
                return getattr(board.calls, name)

        return Picamera2

    def _configure(self, config):
        libcamera = sys.modules["libcamera"]
        colours = SimpleNamespace(
            ycbcrEncoding=libcamera.ColorSpace.YcbcrEncoding[self.matrix],
            range=libcamera.ColorSpace.Range["Full" if self.full_range else "Limited"],
        )
        transform = config["transform"] if self.flips else SimpleNamespace(hflip=0, vflip=0)
        self.asked = config
        self.granted = config | {"colour_space": colours, "transform": transform}
        # Smaller than was asked for: libcamera may do that, and it keeps the tests quick.
        self.granted["main"] = config["main"] | {"size": (320, 180)}
        self.granted["lores"] = config["lores"] | {"size": (160, 90)}

    def _pixels(self, stream):
        """Return (height * 3 / 2, stride) YUV420 with white padding, like `make_array`."""
        width, height = self.granted[stream]["size"]
        image = draw_card((width, height))
        if self.granted["transform"].hflip:
            image = image[::-1, ::-1]
        y, u, v = to_yuv(image, self.matrix, self.full_range)
        planes = [y, *(cv2.resize(plane, (width // 2, height // 2)) for plane in (u, v))]
        padded = [
            np.pad(plane, [(0, 0), (0, PADDING * plane.shape[1] // width)], constant_values=255)
            for plane in planes
        ]
        return np.concatenate([plane.ravel() for plane in padded]).reshape(-1, width + PADDING)

    def _capture_request(self, wait):
        assert wait is False
        self.jobs += 1

    def _wait(self, job, timeout):
        if not self.ticks:
            time.sleep(min(timeout, 0.002))
            raise TimeoutError
        self.jobs, self.held = self.jobs - 1, self.held + 1
        stamp_us = self.start_us + round(self.ticks.pop(0) * 1e6 / 15)
        if self.encoder:
            self._encode(stamp_us)
        request = MagicMock(spec=self._request_class)
        request.get_metadata.return_value = {"SensorTimestamp": stamp_us * 1000}
        request.make_array.side_effect = self._pixels
        request.release.side_effect = lambda: setattr(self, "held", self.held - 1)
        return request

    def _cancel_all_and_flush(self):
        self.jobs = 0

    def _stop(self):
        assert self.jobs == 0, "the real one would wait for ever"
        self.unstuck.wait()
        self.stopped = True

    def _start_encoder(self, encoder, output, name):
        """x264 stands in for the hardware, and states the wrong colours as that may."""
        encoder.output = output
        codec = self._codec = av.CodecContext.create("libx264", "w")
        codec.width, codec.height = self.granted[name]["size"]
        codec.pix_fmt, codec.time_base, codec.gop_size = "yuv420p", Fraction(1, 15), encoder.iperiod
        codec.color_range, codec.colorspace, codec.thread_count = 2, 5, 1
        codec.options = {"preset": "ultrafast", "tune": "zerolatency", "qp": "15"}
        self.encoder = encoder

    def _stop_encoder(self, encoder):
        assert encoder is self.encoder
        self.encoder = None

    def _encode(self, stamp_us):
        encoder = self.encoder
        encoder.firsttimestamp = encoder.firsttimestamp or stamp_us
        picture = av.VideoFrame.from_numpy_buffer(self._pixels("main"), "yuv420p", 320)
        for packet in self._codec.encode(picture):
            encoder.outputframe(
                bytes(packet), packet.is_keyframe, stamp_us - encoder.firsttimestamp
            )
