"""The one place where tests of the vision stack build recipes, objects and synthetic frames."""

import cv2
import msgspec
import numpy as np

from egolog.channels.base import Assets
from egolog.channels.describer import Describer, make_channels
from egolog.motion.view import FrameSampler
from egolog.numeric import floats
from egolog.recognition.chi2 import INTERVAL
from egolog.recognition.context import Context
from egolog.recognition.decoder import Decoder
from egolog.recognition.familiarity import Familiarity, ObjectViews
from egolog.recognition.head import Decoding, Head
from egolog.recognition.histograms import Aligner
from egolog.recognition.model import Model
from egolog.recognition.vocabulary import Pooling, Vocabulary
from egolog.saliency.estimator import Saliency, SaliencyEstimator
from egolog.saliency.pruning import Grid
from egolog.schema.description import HeadSettings
from egolog.schema.recipe import Recipe
from egolog.sources.arrays import ArrayFrame
from egolog.util.ticker import Ticker

OBJECTS, ACTIVITIES = ("mug", "pan"), ("pour", "stir")
SHOWN = (*OBJECTS, *ACTIVITIES, "idle")  # the bins of the colour histogram of `model`


def recipe(kinds=("surf",), channel=None, pools=None, **sections):
    """Return a validated recipe whose channels are named after their kinds and use every pool."""
    pools = pools or {"all": {}}
    channels = {kind: {"kind": kind, "pools": list(pools), **(channel or {})} for kind in kinds}
    return msgspec.convert(
        {"name": "test", "pools": pools, "channels": channels, **sections}, Recipe
    )


def views(recipe, frames):
    """Yield the views of (time, image) pairs. Use each before taking the next."""
    viewer = FrameSampler(recipe.analysis)
    return filter(None, (viewer.push(ArrayFrame(image, time)) for time, image in frames))


def last_view(recipe, frames):
    return list(views(recipe, frames))[-1]


def saliencies(frames, cues, settings=None, arm_colours=None, **pool):
    """Compute the saliency map of each view, for one pool of these cues."""
    made = recipe(pools={"only": {"cues": cues, **pool}}, cues=settings or {})
    attention = SaliencyEstimator(made, arm_colours)
    return [attention.look(view)["only"] for view in views(made, frames)]


def describer(recipe):
    return Describer(recipe, Assets())


def describe(recipe, views, saliency=None, networks=None):
    """Return the last view's blocks from the only channel. Saliency is uniform unless given."""
    (channel,) = make_channels(recipe, Assets(networks=networks or {}))
    for view in views:
        even = dict.fromkeys(recipe.pools, floats(np.ones(view.cue_size[::-1])))
        blocks = channel.push(view, Saliency(saliency or even))
    return blocks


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


def decoder(labels, exclusive, offsets, costs, step_s, long=()):
    """Return a decoder. For long activities, `long` is its lag and its limit on evidence."""
    durations_s = (60.0,) * len(labels) if long else ()
    settings = HeadSettings("activity", labels, exclusive, ((0.0, 0.0),), durations_s=durations_s)
    return Decoder(settings, Decoding(floats(offsets), floats(costs), *long), step_s)


def model(reach=0.0):
    """Finds a label wherever its bin of SHOWN is filled, on average over `reach` seconds each way.

    Two more bins, of SURF words, are a familiar scene and a strange one.
    """

    def head(kind, labels, exclusive):
        settings = HeadSettings(kind, labels, exclusive, ((-reach, reach),))
        weights = np.zeros((settings.outputs, len(SHOWN) + 2, 3))
        for output, label in enumerate(labels):
            weights[output, SHOWN.index(label), 0] = 20 / np.sqrt(INTERVAL)  # 20 × √share
        bias = [-7, -7, 0][: settings.outputs]  # so a share of a quarter gives log-odds of 3
        decoding = Decoding(floats([0] * len(bias)), floats(0.3 * (1 - np.eye(len(bias)))))
        return Head(settings, floats(weights.reshape(len(bias), -1)), floats(bias), decoding)

    scenes = floats([[1, 0]])
    return Model(
        recipe(["colour", "surf"]),
        {"colour": Pooling(len(SHOWN)), "surf": Pooling(2)},
        Assets(),
        (head("object", OBJECTS, False), head("activity", ACTIVITIES, True)),
        {
            "surf/all": Familiarity(
                scenes, 0.75, ObjectViews(scenes, np.ones((1, 2), bool), 0.75, 20)
            )
        },
    )


def chunks(count, seed):
    """Split range(count) into slices of random lengths, some of them empty."""
    cuts = np.sort(np.random.default_rng(seed).integers(0, count, count // 3))
    return [slice(*ends) for ends in zip([0, *cuts], [*cuts, count], strict=True)]


def now(times, part):
    """Return the time of the latest step up to the end of this chunk."""
    return max(times[: part.stop], default=-np.inf)


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def film(times, pan=(0, 0), patch=None, size=(320, 240)):
    """Film a textured scene as (time, image) pairs. Velocities are in frame widths a second.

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
