"""An overlay that shows the saliency and the patches that the recogniser used."""

import cv2
import numpy as np

from egolog.channels.describer import Describer
from egolog.errors import EgologError
from egolog.motion.view import FrameSampler
from egolog.numeric import Floats
from egolog.recognition.histograms import layout
from egolog.recognition.model import Model
from egolog.recognition.vocabulary import Vocabulary
from egolog.sources.frame import Frame, Image, Size
from egolog.sources.scaling import resized

_LEVELS = np.linspace(0, 1, 256)[:, None, None]
# By saliency: how much of the picture shows, and the amber glow that is added to it.
_GAIN = np.uint8(255 * (0.45 + 0.35 * np.sqrt(_LEVELS)) * np.ones(3))
_GLOW = np.uint8(_LEVELS * [0, 55, 95])
_HALF_COLOUR = 40, 190, 255
_STROKE = np.ones((2, 2), np.uint8)
_DOT_COLOUR = 255, 255, 160
_NO_SALIENCY = np.zeros((1, 1), np.float32)


class SaliencyOverlay:
    """Draws one pool's saliency at the last step, and the patches that the pool weights.

    Pooled channels take in the whole frame, so they have no patches to show.
    """

    def __init__(self, model: Model, pool: str | None = None) -> None:
        recipe = model.recipe
        self.pool = next(iter(recipe.used_pools)) if pool is None else pool
        if self.pool not in recipe.used_pools:
            pools = ", ".join(recipe.used_pools)
            raise EgologError(f"the model has no pool {pool!r}; it has {pools}")
        self._viewer, self._describer = (
            FrameSampler(recipe.analysis),
            Describer(recipe, model.assets),
        )
        self._blocks = {
            part.block
            for part in layout(recipe, model.vocabularies)
            if part.pool == self.pool and isinstance(model.vocabularies[part.block], Vocabulary)
        }
        self.step_time = 0.0
        self.saliency: Floats = _NO_SALIENCY  # (H, W); all 0 in a dark or blurred step
        self.patches: dict[str, Floats] = {}  # by block: (N, 2) centres, as shares of the frame
        self._layers: tuple[Image, Image] | None = None

    def push(self, frame: Frame) -> None:
        """Analyse the next frame as the recogniser does, and update the saliency and patches."""
        if (view := self._viewer.push(frame)) is None:
            return
        blocks = self._describer.push(view)
        if view.is_step:
            self.step_time, self.patches, self._layers = view.time, {}, None
            watching = view.visibility == "watching"
            maps = self._describer.saliency if watching else None
            self.saliency = _NO_SALIENCY if maps is None else maps[self.pool]
        for block in blocks:
            if block.name in self._blocks:
                other_scales = self.patches.get(block.name, np.empty((0, 2)))
                self.patches[block.name] = np.vstack([other_scales, block.centres / view.size])
                self._layers = None

    def shade(self, picture: Image) -> Image:
        """Return a BGR picture with salient regions lit, the rest dimmed, and a dot on each patch.

        All pictures must have the same size. Saliency is shown relative to its maximum, because its
        scale has no effect on a normalised histogram.
        """
        self._layers = self._layers or self._paint((picture.shape[1], picture.shape[0]))
        gain, glow = self._layers
        return np.asarray(cv2.add(cv2.multiply(picture, gain, scale=1 / 255), glow), np.uint8)

    def _paint(self, size: Size) -> tuple[Image, Image]:
        """Return the (H, W, 3) layers by which a picture is multiplied, and that are then added."""
        levels = (self.saliency / max(self.saliency.max(), 1e-20) * 255).astype(np.uint8)
        levels = resized(levels, size)
        grey = cv2.cvtColor(levels, cv2.COLOR_GRAY2BGR)
        gain, glow = (np.asarray(cv2.LUT(grey, np.asarray(t)), np.uint8) for t in (_GAIN, _GLOW))
        # A glow alone is hard to tell from skin or wood, so a line marks half of the maximum.
        line = np.nonzero(
            cv2.morphologyEx((levels > 127).view(np.uint8), cv2.MORPH_GRADIENT, _STROKE)
        )
        gain[line], glow[line] = 0, _HALF_COLOUR
        centres = np.zeros(size[::-1], np.uint8)
        for shares in self.patches.values():
            across, down = np.clip(shares * size - 0.5, 0, np.subtract(size, 1)).astype(int).T
            centres[down, across] = 1
        dots = np.nonzero(cv2.dilate(centres, _STROKE))
        gain[dots], glow[dots] = 0, _DOT_COLOUR
        return gain, glow
