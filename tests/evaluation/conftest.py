import math
from pathlib import Path

import numpy as np
import pytest

from egolog.schema.events import Coverage, Event
from egolog_trainer.evaluation.outcomes import Outcome, ScoreTable
from egolog_trainer.labels.recording import Recording, Span


@pytest.fixture
def outcome():
    """Make up what a model found. Spans are (label, start, end), or a label for the whole file.

    A label's score is a number or a function of time; by default it is 1 inside its events.
    """

    def make(truth=(), found=(), scores=None, kind="object", name="a", times=None, **recording):
        spans = [
            Span(kind, s, 0, math.inf) if isinstance(s, str) else Span(kind, *s) for s in truth
        ]
        stated = {"group": name, "duration": 10, "kinds": frozenset([kind])} | recording
        made = Recording(Path(name).absolute(), spans=tuple(spans), **stated)
        if times is None:
            times = np.arange(0, made.duration + 0.01, 0.05)
        if scores is None:
            scores = {
                label: sum(((a <= times) & (times < b) for x, a, b in found if x == label), 0)
                for label in ("cup", "pan")
            }
        columns = [(s(times) if callable(s) else s) + 0 * times for s in scores.values()]
        table = ScoreTable(tuple(scores), times, np.column_stack(columns))
        events = [Event(kind, *event, 0.9) for event in found]
        return Outcome(made, False, {kind: table}, events, [Coverage("watching", 0, made.duration)])

    return make
