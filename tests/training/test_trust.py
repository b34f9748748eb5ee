"""The demo's model on synthetic takes that differ from those it was taught."""

from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

from egolog import Recogniser, load_model
from egolog_trainer.demo.room import CAFE
from egolog_trainer.demo.take import OBJECTS, RATE, SIZE, SPARE_OBJECT, Take
from egolog_trainer.metrics import match_events
from toys import assert_events, push_all

FORMAT_1 = Path(__file__).parents[1] / "frozen" / "0.1.0" / "model.safetensors"


@pytest.fixture(scope="module")
def watch(demo):
    recogniser = Recogniser(load_model(demo.model))
    return lambda pairs: push_all(recogniser, pairs)


def filmed(take):
    return ((frame.image, frame.time) for frame in take.frames())


def rows(events):
    return [(event.start, event.end, event.kind, event.label) for event in events]


def of_kind(kind, events):
    return [event for event in events if event.kind == kind]


@pytest.fixture(scope="module")
def take():
    return Take(50, OBJECTS[:2])


@pytest.fixture(scope="module")
def pairs(take):
    return list(filmed(take))


@pytest.fixture(scope="module")
def plain(watch, take, pairs):
    events = watch(pairs).events
    assert_events(events, rows(take.spans))
    return events


def test_an_activity_lists_the_object_that_it_was_done_with(take, plain):
    handled = [(span.label,) for span in of_kind("object", take.spans)]
    assert [event.objects for event in of_kind("activity", plain)] == handled
    assert [event.objects for event in of_kind("object", plain)] == [(), ()]


def test_an_untaught_object_gives_no_object_event(watch):
    assert of_kind("object", watch(filmed(Take(51, [SPARE_OBJECT] * 3))).events) == []


def test_empty_hands_give_no_event(watch):
    assert watch(islice(filmed(Take(52, [])), 20 * RATE)).events == []


def test_most_objects_are_still_found_in_another_room(watch):
    take = Take(53, room=CAFE)
    events, truth = of_kind("object", watch(filmed(take)).events), of_kind("object", take.spans)
    assert len(match_events(events, truth, 0.25)) > max(len(truth), len(events)) / 2


@pytest.mark.parametrize("released", [False, True], ids=["today", "format 1"])
def test_no_activity_goes_on_in_a_frozen_frame(released, demo, take, pairs):
    model = load_model(FORMAT_1 if released else demo.model)
    random, activity = np.random.default_rng(0), of_kind("activity", take.spans)[0]
    before = [pair for pair in pairs if pair[1] < activity.end - 0.5]
    image, end = before[-1]
    copies = [cv2.add(image, random.integers(0, 8, image.shape, np.uint8)) for _ in range(7)]
    frozen = [(copies[number % 7], end + number / RATE) for number in range(1, 10 * RATE)]
    events = of_kind("activity", push_all(Recogniser(model), before + frozen).events)
    assert events[-1].end == pytest.approx(end, abs=1)
    assert model.heads[1].needs_motion == tuple(range(len(model.labels["activity"])))


def noise(number):
    coarse = np.random.default_rng(number).integers(0, 256, (27, 48, 3), np.uint8)
    return cv2.resize(coarse, SIZE, interpolation=cv2.INTER_NEAREST)


def stripes(number):
    colours = np.uint8([(255, 0, 255), (0, 90, 0)])
    return np.tile(colours[(np.arange(SIZE[0]) + 3 * number) // 20 % 2], (SIZE[1], 1, 1))


@pytest.mark.parametrize("scene", [noise, stripes])
def test_a_wholly_strange_scene_is_unfamiliar_and_gives_no_event(scene, watch):
    found = watch((scene(number), number / RATE) for number in range(5 * RATE))
    assert found.events == []
    assert [span.state for span in found.coverage] == ["unfamiliar"]


def covered(image):
    """Return the image with a sleeve over its middle, which hides the hand and the object."""
    return cv2.rectangle(image.copy(), (90, 30), (390, 270), (70, 60, 50), cv2.FILLED)


LAPSES = {
    "black": lambda image: image // 20,
    "dim": lambda image: image // 3,
    "blurred": lambda image: cv2.blur(image, (81, 81)),
    "covered": covered,
}


@pytest.fixture(scope="module")
def with_lapses(watch, take, pairs):
    """Return the findings when the middle second of each handling is spoilt."""
    middles = np.array([(span.start + span.end) / 2 for span in of_kind("object", take.spans)])
    return cache(
        lambda name: watch(
            (LAPSES[name](x) if min(abs(t - middles)) < 0.5 else x, t) for x, t in pairs
        )
    )


@pytest.mark.parametrize("name", LAPSES)
def test_a_lapse_of_one_second_splits_no_event(name, with_lapses, plain):
    assert sorted(e.label for e in with_lapses(name).events) == sorted(e.label for e in plain)


@pytest.mark.parametrize("name", ["black", "blurred", "covered", "dim"])
def test_after_a_lapse_all_goes_on_as_before(name, with_lapses, plain):
    assert_events(with_lapses(name).events, rows(plain))
    assert [span.state for span in with_lapses(name).coverage] == ["watching"]


@pytest.mark.parametrize(
    "gains", [(0.7, 0.7, 0.7), (0.8, 1, 1.15), (1.15, 1, 0.8)], ids=["darker", "warm", "cold"]
)
def test_other_light_gives_the_same_events(gains, watch, pairs, plain):
    found = watch((cv2.transform(image, np.diag(gains)), time) for image, time in pairs)
    assert_events(found.events, rows(plain), slack=0.45)
