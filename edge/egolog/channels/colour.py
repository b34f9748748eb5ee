"""Local colour."""

import cv2
import numpy as np

from egolog.channels.base import GridChannel, tile_means
from egolog.motion.view import View
from egolog.numeric import Floats, floats
from egolog.saliency.pruning import Grid

# Lightness counts half, as shading changes it most. Values stay small for 16-bit storage.
_LAB_SCALE = floats([0.5, 1, 1]) / 32


class Colour(GridChannel):
    """12 values: CIE Lab of 2×2 cells, averaged over each cell's tiles."""

    cells = 2

    def tiles(self, view: View, grid: Grid) -> Floats:
        picture = view.small if grid.tiles == view.cue_size else view.bgr
        lab = cv2.cvtColor(tile_means(picture, grid).astype(np.uint8), cv2.COLOR_BGR2Lab)
        return (floats(lab) - 128) * _LAB_SCALE
