"""A trained model under the Python API."""

import gc
import math
import sys
import tracemalloc
from itertools import cycle

import numpy as np
import pytest

from egolog import EgologError, Findings, Recogniser, load_model
from toys import RATE, SCRIPT, assert_events, frames, picture, push_all, spans


@pytest.fixture
def recogniser(toy):
    return Recogniser(load_model(toy.model))


@pytest.fixture(scope="module")
def take():
    return list(frames(seed=9))


@pytest.mark.parametrize("rate", [4, 7, 10, 30])
def test_scores_and_events_come_at_most_three_seconds_late(rate, recogniser):
    delays, ended = [], 0
    for image, time in frames(seed=9, seconds=16, rate=rate):
        found = recogniser.push(image, time)
        delays += [time - scores.time for scores in found.scores]
        delays += [time - event.end for event in found.events]
        ended += len(found.events)
    assert ended >= 2
    assert max(delays) <= 3
    assert min(scores.time for scores in recogniser.flush().scores) >= time - 3


def test_memory_does_not_grow_with_the_stream(recogniser, take):
    images = cycle([image for image, _ in take[::2]])

    def held_after(first, stop):
        for number in range(first, stop):
            recogniser.push(next(images), number * 2 / RATE)
        sys._clear_type_cache()  # bounded, but it slowly fills with names that numpy looks up
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(0, 60)
    tracemalloc.start()
    try:
        early, late = held_after(60, 180), held_after(180, 780)
    finally:
        tracemalloc.stop()
    assert late - early < 600 * 16  # under two numbers a step


def test_the_caller_may_reuse_one_image_buffer(recogniser, take):
    take = take[20:]  # in mid-movement, so that even the first two frames differ

    def through_one_buffer():
        buffer = np.empty_like(take[0][0])
        for image, time in take:
            buffer[:] = image
            yield buffer, time
            buffer[:] = 0

    # The frames have the analysis size, so no change of scale makes a copy by the way.
    assert push_all(recogniser, through_one_buffer()) == push_all(recogniser, take)


def test_an_image_may_be_a_read_only_view(recogniser, take):
    views = [(image[..., ::-1].copy()[..., ::-1], time) for image, time in take]
    for image, _ in views:
        image.flags.writeable = False
    assert push_all(recogniser, views) == push_all(recogniser, take)


@pytest.mark.parametrize("start", [-100.0, 1.8e9])
def test_the_clock_may_start_anywhere(start, recogniser, take):
    found = push_all(recogniser, [(image, start + time) for image, time in take])
    assert_events(found.events, [(start + a, start + b, *rest) for a, b, *rest in spans(SCRIPT)])


@pytest.mark.parametrize(
    ("image", "time"),
    [
        pytest.param(None, 6.05, id="no image"),
        pytest.param(picture()[..., 0], 6.05, id="grey"),
        pytest.param(np.zeros((96, 128, 4), np.uint8), 6.05, id="alpha"),
        pytest.param(picture()[:0], 6.05, id="empty"),
        pytest.param(picture() / 255, 6.05, id="floats"),
        pytest.param(
            picture()[:2, :2].tolist(),
            6.05,
            id="list",
        ),
        pytest.param(picture(), 6.0, id="same time"),
        pytest.param(picture(), 1.0, id="earlier"),
        pytest.param(picture(), math.nan, id="nan"),
        pytest.param(picture(), math.inf, id="infinite"),
        pytest.param(picture(), None, id="no time"),
    ],
)
def test_a_bad_frame_is_refused_and_the_stream_goes_on(image, time, recogniser, take):
    def interrupted():
        yield from take[60:61]
        with pytest.raises(EgologError, match="frame"):
            recogniser.push(image, time)
        yield from take[61:80]

    assert push_all(recogniser, interrupted()) == push_all(recogniser, take[60:80])


def test_a_gap_in_time_ends_events_and_is_reported(recogniser, take):
    found = push_all(recogniser, [(image, t + 60 * (t >= 3)) for image, t in take[:60]])
    assert_events(
        [e for e in found.events if e.kind == "object"],
        [(1, 3, "object", "red"), (63, 65, "object", "red")],
    )
    assert not [event for event in found.events if event.start < 62.9 and event.end > 3]
    assert [(c.state, round(c.start), round(c.end)) for c in found.coverage] == [
        ("watching", 0, 3),
        ("stalled", 3, 63),
        ("watching", 63, 66),
    ]


def test_an_empty_stream_has_no_findings(recogniser):
    assert recogniser.flush() == Findings()
