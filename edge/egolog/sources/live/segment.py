"""Write a camera's packets to a Matroska file that survives a crash or a power cut."""

import errno
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
from av.bitstream import BitStreamFilterContext

from egolog.sources.live.camera import Packet

_TICK = Fraction(1, 1000)  # Matroska's own
# The muxer holds a cluster in memory until the next begins, by default for up to 5 s.
_FLUSH_OPTIONS = {"cluster_time_limit": "500", "flush_packets": "1"}


class SegmentWriter:
    """Writes a new file that only its owner can read.

    `first` must be a keyframe. It sets the file's time 0, and must still be passed to `write`.
    Matroska returns tag names in capitals, except `title` and `creation_time`. Every failure is an
    OSError, and the file then keeps what was written before it.
    """

    def __init__(self, path: Path, first: Packet, tags: Mapping[str, str]) -> None:
        if not first.keyframe:
            raise ValueError("a segment must start at a keyframe")
        self._path, self._start, self._last_tick = path, first.time, -1
        stream_format = first.stream_format
        # Decoders believe the SPS over the container, so the colours are stated there.
        self._colours = BitStreamFilterContext(
            f"h264_metadata=matrix_coefficients={stream_format.matrix}"
            f":video_full_range_flag={stream_format.full_range:d}",
            "h264",
        )
        with self._reporting(), ExitStack() as on_failure, ExitStack() as stack:
            # FFmpeg reads the size and the parameter sets from the keyframe.
            with av.open(io.BytesIO(self._data(first)), "r", format="h264") as sample:
                self._file = stack.enter_context(io.FileIO(path, "x", opener=_owner_only))
                # Each new attempt would otherwise leave another file without a picture.
                on_failure.callback(path.unlink, missing_ok=True)
                stack.callback(os.fsync, self._file)
                self._container = stack.enter_context(
                    av.open(self._file, "w", format="matroska", container_options=_FLUSH_OPTIONS)
                )
                self._stream = self._container.add_stream_from_template(
                    sample.streams.video[0], opaque=True
                )
            self._stream.codec_context.framerate = Fraction(stream_format.rate).limit_denominator(
                1001
            )
            if stream_format.quarter_turns:
                self._stream.set_display_rotation(90 * stream_format.quarter_turns)
            self._container.metadata.update(tags)
            self._container.start_encoding()
            _sync_folder(path.parent)
            self._open = stack.pop_all()
            on_failure.pop_all()

    def write(self, packet: Packet) -> None:
        """Write one packet. At each keyframe, everything before it is synced to the disk."""
        self._last_tick = max(round((packet.time - self._start) / _TICK), self._last_tick + 1)
        with self._reporting():
            muxed = av.Packet(self._data(packet))
            muxed.stream, muxed.time_base = self._stream, _TICK
            muxed.pts = muxed.dts = self._last_tick
            muxed.duration = round(1 / packet.stream_format.rate / _TICK)
            muxed.is_keyframe = packet.keyframe
            self._container.mux(muxed)
            if packet.keyframe:
                os.fsync(self._file)

    def close(self) -> None:
        """Finish the file. It is released even if that fails; closing again does nothing."""
        with self._reporting():
            self._open.close()

    def _data(self, packet: Packet) -> bytes:
        if not packet.keyframe:
            return packet.data
        return b"".join(map(bytes, self._colours.filter(av.Packet(packet.data))))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None
        except av.FFmpegError as error:
            raise OSError(errno.EIO, error.strerror, str(self._path)) from None


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _sync_folder(folder: Path) -> None:
    """Sync the folder to the disk, so that a power cut cannot lose a new file's name."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some filesystems cannot; a failing disk shows at the next write
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
