"""Read a recording as views for training, with its optical flow cached and its boxes attached."""

from collections.abc import Iterator
from contextlib import ExitStack
from io import BytesIO
from typing import BinaryIO

import numpy as np

from egolog.motion.flow import Flow, MotionEstimator
from egolog.motion.view import FrameSampler, View
from egolog.schema.recipe import Analysis
from egolog.sources.files import read_frames
from egolog.sources.frame import Image
from egolog.util.atomic_write import atomic_write
from egolog_trainer.cache import Cache
from egolog_trainer.labels.recording import Recording


def motion_bytes(recording: Recording, analysis: Analysis) -> float:
    """Estimate how many bytes a recording's optical flow takes in the cache."""
    return recording.duration / analysis.step_s * 4 * analysis.pixels / analysis.cue_shrink**2


def read_views(recording: Recording, analysis: Analysis, cache: Cache | None) -> Iterator[View]:
    """Yield the recording's views, reading or saving its optical flow if a cache is given.

    Flow is cached rather than the cues' maps, because it is nearly all of their cost and serves
    every setting of them. Maps of the spatial cue would also reveal too much of the picture.
    """
    with ExitStack() as stack:
        meter = MotionEstimator(analysis.flow)
        if cache and recording.duration:
            entry = cache.entry("motion", recording.content, analysis, only_from=recording)
            if entry.exists():
                meter = _ReplayingMeter(analysis.flow, stack.enter_context(entry.open("rb")))
            else:
                draft = stack.enter_context(atomic_write(entry))
                meter = _SavingMeter(analysis.flow, stack.enter_context(draft.open("wb")))
        for view in filter(
            None, map(FrameSampler(analysis, meter).push, read_frames(recording.path))
        ):
            view.boxes = recording.boxes_at(view.time)
            yield view


class _SavingMeter(MotionEstimator):
    """Measures optical flow, and also appends it to a file."""

    def __init__(self, method: str, file: BinaryIO) -> None:
        super().__init__(method)
        self._file = file

    def flow(self, now: Image, before: Image, time: float) -> Flow:
        flow = super().flow(now, before, time)
        buffer = BytesIO()  # given a real file, NumPy can overlook that the disk is full
        for array in (time, flow):
            np.save(buffer, array)
        self._file.write(buffer.getbuffer())
        return flow


class _ReplayingMeter(MotionEstimator):
    """Reads optical flow from a file, and measures it only for frames that the file lacks."""

    def __init__(self, method: str, file: BinaryIO) -> None:
        super().__init__(method)
        self._file = file
        self._next = self._read()

    def flow(self, now: Image, before: Image, time: float) -> Flow:
        while self._next and self._next[0] < time:
            self._next = self._read()
        if self._next and self._next[0] == time:
            return self._next[1]
        return super().flow(now, before, time)

    def _read(self) -> list[np.ndarray]:
        try:
            return [np.load(self._file) for _ in range(2)]
        except EOFError:
            return []
