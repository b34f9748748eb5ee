"""Saving power: which steps of a live stream need not be analysed, as the last one stands."""

import math

import cv2

from egolog.motion.view import View
from egolog.sources.frame import Frame, Image

_THUMBNAIL = (40, 30)
_CHANGE, _NOISE = 0.08, 4  # in any cell of it: a share of the mean brightness, and at least levels
_SETTLING_S = 1.5  # by then the motion channels have forgotten the last movement
_DARK_STRIDE = 3


class Pace:
    """A step that is held repeats the last one's histograms, so events keep their time scale.

    Steps are held while the scene is still, two in three while it is dark, and all but one in
    `stride`, which the caller raises when the board is hot.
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
        """Take each step's frame, with its view unless it was held."""
        if view is None:
            self.held, self._held_in_a_row = self.held + 1, self._held_in_a_row + 1
        else:
            self.analysed, self._held_in_a_row = self.analysed + 1, 0
            self._seen, self._dark = view.time, view.sight == "dark"
        thumbnail = frame.grey(_THUMBNAIL)
        if self._differs(thumbnail):
            self._reference, self._changed = thumbnail, frame.time
        still = self._seen - self._changed >= _SETTLING_S
        stride = max(self.stride if self._can_stride else 1, _DARK_STRIDE if self._dark else 1)
        self.holding = still or self._held_in_a_row + 1 < stride

    def restart(self, every_frame: bool) -> None:
        """A new stream has no step to repeat. One that follows every frame cannot stride."""
        self._can_stride = not every_frame
        self.holding, self._reference = False, None

    def _differs(self, thumbnail: Image) -> bool:
        if self._reference is None:
            return True
        most = cv2.norm(thumbnail, self._reference, cv2.NORM_INF)
        return most > max(_CHANGE * cv2.mean(self._reference)[0], _NOISE)
