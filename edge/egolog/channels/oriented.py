"""The HOG, HOF and MBH channels, which describe patches by cells of orientation histograms."""

from typing import ClassVar

import numpy as np

from egolog.channels.base import Assets, GridChannel
from egolog.numeric import Floats, Indices, floats, summing_kernel
from egolog.schema import recipe


class OrientedChannel(GridChannel):
    """A grid channel whose histograms are L1-normalised and square-rooted.

    A patch and its mirror image get the same descriptor, so that what was taught going one way
    is known going the other.
    """

    mirrored_bins: ClassVar[tuple[int, ...]]  # the bin that each becomes in a mirror
    floor: ClassVar[float]  # added to a patch's sum, so that faint patches are not amplified

    def __init__(self, name: str, settings: recipe.Channel, assets: Assets) -> None:
        super().__init__(name, settings, assets)
        shape = self.depth, self.cells, self.cells, len(self.mirrored_bins)
        places = np.arange(np.prod(shape)).reshape(shape)
        self._mirror = places[:, :, ::-1, self.mirrored_bins].ravel().astype(np.uint32)
        self._moves = floats(self._mirror - places.ravel())

    def finish(self, cells: Floats) -> Floats:
        return _finish(cells, self._mirror, self._moves, self.floor)


@summing_kernel
def _finish(histograms: Floats, mirror: Indices, moves: Floats, floor: float) -> Floats:
    """Normalise (N, D) histograms, and mirror those whose mass would then lie earlier."""
    count, width = histograms.shape
    finished = np.empty_like(histograms)
    for patch in range(count):
        lean, total = np.float32(0), np.float32(floor)
        for k in range(width):
            lean += histograms[patch, k] * moves[k]
            total += histograms[patch, k]
        scale = np.float32(1) / total
        if lean >= 0:
            for k in range(width):
                finished[patch, k] = histograms[patch, k] * scale
        else:
            for k in range(width):
                finished[patch, mirror[k]] = histograms[patch, k] * scale
    flat = finished.reshape(-1)
    for k in range(len(flat)):
        flat[k] = np.sqrt(flat[k])
    return finished
