"""What keeps false events out of a diary, tested on synthetic steps and a synthetic model."""

import math
from dataclasses import replace

import numpy as np
import pytest

from egolog.numeric import floats
from egolog.recognition.decoder import Decoder
from egolog.recognition.familiarity import Familiarity, ObjectViews
from egolog.recognition.histograms import Step
from egolog.recognition.interpreter import Interpreter
from recognition import rig

MOVING, STILL = 0.02, 0.0004


def found(model, *scenes):
    """Return each event's label and whole seconds, for scenes of (shown, scene, motion) of 5 s."""
    steps = []
    for shown, scene, motion in scenes:
        shares = np.isin(rig.SHOWN, shown.split()) / 4
        histograms = floats([*shares[:-1], 1 - shares.sum(), scene, 1 - scene])
        steps += [Step((len(steps) + k) / 5, "watching", histograms, 0, motion) for k in range(25)]
    interpreter = Interpreter(model)
    events = interpreter.push(steps).events + interpreter.flush().events
    return sorted((event.label, round(event.start), round(event.end)) for event in events)


def where_pouring_needs_motion():
    objects, activities = (model := rig.model()).heads
    return replace(model, heads=(objects, replace(activities, needs_motion=(0,))))


def test_a_still_scene_ends_an_activity_that_needs_motion_but_not_its_object():
    scenes = ("mug pour", 1, MOVING), ("mug pour", 1, STILL)
    assert found(where_pouring_needs_motion(), *scenes) == [("mug", 0, 10), ("pour", 0, 6)]


@pytest.mark.parametrize(("label", "motion"), [("stir", STILL), ("pour", math.nan)])
def test_a_still_activity_and_unknown_motion_are_not_ruled_out(label, motion):
    assert found(where_pouring_needs_motion(), (label, 1, motion)) == [(label, 0, 5)]


def test_an_object_needs_a_scene_like_its_own_and_not_just_a_familiar_one():
    scenes = floats(np.eye(2))
    views = ObjectViews(scenes, np.eye(2, dtype=bool), 0.75, 40)
    model = replace(rig.model(), familiarity={"surf/all": Familiarity(scenes, 0.75, views)})
    events = found(model, ("mug pan", 1, MOVING), ("mug pan", 0, MOVING))
    assert events == [("mug", 0, 5), ("pan", 5, 10)]


def test_in_a_barely_familiar_scene_an_activity_needs_an_object():
    barely = 0.76**2
    events = found(rig.model(), ("pour", barely, MOVING), ("mug pour", barely, MOVING))
    assert events == [("mug", 5, 10), ("pour", 5, 10)]


def test_a_model_without_objects_asks_no_more_of_a_scene_than_to_be_familiar():
    model = replace(rig.model(), heads=rig.model().heads[1:])
    assert found(model, ("pour", 0.76**2, MOVING)) == [("pour", 0, 5)]


@pytest.mark.parametrize("seed", range(5))
def test_penalties_match_a_plain_computation(seed):
    random = np.random.default_rng(seed)
    histograms = floats(random.dirichlet(np.ones(12), 6))
    prototypes = floats(np.sqrt(random.dirichlet(np.ones(4), 5)))
    shows = random.random((5, 2)) < 0.5
    shows[0], shows[1] = True, False
    penalties = ObjectViews(prototypes, shows, 0.95, 40, 7).penalties(histograms)
    for histogram, row in zip(histograms, penalties, strict=True):
        roots = [math.sqrt(sum(histogram[first : first + 3])) for first in range(0, 12, 3)]
        best = [max(np.dot(view, roots) for view in prototypes[own]) for own in shows.T]
        empty = max(np.dot(view, roots) for view in prototypes[~shows.any(axis=1)])
        expected = [40 * max(1 - own / 0.95, 0) + 7 * max(empty - own, 0) for own in best]
        assert row == pytest.approx(expected, abs=1e-4)


def test_an_event_counts_from_its_start_once_it_has_peaked_and_never_otherwise():
    head = rig.model().heads[0]
    decoding = replace(head.decoding, offsets=floats([3, 3]), min_peak=0.4)
    decoder, times, log_odds = (
        Decoder(head.settings, decoding, 0.2),
        np.arange(50) / 5,
        np.full((50, 2), -1.0),
    )
    log_odds[30, 1] = 0
    assert decoder.push(times[:25], log_odds[:25], 5) == decoder.open_events() == []
    [event] = decoder.push(times[25:], log_odds[25:], math.inf)
    assert (event.label, event.start, event.end) == ("pan", 0, 9.8)
