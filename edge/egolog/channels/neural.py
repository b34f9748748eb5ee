"""A neural network's feature maps, as descriptors on a coarse grid."""

from functools import cached_property

import cv2
import numpy as np

from egolog.channels.base import Assets, Block, Channel
from egolog.channels.network import Network
from egolog.motion.view import View
from egolog.numeric import Floats, floats
from egolog.saliency.estimator import Saliency
from egolog.schema import recipe
from egolog.sources.scaling import resized


class Neural(Channel):
    """Gives a block for each chosen network output, weighting cells by their mean saliency.

    Negative values count as 0, since the χ² kernel takes none.
    """

    pooled = True

    def __init__(self, name: str, settings: recipe.Channel, assets: Assets) -> None:
        self.parts = settings.outputs
        super().__init__(name, settings, assets)

    @cached_property
    def _network(self) -> Network:
        return Network(self.assets.networks[self.name])

    def push(self, view: View, saliency: Saliency | None) -> list[Block]:
        if saliency is None:
            return []
        zoom, (width, height) = self.settings.zoom, view.size
        maps = self._network.maps(resized(view.bgr, (round(width * zoom), round(height * zoom))))
        return [
            self._block(*named, view, saliency)
            for named in zip(self.block_names, maps, strict=True)
        ]

    def _block(self, name: str, features: Floats, view: View, saliency: Saliency) -> Block:
        cells = features.shape[1], features.shape[0]
        weights = [
            cv2.resize(saliency[pool], cells, interpolation=cv2.INTER_AREA).ravel()
            for pool in self.settings.pools
        ]
        descriptors = np.maximum(features.reshape(-1, features.shape[2]), 0)
        side = np.divide(view.size, cells)
        centres = floats((np.indices(cells[::-1])[::-1].reshape(2, -1).T + 0.5) * side)
        return Block(
            name, descriptors, floats(weights), centres, side.max() / 2, view.time, view.time
        )
