import math
from pathlib import Path

import numpy as np
import pytest

from egolog.numeric import floats
from egolog.recognition.decoder import Decoder
from egolog.schema.description import HeadSettings
from egolog.schema.recipe import LongActivities
from egolog_trainer.labels.recording import Recording, Span
from egolog_trainer.learning.decoding import decoding_by_duration
from egolog_trainer.learning.durations import plan_heads
from egolog_trainer.learning.held_out import HeldOut

TEA, POUR, WAVE = ("tea", 10, 100), ("pour", 20, 23), ("wave", 200, 203)


def video(*rows):
    spans = tuple(Span("activity", *row) for row in rows)
    return Recording(Path("day.mp4"), "p01", 600, spans, frozenset(["activity"]))


def plans(*recordings):
    return plan_heads("activity", recordings, LongActivities())


def labels(plan):
    return {span.label for recording in plan.recordings for span in recording.spans}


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
    targets = np.column_stack([on, ~on])[:, : settings.outputs]
    times, scores, zeros = np.arange(len(on), dtype=float), floats(20 * targets - 10), 0 * on
    held = HeldOut([slice(None)], times, zeros, targets, on | True, zeros, targets | True, scores)
    decoding, counts = decoding_by_duration(settings, held, 1.0, LongActivities())
    assert len(Decoder(settings, decoding, 1.0).push(times, scores, np.inf)) == events
    assert (counts.true["tea"], counts.found["tea"]) == (2, events)
    assert decoding.lag_s == min(usual_s, 120)
