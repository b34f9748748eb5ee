"""Learning the hand cue from synthetic takes."""

from functools import cache
from itertools import islice

import numpy as np
import pytest

from egolog.motion.view import FrameSampler
from egolog.saliency.hand import hand_cue
from egolog.schema.recipe import Analysis
from egolog.sources.arrays import ArrayFrame
from egolog_trainer.demo.take import BLUE_GLOVE, DARK_SKIN, LIGHT_SKIN, RATE, Take
from egolog_trainer.features.arms import ArmFinder, arm_colours
from toys import fault


def steps(frames):
    return (view for view in map(FrameSampler(Analysis()).push, frames) if view and view.is_step)


def arm_counts(frames):
    finder = ArmFinder()
    for view in steps(frames):
        finder.add(int(view.time / 0.8), view)
    return finder.counts()


def distance(cue, box):
    """Return the distance from the cue's peak to the box, in shares of the frame.

    It is infinite if there is no cue.
    """
    if cue is None:
        return np.inf
    peak = (np.add(np.unravel_index(cue.argmax(), cue.shape), 0.5) / cue.shape)[::-1]
    return np.linalg.norm(peak - np.clip(peak, box[:2], box[2:]))


@cache
def distances(hand):
    """Measure `distance` at each step of a new take in which an object is held."""
    colours = arm_colours([arm_counts(Take(1, hand=hand).frames())])
    new = Take(2, ["mug", "banana"], hand)
    held = [(view.small, box) for view in steps(new.frames()) if (box := new.box(view.time))]
    return np.array([distance(hand_cue(image, colours), box) for image, box in held])


@pytest.mark.parametrize(
    "hand", [LIGHT_SKIN, DARK_SKIN, BLUE_GLOVE], ids=["light skin", "dark skin", "blue glove"]
)
def test_the_cue_peaks_at_the_held_object_in_a_new_take(hand):
    cued = distances(hand)[np.isfinite(distances(hand))]
    assert len(cued) >= 0.8 * len(distances(hand)) > 30
    assert np.mean(cued < 0.05) >= 0.95


@fault("the cuff's colour is not learnt, so it cuts the hand off from the border")
def test_a_hand_is_found_beyond_a_dark_cuff():
    assert np.isfinite(distances(LIGHT_SKIN)).mean() >= 0.95


@pytest.mark.parametrize("noise", [0, 6])
def test_still_footage_has_no_arms_though_one_is_in_view(noise):
    take, random = Take(1), np.random.default_rng(0)
    image = next(islice(take.frames(), round(take.spans[1].start * RATE), None)).image
    grains = (random.integers(0, noise + 1, image.shape, np.uint8) for _ in range(40))
    frames = (ArrayFrame(image.clip(0, 249) + grain, n / 5) for n, grain in enumerate(grains))
    assert arm_counts(frames) is None


def test_a_picture_has_no_arms():
    assert arm_counts(islice(Take(1).frames(), 1)) is None
    assert arm_colours([]) is None
