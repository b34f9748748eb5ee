import gc
import math
import weakref

import numpy as np
import pytest

from egolog.errors import EgologError
from recognition import rig

IMAGE = rig.noise(32, 24)


@pytest.mark.parametrize("jitter", [0, 0.004])
@pytest.mark.parametrize("fps", [5, 10, 15, 25, 29.97, 30, 6, 7])
def test_five_steps_a_second(fps, jitter):
    times = np.arange(0, 60, 1 / fps)
    times += np.random.default_rng(0).uniform(-jitter, jitter, len(times))
    ticks = list(filter(rig.ticker(0.2).is_due, times))
    assert abs(len(ticks) - 300) <= 1
    assert abs(np.diff(ticks) - 0.2).max() <= 1 / fps + 2 * jitter + 1e-9


def test_no_burst_of_steps_follows_a_stall():
    times = np.concatenate([np.arange(30), np.arange(152, 180)]) / 30
    assert np.diff(list(filter(rig.ticker(0.2).is_due, times))).min() == pytest.approx(0.2)


@pytest.mark.parametrize(("fps", "rate"), [(30, 15), (30, 30), (60, 15), (10, 15), (15, 15)])
def test_between_steps_only_the_frame_that_flow_starts_from_is_analysed(fps, rate):
    frames = [(k / fps, IMAGE) for k in range(fps + 1)]
    views = rig.views(rig.recipe(analysis={"rate": rate}), frames)
    seen = [(view.is_step, view.before and view.time - view.before.time) for view in views]
    assert [is_step for is_step, _ in seen] == [True] + [False, True] * 5
    assert [gap for _, gap in seen[2::2]] == pytest.approx([1 / min(fps, rate)] * 5)


def test_there_is_no_motion_from_a_blind_frame_and_it_is_not_described():
    recipe = rig.recipe(["colour", "hof"])
    frames = [(k / 5, IMAGE * (k != 2)) for k in range(5)]
    describer = rig.describer(recipe)
    seen = [(view.visibility, len(describer.push(view))) for view in rig.views(recipe, frames)]
    assert seen == [("watching", 1), ("watching", 2), ("dark", 0), ("watching", 1), ("watching", 2)]


def test_there_is_no_motion_across_a_gap_or_a_change_of_shape():
    tall = rig.noise(24, 32)
    frames = [(0, IMAGE), (0.2, IMAGE), (3, IMAGE), (3.2, tall), (3.4, tall)]
    moved = [view.motion is not None for view in rig.views(rig.recipe(), frames)]
    assert moved == [False, True, False, False, True]


@pytest.mark.parametrize("time", [1.0, 0.5, math.nan, math.inf])
def test_times_must_increase(time):
    with pytest.raises(EgologError, match="increase"):
        rig.last_view(rig.recipe(), [(1.0, IMAGE), (time, IMAGE)])


def test_old_frames_are_let_go():
    views = rig.views(rig.recipe(), [(k / 5, IMAGE) for k in range(20)])
    seen = [weakref.ref(next(views)) for _ in range(10)]
    gc.collect()
    assert sum(view() is not None for view in seen) <= 2
