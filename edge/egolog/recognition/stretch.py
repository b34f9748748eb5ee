"""Scores, events and coverage for a run of usable steps with no long gap in it."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from egolog.numeric import floats
from egolog.recognition.decoder import Decoder
from egolog.recognition.findings import Findings, Scores
from egolog.recognition.head import Decoding, probabilities
from egolog.recognition.histograms import Step
from egolog.recognition.model import Model
from egolog.recognition.scorer import Responders, Scorer
from egolog.schema.description import HeadSettings
from egolog.schema.events import Coverage, Event

# Coverage is decoded like an activity, so that it does not flicker.
_COVERAGE = HeadSettings("activity", ("watching", "unfamiliar"), exclusive=True, windows=())
_COVERAGE_DECODING = Decoding(floats([0, 0, -math.inf]), floats(0.6 * (1 - np.eye(3))))
_LOOSE_EDGE = 0.25  # of an activity, at most a second: an object seen only then is a neighbour's
# Once a scene has been held this long, all that moved in it is decided, and steps go in batches.
_SETTLED_S, _BATCH_S = 1.5, 0.55


class Stretch:
    def __init__(self, model: Model, responders: Responders) -> None:
        step_s = model.recipe.analysis.step_s
        self._scorer = Scorer(model, responders)
        self._settings = {head.settings.kind: head.settings for head in model.heads}
        self._decoders = {
            h.settings.kind: Decoder(h.settings, h.decoding, step_s) for h in model.heads
        }
        self._coverage = Decoder(_COVERAGE, _COVERAGE_DECODING, step_s)
        self._put_down: dict[str, float] = {}  # when each object's last event ended
        self._waiting: list[Step] = []

    def push(self, steps: Sequence[Step], now: float) -> Findings:
        """No other step will come before `now`. At infinity, the stretch ends."""
        self._waiting += steps
        still = bool(steps) and self._waiting[0].age >= _SETTLED_S and steps[-1].age >= _SETTLED_S
        if still and now - self._waiting[0].time < _BATCH_S:
            return Findings()
        scored, findings = self._scorer.push(self._waiting, now, alike=still), Findings()
        self._waiting = []
        now -= self._scorer.lookahead
        for kind, log_odds in scored.log_odds.items():
            settings = self._settings[kind]
            rows = probabilities(log_odds, settings.exclusive).tolist()
            findings.scores += [
                Scores(time, kind, dict(zip(settings.labels, row, strict=False)))
                for time, row in zip(scored.times.tolist(), rows, strict=True)
            ]
            findings.events += self._decoders[kind].push(scored.times, log_odds, now)
        findings.events = self._with_objects(findings.events)
        self._put_down |= {e.label: e.end for e in findings.events if e.kind == "object"}
        states = floats(scored.unfamiliar[:, None] == np.arange(3))
        findings.coverage = _as_coverage(self._coverage.push(scored.times, states, now))
        return findings

    def ongoing(self) -> Findings:
        events = [event for decoder in self._decoders.values() for event in decoder.open_events()]
        return Findings(self._with_objects(events), [], _as_coverage(self._coverage.open_events()))

    def _with_objects(self, events: list[Event]) -> list[Event]:
        """Both kinds are decided in step, so the objects of an activity are known as it ends."""
        if not events or "object" not in self._decoders:
            return events
        handled = [
            *((label, -math.inf, end) for label, end in self._put_down.items()),
            *((e.label, e.start, e.end) for e in events if e.kind == "object"),
            *((e.label, e.start, math.inf) for e in self._decoders["object"].open_events()),
        ]

        def during(event: Event) -> tuple[str, ...]:
            edge = min(_LOOSE_EDGE * (event.end - event.start), 1)
            first, last = event.start + edge, event.end - edge
            return tuple(sorted({name for name, a, b in handled if a <= last and first <= b}))

        return [replace(e, objects=during(e)) if e.kind == "activity" else e for e in events]


def _as_coverage(spans: list[Event]) -> list[Coverage]:
    return [
        Coverage("watching" if span.label == "watching" else "unfamiliar", span.start, span.end)
        for span in spans
    ]
