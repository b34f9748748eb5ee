"""Safe opening of video files, and reading of their headers."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from egolog.errors import EgologError

MOST_PIXELS = 40_000_000  # of a frame; 8K has 35 million
ASSUMED_RATE = 30  # frames a second of a raw stream that states none: a Raspberry Pi's default

_READING = {
    # Only formats that hold their own pictures: no playlist, which could name other files or hosts.
    "protocol_whitelist": "file",
    "format_whitelist": "asf,avi,flv,h264,hevc,matroska,mov,mpeg,mpegts,mpegvideo,ogg",
    "framerate": str(ASSUMED_RATE),
}
_DECODING = {"max_pixels": str(MOST_PIXELS)}
# Cameras write tags that are not UTF-8. PyAV 18 must be told to allow them; 19 has no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}

# Only raw streams take `framerate`, and PyAV 19.2 warns of it for every other file.
warnings.filterwarnings("ignore", r"The demuxer did not use these options: \{'framerate': '\d+'\}")


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open a video, and yield its container and main video track, or raise EgologError."""
    try:
        # Without the prefix, FFmpeg takes a name like "tcp:1.mp4" for an address.
        container: InputContainer = av.open(
            f"file:{path.absolute()}",
            "r",
            options=_DECODING,  # opening a file tries out its decoder
            container_options=_READING,
            **_ANY_TAGS,
        )
    except av.FFmpegError:
        raise EgologError(
            f"{path}: cannot be decoded: not a video in a known format, or its header is damaged "
            "or was never written"
        ) from None
    with container:
        yield container, _video_stream(container, path)


def stated_length(container: InputContainer, stream: VideoStream) -> float | None:
    """Return the length in seconds that the header states. A damaged file may be shorter."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration else None


def rate_is_assumed(stream: VideoStream) -> bool:
    """Return whether this is a raw stream that states no frame rate."""
    return stream.container.format.name in ("h264", "hevc") and not stream.codec_context.framerate


def _video_stream(container: InputContainer, path: Path) -> VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream):
        raise EgologError(f"{path}: the file has no video track")
    if (codec := stream.codec_context) is None:
        raise EgologError(f"{path}: the video's codec is not supported; convert it to H.264")
    if codec.width * codec.height > MOST_PIXELS:
        raise EgologError(
            f"{path}: its frames of {codec.width}×{codec.height} are over the limit of "
            f"{MOST_PIXELS // 10**6} megapixels; scale it down"
        )
    codec.options = dict(_DECODING)  # the size can change midway
    codec.thread_count = 1  # callers work on several files at once instead
    return stream
