"""Choosing how much time a head sees, in proportion to how long its labels last."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from egolog.schema.description import HeadName, HeadSettings
from egolog.schema.events import Kind
from egolog.schema.recipe import Recipe
from egolog_trainer.labels.recording import EDGE_TOLERANCE_S, Recording
from egolog_trainer.labels.targets import covered

_LOOKAHEAD_S = 1.2  # with the decoder's own, this keeps the recogniser within 3 s
_LONGEST_PAST_S, _LONGEST_HISTORY_S = 120.0, 240.0
_STILL_S = 2.0  # a picture stands for a label this long


def are_whole_clips(kind: Kind, recordings: Sequence[Recording]) -> bool:
    """Return whether the labels of a kind are clips, with nothing known before or after them.

    Activities are clips if every one fills its file. For objects, it is enough that most of the
    labels' ends are cut off. That includes corrected events, where only the event's own time is
    reviewed and the object is seen more clearly than usual.
    """
    spans = [(r, s) for r in recordings if r.duration for s in r.spans if s.kind == kind]
    if kind == "object":
        return sum(_count_cut_ends(r, kind) for r in recordings if r.duration) > len(spans)
    return {recording.is_filled_by(span) for recording, span in spans} == {True}


def _count_cut_ends(recording: Recording, kind: Kind) -> int:
    """Count the starts and ends of labels beyond which the footage is missing or unreviewed."""
    beyond = [
        moment
        for span in recording.spans
        if span.kind == kind
        for moment in (span.start - EDGE_TOLERANCE_S, span.end + EDGE_TOLERANCE_S)
    ]
    return int(np.sum(~covered(np.sort(beyond), recording.reviewed_time(kind))))


def with_context(
    settings: HeadSettings, recordings: Sequence[Recording], step_s: float
) -> HeadSettings:
    """Return the settings with time windows, in seconds, that suit the labels' durations.

    An object looks the same throughout, so it has one window. An activity unfolds, so it has a
    present, a past, a future, and a further past that reaches what was done before. Clips cut to
    one activity cannot teach what comes before and after, so they give one window too. Where
    objects are taught, an activity also sees their history.
    """
    spans = [(r, s) for r in recordings if r.duration for s in r.spans if s.kind == settings.kind]
    durations = [recording.length_of(span) for recording, span in spans]
    short, usual, long = np.percentile(durations or [_STILL_S], [25, 50, 90])

    steps = partial(_whole_steps, step_s)
    if settings.kind == "object":
        return replace(settings, windows=((-(half := steps(usual / 4, _LOOKAHEAD_S)), half),))
    future = steps(usual / 2, _LOOKAHEAD_S)
    if not spans or are_whole_clips(settings.kind, recordings):
        windows = [(-steps(max(usual / 2, future), _LONGEST_PAST_S), future)]
    else:
        now = steps(short / 6, _LOOKAHEAD_S)
        beyond = round(now + step_s, 3)
        past = max(steps(usual / 2, _LONGEST_PAST_S), beyond)
        further = steps(max(long / 2, 1.7 * usual), _LONGEST_PAST_S)
        windows = [(-now, now), (-past, -beyond)]
        windows += [(beyond, future)] * (future >= beyond) + [(-further, -past)] * (
            further > 2 * past
        )
    history = set()
    if spans and any(span.kind == "object" for r in recordings for span in r.spans):
        history = {steps(length, _LONGEST_HISTORY_S) for length in (short / 4, usual, long)}
    return replace(settings, windows=tuple(windows), history_s=tuple(sorted(history)))


def with_long_context(
    settings: HeadSettings, earlier: Sequence[HeadName], recipe: Recipe
) -> HeadSettings:
    """Return the settings of a head of long activities with its window and its history.

    The steps of a task come in any order, so it has one window. It sees what the `earlier` heads
    found over lengths of time from a moment to the longest label's duration.
    """
    steps = partial(_whole_steps, recipe.analysis.step_s)
    long = recipe.training.long_activities
    past = steps(long.window_s, _LONGEST_PAST_S)
    lengths = np.geomspace(long.shortest_history_s, max(settings.durations_s), long.history_lengths)
    history = {steps(length, _LONGEST_HISTORY_S) for length in lengths} if earlier else set()
    return replace(
        settings,
        windows=((-past, steps(past, _LOOKAHEAD_S)),),
        history_s=tuple(sorted(history)),
        history_of=tuple(earlier),
    )


def _whole_steps(step_s: float, seconds: float, limit: float) -> float:
    """Round seconds to a whole number of steps, from one up to as many as fit in `limit`."""
    return round(min(max(round(seconds / step_s), 1), int(limit / step_s + 1e-6)) * step_s, 3)
