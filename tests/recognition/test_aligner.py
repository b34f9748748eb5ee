from collections import deque

import numpy as np
import pytest

from egolog.channels.base import Block, Channel
from egolog.channels.describer import CHANNELS
from egolog.numeric import floats
from egolog.recognition.vocabulary import Pooling
from recognition import rig

FRAMES, LATE = 25, 3  # a step falls on every second frame, the last included
RATES = [8, 10]  # tenths of a second are not exact in binary


class Lagging(Channel):
    """Reports each frame's number LATE frames late, spanning the frames on either side."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.held, self.count = deque(), 0

    def push(self, view, saliency):
        number, weights = floats([[self.count]]), floats([[self.count + 1], [1]])
        span = (self.count - 1) / self.fps, (self.count + 1) / self.fps
        self.held.append(Block(*self.block_names, number, weights, floats([[0, 0]]), 1, *span))
        self.count += 1
        return [self.held.popleft()] if len(self.held) > LATE else []


@pytest.fixture
def closed(fps, monkeypatch):
    """Pair each step with the frame that closed it (FRAMES for the flush). Colour has no lag."""
    monkeypatch.setitem(
        CHANNELS, "surf", type("Late", (Lagging,), {"fps": fps, "lag_frames": LATE})
    )
    analysis = {"rate": fps, "step_s": 2 / fps, "pixels": 96 * 96, "balance": False}
    recipe = rig.recipe(["surf", "colour"], pools={"a": {}, "b": {}}, analysis=analysis)
    numbers, shades = np.arange(FRAMES, dtype=float).reshape(5, 5, 1), np.outer([-1, 1], [1] * 12)
    vocabularies = {
        "surf": rig.vocabulary(numbers.mean(axis=1), numbers),
        "colour": rig.vocabulary(shades, shades[:, None]),
    }
    describer = rig.describer(recipe)
    aligner = rig.aligner(recipe, vocabularies, describer.lag_frames)
    dark = np.zeros((96, 96, 3), np.uint8)
    dark[::8] = 63  # lines, or a frame this dim would be taken for sensor noise
    frames = [(k / fps, dark + k // 2 % 2 * 190) for k in range(FRAMES)]
    steps = [
        (step, frame)
        for frame, view in enumerate(rig.views(recipe, frames))
        for step in aligner.push(view, describer.push(view))
    ]
    return steps + [(step, FRAMES) for step in aligner.flush(describer.flush())]


@pytest.mark.parametrize("fps", RATES)
def test_every_block_lands_in_its_own_step(closed, fps):
    assert [step.time for step, _ in closed] == [k / fps for k in range(0, FRAMES, 2)]
    for place, (step, _) in enumerate(closed[:-2]):  # the blocks of the last two never came
        index = max(place, 1)  # the opening step has no motion, and takes after the next
        own = np.isin(np.arange(FRAMES), [2 * index - 1, 2 * index])
        weighted, shade = own * np.arange(1, FRAMES + 1), np.eye(2)[index % 2]
        late = np.concatenate([weighted / weighted.sum(), own / own.sum()])
        expected = np.concatenate([late, shade, shade])
        np.testing.assert_allclose(step.histograms, expected, atol=1e-6)


@pytest.mark.parametrize("fps", RATES)
def test_steps_close_exactly_at_the_lag(closed):
    due = [min(max(k, 2) + LATE, FRAMES) for k in range(0, FRAMES, 2)]  # the first awaits the next
    assert [frame for _, frame in closed] == due


@pytest.mark.parametrize(
    ("times", "shown", "taken"),
    [
        ([0], "a", "a"),
        ([0, 0.2, 0.4], "aba", "bba"),
        ([0, 0.2, 0.4, 0.6], "a-ab", "a-bb"),
        ([0, 5, 5.2], "aab", "abb"),
        ([0, 5, 10], "aba", "aba"),
        ([0, 0.2, 0.4], "--b", "--b"),
    ],
)
def test_a_step_without_motion_takes_after_the_next_only_if_that_follows_on(times, shown, taken):
    recipe = rig.recipe(["colour"])
    aligner, steps = rig.aligner(recipe, {"colour": Pooling(2)}, 0), []
    images = [rig.noise(32, 24) * (letter != "-") for letter in shown]
    counts = {"a": [1, 0], "b": [0, 1], "-": [0, 0]}
    for view, letter in zip(rig.views(recipe, zip(times, images, strict=True)), shown, strict=True):
        word = floats([counts[letter]]), floats([[3]]), floats([[0, 0]])
        steps += aligner.push(view, [Block("colour", *word, 1, view.time, view.time)])
    steps += aligner.flush([])
    assert [(step.time, step.visibility, step.histograms.tolist()) for step in steps] == [
        (time, "dark" if letter == "-" else "watching", counts[letter])
        for time, letter in zip(times, taken, strict=True)
    ]
