"""All of a recipe's channels, fed from one saliency."""

from egolog.channels.base import Assets, Block, Channel
from egolog.channels.colour import Colour
from egolog.channels.hof import Hof
from egolog.channels.hog import Hog
from egolog.channels.layout import Layout
from egolog.channels.mbh import Mbh
from egolog.channels.neural import Neural
from egolog.channels.surf import Surf
from egolog.motion.view import View
from egolog.saliency.attention import Attention, Saliency
from egolog.schema.recipe import ChannelKind, Recipe

CHANNELS: dict[ChannelKind, type[Channel]] = {
    "surf": Surf,
    "colour": Colour,
    "hog": Hog,
    "hof": Hof,
    "mbh": Mbh,
    "layout": Layout,
    "neural": Neural,
}


def make_channels(recipe: Recipe, assets: Assets | None = None) -> list[Channel]:
    return [
        CHANNELS[settings.kind](name, settings, assets or Assets())
        for name, settings in recipe.channels.items()
    ]


class Describer:
    def __init__(self, recipe: Recipe, assets: Assets) -> None:
        self._attention = Attention(recipe, assets.arm_colours)
        self._channels = make_channels(recipe, assets)
        self.lag = max(channel.lag for channel in self._channels)
        self.saliency: Saliency = {}  # of the last step

    def push(self, view: View) -> list[Block]:
        saliency = None
        if view.is_step and view.sight == "watching":
            saliency = self.saliency = self._attention.look(view)
        return [block for channel in self._channels for block in channel.push(view, saliency)]

    def hold(self) -> None:
        for channel in self._channels:
            channel.hold()

    def flush(self) -> list[Block]:
        return [block for channel in self._channels for block in channel.flush()]
