"""Warming up a model and measuring its CPU cost, on a synthetic pan over a busy scene."""

import pickle
import time
from collections.abc import Iterator

import numpy as np

from egolog.channels.base import Assets
from egolog.channels.describer import Describer, make_channels
from egolog.motion.view import FrameSampler
from egolog.numeric import clear_kernel_cache, floats
from egolog.recognition.chi2 import VALUES_A_BIN
from egolog.recognition.head import Decoding, Head, label_counts
from egolog.recognition.histograms import layout
from egolog.recognition.inputs import Inputs
from egolog.recognition.model import Model
from egolog.recognition.recogniser import recognise
from egolog.recognition.vocabulary import BlockEncoder, Pooling, Vocabulary
from egolog.saliency.hand import COLOUR_BINS
from egolog.schema.description import HeadSettings
from egolog.schema.recipe import Analysis, Recipe
from egolog.sources.arrays import ArrayFrame
from egolog.sources.scaling import resized

_STEPS, _STEPS_TO_WARM = 20, 3
_LABELS = tuple("abcdefghij")
_TYPICAL_HEADS = (
    HeadSettings("object", _LABELS, False, ((-1.2, 1.2),)),
    HeadSettings("activity", _LABELS, True, ((-0.2, 0.2), (-1.2, -0.4), (0.4, 1.2)), (2.0,)),
)


def warm_up(model: Model) -> None:
    """Load or compile the kernels, so that no real frame waits for them."""
    steps = _STEPS if model.recipe.analysis.every_frame else _STEPS_TO_WARM
    try:
        list(recognise(model, _pan(model.recipe.analysis, steps)))
    except (EOFError, pickle.UnpicklingError):
        clear_kernel_cache()
        list(recognise(model, _pan(model.recipe.analysis, steps)))


def cpu_share(model: Model) -> float:
    """Return the CPU seconds that the model needs for a second of video, without decoding."""
    warm_up(model)
    frames = list(_pan(model.recipe.analysis, _STEPS))
    started = time.process_time()
    list(recognise(model, frames))
    return (time.process_time() - started) / (_STEPS * model.recipe.analysis.step_s)


def untrained_model(recipe: Recipe) -> Model:
    """Return a random model that costs as much as one of ten objects and ten activities.

    Neural channels are not supported.
    """
    random, assets = np.random.default_rng(0), Assets(np.zeros(COLOUR_BINS, np.float32))
    describer, viewer = Describer(recipe, assets), FrameSampler(recipe.analysis)
    views = filter(None, map(viewer.push, _pan(recipe.analysis, _STEPS)))
    widths = {b.name: b.descriptors.shape[1] for view in views for b in describer.push(view)}
    vocabularies: dict[str, BlockEncoder] = {}
    for channel in make_channels(recipe):
        for block in filter(widths.__contains__, channel.block_names):
            words = random.random((*channel.settings.words, widths[block]))
            vocabularies[block] = (
                Pooling(widths[block]) if channel.pooled else Vocabulary(words[:, 0], words)
            )
    heads, counts = [], label_counts(_TYPICAL_HEADS)
    for settings in _TYPICAL_HEADS:
        width = Inputs(settings, layout(recipe, vocabularies), counts).width * VALUES_A_BIN
        weights = floats(random.normal(size=(settings.outputs, width)))
        costs = floats(1 - np.eye(settings.outputs if settings.exclusive else 2))
        zeros = np.zeros(settings.outputs, np.float32)
        heads.append(Head(settings, weights, zeros, Decoding(zeros, costs)))
    return Model(recipe, vocabularies, assets, tuple(heads))


def _pan(analysis: Analysis, steps: int) -> Iterator[ArrayFrame]:
    """Yield 640×360 frames that pan over random texture for `steps` time steps."""
    scene = resized(np.random.default_rng(0).integers(0, 256, (45, 160, 3), np.uint8), (1280, 360))
    for moment in np.arange(0, steps * analysis.step_s, 1 / analysis.rate).tolist():
        left = round(30 * moment)
        yield ArrayFrame(scene[:, left : left + 640], moment)
