"""All of a recipe's channels, fed from one saliency."""

from egolog.channels.base import Block, Channel
from egolog.channels.colour import Colour
from egolog.channels.flow import Flow
from egolog.channels.surf import Surf
from egolog.motion.view import View
from egolog.saliency.attention import Attention, Saliency
from egolog.schema.recipe import ChannelKind, Recipe

CHANNELS: dict[ChannelKind, type[Channel]] = {"surf": Surf, "colour": Colour, "flow": Flow}


def make_channels(recipe: Recipe) -> list[Channel]:
    return [CHANNELS[settings.kind](name, settings) for name, settings in recipe.channels.items()]


class Describer:
    def __init__(self, recipe: Recipe) -> None:
        self._attention = Attention(recipe)
        self._channels = make_channels(recipe)
        self.lag = max(channel.lag for channel in self._channels)
        self.saliency: Saliency = {}  # of the last step

    def push(self, view: View) -> list[Block]:
        saliency = None
        if view.is_step:
            saliency = self.saliency = self._attention.look(view)
        return [block for channel in self._channels for block in channel.push(view, saliency)]

    def flush(self) -> list[Block]:
        return [block for channel in self._channels for block in channel.flush()]
