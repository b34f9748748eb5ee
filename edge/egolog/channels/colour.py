"""The colour channel, which describes patches by their mean CIE Lab values."""

import cv2
import numpy as np

from egolog.channels.base import GridChannel, tile_means
from egolog.motion.view import View
from egolog.numeric import Floats, floats, kernel
from egolog.saliency.pruning import Grid
from egolog.sources.frame import Image

# Lightness counts half, as shading changes it most. Values stay small for 16-bit storage.
_LAB_SCALE = floats([0.5, 1, 1]) / 32


class Colour(GridChannel):
    """Describes a patch by 12 values: the mean CIE Lab colour of each of 2×2 cells."""

    cells = 2

    def tiles(self, view: View, grid: Grid) -> Floats:
        tiles = view.small
        if grid.tiles != view.cue_size:
            tiles = tile_means(view.bgr, grid).astype(np.uint8)
        return _scaled(np.asarray(cv2.cvtColor(tiles, cv2.COLOR_BGR2Lab), np.uint8))


@kernel
def _scaled(lab: Image) -> Floats:
    scaled = np.empty(lab.shape, np.float32)
    source, target = lab.reshape(-1, 3), scaled.reshape(-1, 3)
    for tile in range(len(source)):
        for k in range(3):
            target[tile, k] = (np.float32(source[tile, k]) - np.float32(128)) * _LAB_SCALE[k]
    return scaled
