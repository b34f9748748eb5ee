"""What HOG, HOF and MBH share: cells of orientation histograms."""

from typing import ClassVar

import numpy as np

from egolog.channels.base import Assets, GridChannel
from egolog.numeric import Floats, Indices, kernel
from egolog.schema import recipe


class OrientedChannel(GridChannel):
    """Descriptors are L1-normalised and square-rooted. Nothing is tracked.

    A patch and its mirror image get the same descriptor, so that what was taught going one way
    is known going the other.
    """

    mirrored_bins: ClassVar[tuple[int, ...]]  # the bin that each becomes in a mirror
    floor: ClassVar[float]  # a patch with a smaller sum than this stays short

    def __init__(self, name: str, settings: recipe.Channel, assets: Assets) -> None:
        super().__init__(name, settings, assets)
        shape = self.depth, self.cells, self.cells, len(self.mirrored_bins)
        places = np.arange(np.prod(shape)).reshape(shape)
        self._mirror = places[:, :, ::-1, self.mirrored_bins].ravel()

    def finish(self, cells: Floats) -> Floats:
        return _finish(cells, self._mirror, self.floor)


@kernel
def _finish(histograms: Floats, mirror: Indices, floor: float) -> Floats:
    """Of a patch and its mirror image, take the one whose mass lies earlier in the descriptor."""
    finished = np.empty_like(histograms)
    for patch in range(len(histograms)):
        values, lean, total = histograms[patch], 0.0, floor
        for k in range(len(values)):
            lean += values[k] * (mirror[k] - k)
            total += values[k]
        scale = np.float32(1 / total)
        for k in range(len(values)):
            # Running sums can leave an empty cell a hair under zero.
            finished[patch, k] = max(values[k if lean >= 0 else mirror[k]], np.float32(0)) * scale
    return np.sqrt(finished)
