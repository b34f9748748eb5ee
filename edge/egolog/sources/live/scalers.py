"""Scale frames that several threads need at several sizes."""

from functools import lru_cache
from threading import Lock
from typing import Any

from av import VideoFrame
from av.video.reformatter import VideoReformatter

_SIZES_KEPT = 2  # for analysis and for recording


class ScalerCache:
    """A `Reformatter` that keeps a scaler per size, since one is rebuilt whenever that changes."""

    def __init__(self) -> None:
        self._scaler_for = lru_cache(_SIZES_KEPT)(lambda *_: VideoReformatter())
        self._lock = Lock()  # PyAV alters a picture's tags while it converts it

    def reformat(self, picture: VideoFrame, width: int, height: int, **options: Any) -> VideoFrame:
        with self._lock:
            scaler = self._scaler_for(width, height, options["format"])
            return scaler.reformat(picture, width, height, **options)
