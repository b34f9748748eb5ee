"""The streaming recogniser: push timestamped frames, get events."""

import os
from collections.abc import Iterable, Iterator
from numbers import Real
from pathlib import Path

import numpy as np

from egolog.channels.describer import Describer
from egolog.errors import EgologError
from egolog.motion.frame_skipper import FrameSkipper
from egolog.motion.view import FrameSampler
from egolog.recognition.findings import Findings
from egolog.recognition.histograms import Aligner
from egolog.recognition.interpreter import Interpreter
from egolog.recognition.model import Model
from egolog.sources.arrays import ArrayFrame
from egolog.sources.files import read_frames
from egolog.sources.frame import Frame, Image


class Recogniser:
    """Runs a model on one stream of frames, in bounded memory.

    From 5 frames a second up, it is at most 3 s behind, plus the frames that trajectories, cuboids
    and tensor cues wait for. Only the events of long activities come later, by their decoder's lag.
    A `skipper` saves work while the scene is still or dark.
    """

    def __init__(self, model: Model, skipper: FrameSkipper | None = None) -> None:
        self._model, self._skipper = model, skipper
        self._start()

    def push(self, image: Image, time: float) -> Findings:
        """Take a (height, width, 3) uint8 BGR image of any size, seen at `time` seconds.

        Push every frame: those that the model does not need cost nothing. The image is not read
        after this returns.
        """
        shape = image.shape if isinstance(image, np.ndarray) else ()
        if len(shape) != 3 or shape[2] != 3 or 0 in shape or image.dtype != np.uint8:
            raise EgologError("a frame must be a (height, width, 3) uint8 array in BGR order")
        if not isinstance(time, Real):
            raise EgologError(f"a frame's time must be a number of seconds, not {time!r}")
        return self.push_frame(ArrayFrame(image, float(time)))

    def push_frame(self, frame: Frame) -> Findings:
        """Take a `Frame`, and return the findings that have become final."""
        if self._skipper and self._skipper.holding:
            if not self._viewer.skip(frame):
                return Findings()
            self._skipper.step(frame, None)
            return self._interpreter.push(self._aligner.hold(frame.time, self._describer.hold()))
        view = self._viewer.push(frame)
        if view is None:
            return Findings()
        if self._skipper and view.is_step:
            self._skipper.step(frame, view)
        return self._interpreter.push(self._aligner.push(view, self._describer.push(view)))

    def ongoing(self) -> Findings:
        """Return the events and coverage that have begun and not ended. Their starts are final."""
        return self._interpreter.ongoing()

    def flush(self) -> Findings:
        """End the stream, and return all remaining findings. A new stream may then begin."""
        findings = self._interpreter.push(self._aligner.flush(self._describer.flush()))
        findings.extend(self._interpreter.flush())
        self._start()
        return findings

    def _start(self) -> None:
        recipe = self._model.recipe
        self._viewer, self._describer = (
            FrameSampler(recipe.analysis),
            Describer(recipe, self._model.assets),
        )
        self._aligner = Aligner(
            recipe,
            self._model.vocabularies,
            self._describer.lag_frames,
            measures_motion=any(head.needs_motion for head in self._model.heads),
        )
        self._interpreter = Interpreter(self._model)
        if self._skipper:
            self._skipper.restart(recipe.analysis.every_frame)


def recognise(
    model: Model, frames: Iterable[Frame], skipper: FrameSkipper | None = None
) -> Iterator[Findings]:
    """Run a model over a whole stream."""
    recogniser = Recogniser(model, skipper)
    yield from map(recogniser.push_frame, frames)
    yield recogniser.flush()


def recognise_file(model: Model, path: str | os.PathLike[str]) -> Iterator[Findings]:
    """Run a model over a video or a still. Times are seconds from its first frame."""
    return recognise(model, read_frames(Path(path)))
