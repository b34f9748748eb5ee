"""Capture from a Raspberry Pi camera through picamera2."""

import atexit
import gc
import os
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any

import libcamera
from picamera2 import Picamera2
from picamera2.encoders import H264Encoder
from picamera2.outputs import Output

from egolog.sources.live.camera import Packet, StreamFormat
from egolog.sources.live.encoder_thread import ThreadedEncoder
from egolog.sources.live.packets import BITRATE, PacketQueue
from egolog.sources.live.pi_setup import configuration
from egolog.sources.live.threaded import ThreadedCamera
from egolog.sources.live.timing import SensorClock, frames_missed
from egolog.sources.live.yuv import YuvFrame
from egolog.sources.pixel_format import BT601, BT709

_POLL_S = 0.2
_MAX_HELD_BUFFERS = 3  # of the camera's six


class PiCamera(ThreadedCamera):
    _remedy = (
        "check its cable, that no other program is using it, and `rpicam-hello --list-cameras`"
    )

    def __init__(self, rotation: int, rate: float) -> None:
        super().__init__("picamera")
        self._rotation, self._rate = rotation, rate
        self._clock = SensorClock()

    def _capture(self) -> None:
        try:
            self._use_camera()
        finally:
            gc.collect()  # picamera2 leaves its descriptors and buffers in reference cycles

    def _use_camera(self) -> None:
        camera = self._acquire()
        with ExitStack() as stack:  # every step of stopping is tried, last first
            stack.callback(camera.close)
            stack.callback(camera.stop)
            encoding = stack.enter_context(ExitStack())
            # A capture that is still waiting would block `stop` for as long as no frame comes.
            stack.callback(camera.cancel_all_and_flush)
            camera.configure(configuration(camera, self._rotation == 180, self._rate))
            camera.start()
            self._stream(camera, encoding)

    def _acquire(self) -> Any:
        os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
        if not Picamera2.global_camera_info():
            raise self._error("no camera was found")
        camera = Picamera2.__new__(Picamera2)
        try:
            camera.__init__()
        except Exception:
            # picamera2 leaves this pipe open, and retrying all day would use up every descriptor.
            with suppress(AttributeError):
                os.close(camera.notifyme_w)
            raise
        atexit.unregister(camera.close)  # it can hang, unlike our own `close`
        return camera

    def _stream(self, camera: Any, encoding: ExitStack) -> None:
        granted = camera.camera_configuration()  # libcamera adjusts requests silently
        if granted["lores"]["format"] != "YUV420":
            raise self._error(f"the camera gives {granted['lores']['format']}, not YUV420")
        # Flipping in the sensor is free. Any remaining rotation is done in software.
        flipped = granted["transform"].hflip and granted["transform"].vflip
        mounting = (self._rotation - 180 * flipped) % 360
        stream_format = _stream_format(granted["colour_space"], mounting, self._rate)
        encoder = encoding.enter_context(_PiEncoder(camera, stream_format, self._clock))
        before = None
        while request := self._next_request(camera):
            try:
                metadata, pixels = request.get_metadata(), request.make_array("lores")
            finally:
                request.release()
            time = self._clock.time_of(metadata["SensorTimestamp"] / 1e9)
            period = metadata.get("FrameDuration", 0) / 1e6 or 1 / self._rate
            frame = YuvFrame(pixels, granted["lores"]["size"][0], time, stream_format)
            self._deliver(frame, frames_missed(before, time, period))
            before = time
            encoder.follow(self._queue)

    def _next_request(self, camera: Any) -> Any:
        """Return the next completed capture request, or None once the camera is closing.

        One job is polled repeatedly, because every job that timed out would stay queued.
        """
        job = camera.capture_request(wait=False)
        while not self._closing.is_set():
            with suppress(TimeoutError):
                return camera.wait(job, timeout=_POLL_S)
        return None


class _PiEncoder(ThreadedEncoder):
    """Starts and stops picamera2's encoder, which takes its frames from the camera itself."""

    def __init__(self, camera: Any, stream_format: StreamFormat, clock: SensorClock) -> None:
        super().__init__()
        self._camera, self._stream_format, self._clock = camera, stream_format, clock

    def _encode(self, queue: PacketQueue, inbox: SimpleQueue[None]) -> None:
        try:
            with ExitStack() as stack:
                self._start(queue, stack)
                inbox.get()
        finally:
            gc.collect()  # picamera2 leaves the encoder's memory in cycles too

    def _start(self, queue: PacketQueue, stack: ExitStack) -> None:
        """Start a new encoder, which begins with a keyframe. Forcing one would crash a Pi 5's."""
        encoder = _GuardedEncoder(queue, round(self._stream_format.rate))
        # A start that fails half way leaves the hardware encoder's thread running.
        stack.callback(lambda: encoder.running and encoder.stop())
        output = _QueueOutput(encoder, queue, self._stream_format, self._clock)
        self._camera.start_encoder(encoder, output, name="main")
        stack.callback(self._camera.stop_encoder, encoder)


class _GuardedEncoder(H264Encoder):  # type: ignore[misc]
    """An encoder that can neither end picamera2's capture thread nor take all of its buffers."""

    def __init__(self, queue: PacketQueue, rate: int) -> None:
        super().__init__(bitrate=BITRATE, repeat=True, iperiod=rate, framerate=rate)
        self.threads = 1  # on a Pi 5 it is x264, where each thread costs memory and delay
        self._packet_queue = queue

    def encode(self, stream: Any, request: Any) -> None:
        held = getattr(self, "buf_frame", None)  # the frames inside a hardware encoder
        if self._packet_queue.failure or (held and held.qsize() >= _MAX_HELD_BUFFERS):
            return
        try:
            super().encode(stream, request)
        except Exception as error:
            self._packet_queue.fail(error)


def _stream_format(colours: Any, mounting: int, rate: float) -> StreamFormat:
    kinds = libcamera.ColorSpace
    is_601 = colours is not None and colours.ycbcrEncoding == kinds.YcbcrEncoding.Rec601
    is_full = colours is not None and colours.range == kinds.Range.Full
    return StreamFormat(rate, -mounting // 90 % 4, BT601 if is_601 else BT709, is_full)


class _QueueOutput(Output):  # type: ignore[misc]
    """A picamera2 output that copies packets to a queue.

    It does nothing more, because it runs on picamera2's threads, which any exception would end.
    """

    def __init__(
        self, encoder: Any, queue: PacketQueue, stream_format: StreamFormat, clock: SensorClock
    ) -> None:
        super().__init__()
        self._encoder, self._queue, self._stream_format, self._clock = (
            encoder,
            queue,
            stream_format,
            clock,
        )

    def outputframe(
        self,
        frame: bytes,
        keyframe: bool = True,
        timestamp: int | None = None,
        packet: object = None,
        audio: bool = False,
    ) -> None:
        """Queue one packet. `timestamp` is in microseconds from the encoder's first frame."""
        first = self._encoder.firsttimestamp
        if first is not None and timestamp is not None:
            time = (first + timestamp) / 1e6 + self._clock.offset
            self._queue.add(Packet(bytes(frame), time, bool(keyframe), self._stream_format))
