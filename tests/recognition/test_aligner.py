from collections import deque
from typing import ClassVar

import numpy as np
import pytest

from egolog.channels.base import Block, Channel
from egolog.channels.describer import CHANNELS
from egolog.numeric import floats
from recognition import rig

FRAMES, LATE = 25, 3  # a step falls on every second frame, the last included
RATES = [8, 10]  # tenths of a second are not exact in binary


class Lagging(Channel):
    """Tells each frame's number LATE frames late, in a span from the frame before to the next."""

    parts: ClassVar = {"number": 1}

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.held, self.count = deque(), 0

    def push(self, view, saliency):
        number, weights = floats([[self.count]]), floats([[self.count + 1], [1]])
        span = (self.count - 1) / self.fps, (self.count + 1) / self.fps
        self.held.append(Block(*self.block_names, number, weights, floats([[0, 0]]), 1, *span))
        self.count += 1
        return [self.held.popleft()] if len(self.held) > LATE else []

    def flush(self):
        return list(self.held)


@pytest.fixture
def closed(fps, monkeypatch):
    """Each step with the frame that closed it (FRAMES for the flush). Colour is on time."""
    monkeypatch.setitem(CHANNELS, "surf", type("Late", (Lagging,), {"fps": fps, "lag": LATE / fps}))
    analysis = {"rate": fps, "step_s": 2 / fps, "pixels": 96 * 96}
    recipe = rig.recipe(["surf", "colour"], pools={"a": {}, "b": {}}, analysis=analysis)
    numbers, shades = np.arange(FRAMES, dtype=float).reshape(5, 5, 1), np.outer([-1, 1], [1] * 12)
    vocabularies = {
        "surf": rig.vocabulary(numbers.mean(axis=1), numbers),
        "colour": rig.vocabulary(shades, shades[:, None]),
    }
    describer = rig.describer(recipe)
    aligner = rig.aligner(recipe, vocabularies, describer.lag)
    frames = [(k / fps, np.full((8, 8, 3), k // 2 % 2 * 255, np.uint8)) for k in range(FRAMES)]
    steps = [
        (step, frame)
        for frame, view in enumerate(rig.views(recipe, frames))
        for step in aligner.push(view, describer.push(view))
    ]
    return steps + [(step, FRAMES) for step in aligner.flush(describer.flush())]


@pytest.mark.parametrize("fps", RATES)
def test_every_block_lands_in_its_own_step(closed, fps):
    assert [step.time for step, _ in closed] == [k / fps for k in range(0, FRAMES, 2)]
    for index, (step, _) in enumerate(closed):
        own = np.isin(np.arange(FRAMES), [2 * index - 1, 2 * index])
        weighted, shade = own * np.arange(1, FRAMES + 1), np.eye(2)[index % 2]
        expected = np.concatenate([weighted / weighted.sum(), own / own.sum(), shade, shade])
        np.testing.assert_allclose(step.histograms, expected, atol=1e-6)


@pytest.mark.parametrize("fps", RATES)
def test_steps_close_exactly_at_the_lag(closed):
    assert [frame for _, frame in closed] == [min(k + LATE, FRAMES) for k in range(0, FRAMES, 2)]
