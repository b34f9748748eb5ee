"""The one place where tests of the vision stack build recipes, objects and synthetic frames."""

import cv2
import msgspec
import numpy as np

from egolog.channels.describer import Describer, make_channels
from egolog.motion.view import Ticker, Viewer
from egolog.numeric import floats
from egolog.recognition.context import Context
from egolog.recognition.decoder import Decoder
from egolog.recognition.head import Decoding, HeadSettings
from egolog.recognition.histograms import Aligner
from egolog.recognition.vocabulary import Vocabulary
from egolog.saliency.attention import Attention
from egolog.saliency.pruning import Grid
from egolog.schema.recipe import Recipe
from egolog.sources.frame import ArrayFrame


def recipe(kinds=("surf",), channel=None, pools=None, **sections):
    """A validated recipe whose channels are named after their kinds, and use every pool."""
    pools = pools or {"all": {}}
    channels = {kind: {"kind": kind, "pools": list(pools), **(channel or {})} for kind in kinds}
    return msgspec.convert(
        {"name": "test", "pools": pools, "channels": channels, **sections}, Recipe
    )


def views(recipe, frames):
    """The views of (time, image) pairs. Use each before taking the next."""
    viewer = Viewer(recipe.analysis)
    return filter(None, (viewer.push(ArrayFrame(image, time)) for time, image in frames))


def last_view(recipe, frames):
    return list(views(recipe, frames))[-1]


def saliencies(frames, cues, settings=None, **pool):
    """The saliency map of each view, for one pool of these cues."""
    made = recipe(pools={"only": {"cues": cues, **pool}}, cues=settings or {})
    attention = Attention(made)
    return [attention.look(view)["only"] for view in views(made, frames)]


def describer(recipe):
    return Describer(recipe)


def describe(recipe, view):
    """The blocks of a recipe's only channel, under even saliency."""
    (channel,) = make_channels(recipe)
    return channel.push(view, dict.fromkeys(recipe.pools, floats(np.ones(view.cue_size[::-1]))))


def ticker(period):
    return Ticker(period)


def grid(size, spacing, span):
    return Grid(size, spacing, span)


def vocabulary(branches, words):
    return Vocabulary(branches, words)


def aligner(recipe, vocabularies, lag):
    return Aligner(recipe, vocabularies, lag)


def context(windows, width):
    return Context(windows, max(end for _, end in windows), width)


def decoder(labels, exclusive, offsets, costs, step_s):
    settings = HeadSettings("activity", labels, exclusive, ((0.0, 0.0),))
    return Decoder(settings, Decoding(floats(offsets), floats(costs)), step_s)


def chunks(count, seed):
    """Slices of random lengths, some empty, that cover range(count)."""
    cuts = np.sort(np.random.default_rng(seed).integers(0, count, count // 3))
    return [slice(*ends) for ends in zip([0, *cuts], [*cuts, count], strict=True)]


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def film(times, pan=(0, 0), patch=None, size=(320, 240)):
    """(time, image) pairs of a textured scene. Velocities are in frame widths a second.

    The view sweeps over the scene at `pan`. If `patch` is given, a square 0.3 widths across
    moves over the scene at that velocity, and is in the middle of the last frame.
    """
    scene, square = noise(96, 96), noise(12, 12, seed=1)
    across, down = np.meshgrid(*((np.arange(side) + 0.5 - side / 2) / size[0] for side in size))

    def seen(texture, shift):  # at 40 texels a width
        middle = (len(texture) - 1) / 2
        x, y = (
            floats((at + by) * 40 + middle) for at, by in [(across, shift[0]), (down, shift[1])]
        )
        inside = np.maximum(abs(x - middle), abs(y - middle)) < len(texture) / 2
        return cv2.remap(texture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT), inside

    for time in times:
        image, _ = seen(scene, np.multiply(pan, time - times[-1]))
        if patch is not None:
            front, inside = seen(square, np.subtract(pan, patch) * (time - times[-1]))
            image[inside] = front[inside]
        yield time, image
