"""Runs all of a recipe's channels on a stream of frames, with shared saliency maps."""

from collections import deque
from dataclasses import replace

from egolog.channels.base import Assets, Block, Channel, FrameChannel
from egolog.channels.colour import Colour
from egolog.channels.cuboids import Cuboids
from egolog.channels.layout import Layout
from egolog.channels.neural import Neural
from egolog.channels.oriented import Hof, Hog, Mbh
from egolog.channels.surf import Surf
from egolog.channels.trajectories import Trajectories
from egolog.motion.view import View
from egolog.saliency.estimator import Saliency, SaliencyEstimator
from egolog.schema.recipe import ChannelKind, Recipe

CHANNELS: dict[ChannelKind, type[Channel]] = {
    "surf": Surf,
    "colour": Colour,
    "hog": Hog,
    "hof": Hof,
    "mbh": Mbh,
    "layout": Layout,
    "neural": Neural,
    "cuboids": Cuboids,
    "trajectories": Trajectories,
}


def make_channels(recipe: Recipe, assets: Assets | None = None) -> list[Channel]:
    """Return a new channel for each one in the recipe, in the recipe's order."""
    return [
        CHANNELS[settings.kind](name, settings, assets or Assets())
        for name, settings in recipe.channels.items()
    ]


class Describer:
    """Turns a stream of views into blocks of saliency-weighted descriptors.

    If a cue lags by some frames, the channels are given each frame that much later too.
    """

    def __init__(self, recipe: Recipe, assets: Assets) -> None:
        self._estimator = SaliencyEstimator(recipe, assets.arm_colours)
        self._channels = make_channels(recipe, assets)
        self._every_frame = any(isinstance(channel, FrameChannel) for channel in self._channels)
        self._waiting: deque[tuple[View, View | None]] = deque()  # each with the view before it
        self._latest: dict[str, list[Block]] = {}  # by channel
        self._slack_s = recipe.analysis.step_s / 2
        self.lag_frames = self._estimator.lag_frames + max(c.lag_frames for c in self._channels)
        self.saliency: Saliency | None = None  # of the last frame that was described

    def push(self, view: View) -> list[Block]:
        """Take the next view, and return the blocks that are now complete."""
        if not self._estimator.lag_frames:
            return self._describe(view)
        blocks = self.flush() if view.before is None else []
        self._estimator.look_ahead(view)
        self._waiting.append((view, view.before))
        if len(self._waiting) > self._estimator.lag_frames:
            blocks += self._describe_oldest()
        return blocks

    def hold(self) -> list[Block]:
        """End the run of frames at a step that was not analysed, and return delayed blocks."""
        blocks = self.flush() if self._waiting else []
        for channel in self._channels:
            channel.hold()
        return blocks

    def flush(self) -> list[Block]:
        """End an unbroken run of frames, and return the blocks that were delayed."""
        self._estimator.end_run()
        return [block for _ in range(len(self._waiting)) for block in self._describe_oldest()]

    def _describe_oldest(self) -> list[Block]:
        """Describe the oldest delayed view."""
        view, before = self._waiting.popleft()
        own, view.before = view.before, before  # restore the link, which was cut to free memory
        blocks = self._describe(view)
        view.before = own
        return blocks

    def _describe(self, view: View) -> list[Block]:
        saliency = None
        if view.visibility == "watching" and (view.is_step or self._every_frame):
            saliency = self.saliency = self._estimator.look(view)
        return [
            block
            for channel in self._channels
            for block in self._channel_blocks(channel, view, saliency)
        ]

    def _channel_blocks(
        self, channel: Channel, view: View, saliency: Saliency | None
    ) -> list[Block]:
        """Return a channel's blocks for a view, reusing its last ones within its `period_s`."""
        if isinstance(channel, FrameChannel):
            return channel.push(view, saliency)
        if view.before is None:
            self._latest.pop(channel.name, None)
        if saliency is None or not view.is_step:
            return channel.push(view, None)
        blocks = self._latest.get(channel.name)
        if blocks and view.time - blocks[0].end < channel.settings.period_s - self._slack_s:
            channel.hold()
            return [replace(block, start=view.time, end=view.time) for block in blocks]
        blocks = channel.push(view, saliency)
        if view.before is not None:  # a step that had no motion is not worth repeating
            self._latest[channel.name] = blocks
        return blocks
