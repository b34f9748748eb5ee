"""Scaling for frames that are wanted at several sizes, by several threads."""

from functools import lru_cache
from threading import Lock
from typing import Any

from av import VideoFrame
from av.video.reformatter import VideoReformatter

_SIZES_KEPT = 2  # for analysis and for recording


class ScalerCache:
    """A `Reformatter` with a scaler for each size, as one alone is rebuilt at every change."""

    def __init__(self) -> None:
        self._scaler_for = lru_cache(_SIZES_KEPT)(lambda *_: VideoReformatter())
        self._lock = Lock()  # PyAV alters a picture's tags while it converts it

    def reformat(self, picture: VideoFrame, width: int, height: int, **options: Any) -> VideoFrame:
        with self._lock:
            scaler = self._scaler_for(width, height, options["format"])
            return scaler.reformat(picture, width, height, **options)
