"""Power saving on a live stream, by skipping time steps that need no new analysis."""

import math

import cv2

from egolog.motion.view import View
from egolog.sources.frame import Frame, Image

_THUMBNAIL = (40, 30)
# A thumbnail pixel has changed if it differs by this share of the mean, and this many levels.
_CHANGE, _NOISE = 0.08, 4
_SETTLING_S = 1.5  # by then the motion channels have forgotten the last movement
_DARK_STRIDE = 3


class FrameSkipper:
    """Decides which time steps to hold instead of analysing them.

    A held step repeats the previous step's histograms, so events keep their time scale. All steps
    are held while the scene is still, and two in three while it is dark. Otherwise one step in
    `stride` is analysed; the caller raises `stride` when the board is hot.
    """

    def __init__(self, stride: int = 1) -> None:
        self.stride = stride
        self.holding = False  # whether the next step is to be held
        self.analysed = self.held = 0
        self._reference: Image | None = None  # the scene as it has been since `_changed`
        self._changed = self._seen = -math.inf
        self._dark, self._held_in_a_row = False, 0
        self._can_stride = True

    def step(self, frame: Frame, view: View | None) -> None:
        """Record a time step, and decide whether to hold the next.

        `view` is None for a held step.
        """
        if view is None:
            self.held, self._held_in_a_row = self.held + 1, self._held_in_a_row + 1
        else:
            self.analysed, self._held_in_a_row = self.analysed + 1, 0
            self._seen, self._dark = view.time, view.visibility == "dark"
        thumbnail = frame.grey(_THUMBNAIL)
        if self._differs(thumbnail):
            self._reference, self._changed = thumbnail, frame.time
        still = self._seen - self._changed >= _SETTLING_S
        stride = max(self.stride if self._can_stride else 1, _DARK_STRIDE if self._dark else 1)
        self.holding = still or self._held_in_a_row + 1 < stride

    def restart(self, every_frame: bool) -> None:
        """Reset for a new stream. If the model needs `every_frame`, `stride` is ignored."""
        self._can_stride = not every_frame
        self.holding, self._reference = False, None

    def _differs(self, thumbnail: Image) -> bool:
        if self._reference is None:
            return True
        most = cv2.norm(thumbnail, self._reference, cv2.NORM_INF)
        return most > max(_CHANGE * cv2.mean(self._reference)[0], _NOISE)
