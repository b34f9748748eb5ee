import math
from pathlib import Path

import numpy as np
import pytest

from egolog import Recogniser, load_model
from egolog.numeric import floats
from egolog.recognition.decoder import Decoder
from egolog.schema.description import HeadSettings
from egolog.schema.training import LongActivities
from egolog_trainer.labels.recording import Recording, Span
from egolog_trainer.learning.decoding import decoding_by_duration
from egolog_trainer.learning.durations import plan_heads
from egolog_trainer.learning.held_out import HeldOut
from egolog_trainer.recipes import load_recipe
from toys import SCRIPT, assert_events, frames, push_all, spans

TEA, POUR, WAVE = ("tea", 10, 100), ("pour", 20, 23), ("wave", 200, 203)

EACH_SECOND = load_recipe(changes=["analysis.step_s=1"])


def video(*rows):
    own = tuple(Span("activity", *row) for row in rows)
    return Recording(Path("day.mp4"), "p01", 600, own, frozenset(["activity"]))


def plans(*recordings):
    return plan_heads("activity", recordings, LongActivities())


def labels(plan):
    return {span.label for recording in plan.recordings for span in recording.spans}


def held_out(settings, on, during, between):
    """Return a step a second, with these log-odds of the one label where it is `on` and not."""
    targets = np.column_stack([on, ~on])[:, : settings.outputs]
    scores = floats(np.column_stack([np.where(on, during, between), 0 * on])[:, : settings.outputs])
    times, zeros = np.arange(len(on), dtype=float), 0 * on
    return HeldOut([slice(None)], times, zeros, targets, on | True, zeros, targets | True, scores)


def test_labels_are_split_by_their_median_duration():
    short, long = plans(video(TEA, POUR, ("pour", 30, 32), ("pour", 40, 90), ("tea", 300, 330)))
    assert (labels(short), short.durations_s) == ({"pour"}, {})
    assert (labels(long), long.durations_s) == ({"tea"}, {"tea": 60})


def test_the_length_of_a_clip_makes_no_label_long():
    [plan] = plans(video(("tea", 0, math.inf)), video(POUR))
    assert (labels(plan), plan.durations_s) == ({"tea", "pour"}, {})


@pytest.mark.parametrize(
    ("verb", "for_short", "for_long"),
    [(POUR, [True, False, True, True], [True, True, False, True]), (WAVE, [True] * 4, [True] * 4)],
)
def test_a_file_labelled_on_one_level_teaches_the_other_unless_they_nest(verb, for_short, for_long):
    both = plans(video(TEA, verb), video(TEA), video(verb), video())
    assert [[bool(r.kinds) for r in plan.recordings] for plan in both] == [for_short, for_long]


@pytest.mark.parametrize("exclusive", [True, False])
@pytest.mark.parametrize(
    ("usual_s", "pause_s", "events"), [(60, 9, 1), (60, 15, 2), (3000, 25, 1), (3000, 35, 2)]
)
def test_the_pause_that_splits_an_event_follows_its_duration_up_to_a_limit(
    exclusive, usual_s, pause_s, events
):
    settings = HeadSettings("activity", ("tea",), exclusive, ((0, 0),), durations_s=(usual_s,))
    on = np.repeat([False, True, False, True, False], [50, 100, pause_s, 100, 50])
    held = held_out(settings, on, 10, -10)
    decoding, counts = decoding_by_duration(settings, held, EACH_SECOND)
    assert len(Decoder(settings, decoding, 1.0).push(held.times, held.scores, np.inf)) == events
    assert (counts.true["tea"], counts.found["tea"]) == (2, events)
    assert decoding.lag_s == min(usual_s, 120)


def test_a_model_learns_verbs_and_the_long_activity_that_they_are_steps_of(toy, train):
    rows = [*toy.rows, *((path, 1, 11, "activity", "playing") for path, *_ in toy.rows[::4])]
    model = train(rows, "--set", "training.long_activities={from_s=8, shortest_share=0.4}")
    assert model.heads[-1].settings.sources == ("object", "activity")
    found = push_all(Recogniser(model), frames(seed=9)).events
    assert_events(found, [*spans(SCRIPT), (1, 11, "activity", "playing")], slack=1.2)
    assert [event.objects for event in found if event.label == "playing"] == [("green", "red")]
    verbs = load_model(toy.model).heads[1]
    np.testing.assert_array_equal(model.heads[1].weights, verbs.weights)


def test_the_threshold_moves_where_held_out_long_events_are_too_faint():
    settings = HeadSettings("activity", ("tea",), True, ((0, 0),), durations_s=(60,))
    on = np.tile(np.repeat([False, True], 60), 10)
    decoding, counts = decoding_by_duration(settings, held_out(settings, on, -0.3, -3), EACH_SECOND)
    assert decoding.offsets.tolist() == [1, 0]
    assert counts.hits[0.5]["tea"] == 10
