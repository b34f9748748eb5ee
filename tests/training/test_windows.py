import math
from pathlib import Path

import pytest

from egolog.schema.description import HeadSettings
from egolog_trainer.labels.recording import Recording, Span
from egolog_trainer.learning.windows import are_whole_clips, with_context


def context(lengths, kind="activity", kinds=("object", "activity"), step_s=0.2, duration=3600):
    spans = tuple(Span(each, "label", 0, length) for length in lengths for each in kinds)
    recording = Recording(Path("day.mp4"), "p01", duration, spans, frozenset(kinds))
    return with_context(HeadSettings(kind, ("label",), True, ()), [recording], step_s)


def past(settings):
    return -min(start for start, _ in settings.windows)


def test_a_one_second_activity_is_not_drowned_by_its_neighbours():
    settings = context([1])
    start, end = settings.windows[0]
    assert -0.25 <= start < 0 < end <= 0.25
    assert 1 <= past(settings) <= 2
    assert max(settings.history_s) == 1


def test_a_five_minute_activity_sees_minutes_of_its_past():
    settings = context([300])
    assert 100 <= past(settings) <= 300
    assert 200 <= max(settings.history_s) <= 300


def test_brief_and_long_activities_together_get_windows_for_both():
    settings = context([1] * 20 + [300] * 5)
    assert settings.windows[0] == context([1]).windows[0]
    assert past(settings) == past(context([300]))
    assert max(settings.history_s) == max(context([300]).history_s)


@pytest.mark.parametrize("step_s", [0.1, 0.25, 1])
@pytest.mark.parametrize("kind", ["object", "activity"])
def test_no_window_is_backwards_or_looks_far_ahead(kind, step_s):
    for length in (0.1, 1, 4, 300, 3000):
        windows = context([length], kind, step_s=step_s).windows
        assert all(start <= end <= 1.2 for start, end in windows)
        assert windows[0][0] < 0 < windows[0][1]


def test_objects_and_whole_clips_have_one_window():
    assert len(context([300], "object").windows) == 1
    assert context([math.inf], duration=6).windows == ((-3, 1.2),)


def test_only_activities_see_the_history_and_only_where_objects_are_taught():
    assert context([5], "object").history_s == context([5], kinds=["activity"]).history_s == ()


def test_corrections_and_a_few_timed_labels_leave_taught_objects_as_clips():
    def labelled(times, reviewed=()):
        spans = tuple(Span("object", "mug", *own) for own in times)
        reviewed = tuple(("object", *own) for own in reviewed)
        return Recording(Path("day.mp4"), "p01", 600, spans, frozenset(["object"]), reviewed)

    clips, events = [labelled([(0, math.inf)])] * 3, [(t, t + 5) for t in range(10, 500, 10)]
    assert are_whole_clips("object", [*clips, labelled(events, reviewed=events)])
    assert are_whole_clips("object", [*clips, labelled(events[:2])])
    assert not are_whole_clips("object", [*clips, labelled(events)])
    assert not are_whole_clips("object", [*clips, labelled(events, reviewed=[(0, 550)])])
