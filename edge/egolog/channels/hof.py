"""Histograms of residual flow."""

from egolog.channels.base import tile_means
from egolog.channels.oriented import OrientedChannel
from egolog.motion.flow import directions
from egolog.motion.view import View
from egolog.numeric import Floats
from egolog.saliency.pruning import Grid


class Hof(OrientedChannel):
    """Histograms of residual flow: 40 values, for 8 directions in one cell over 5 steps."""

    cells, depth = 1, 5
    mirrored_bins = (4, 3, 2, 1, 0, 7, 6, 5)
    floor = 0.05  # lengths a second

    def tiles(self, view: View, grid: Grid) -> Floats | None:
        if view.motion is None:
            return None
        flow = tile_means(view.motion.residual, grid)
        return view.motion.directions if flow is view.motion.residual else directions(flow)
