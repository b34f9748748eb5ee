"""Scores, events and coverage for a run of usable steps with no long gap in it."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from egolog.numeric import floats
from egolog.recognition.decoder import Decoder
from egolog.recognition.findings import Findings, Scores
from egolog.recognition.head import Decoding, probabilities
from egolog.recognition.histograms import Step
from egolog.recognition.model import Model
from egolog.recognition.scorer import DecisionFunctions, Scorer
from egolog.schema.description import HeadSettings
from egolog.schema.events import Coverage, Event

# Coverage is decoded like an activity, so that it does not flicker.
_COVERAGE = HeadSettings("activity", ("watching", "unfamiliar"), exclusive=True, windows=())
_COVERAGE_DECODING = Decoding(floats([0, 0, -math.inf]), floats(0.6 * (1 - np.eye(3))))
# An object seen only in this share of an activity (at most 1 s) at either end is not listed.
_EDGE_SHARE = 0.25
# Once a scene has been held this long, all that moved in it is decided, and steps go in batches.
_SETTLED_S, _BATCH_S = 1.5, 0.55
_REPLAYED_S = 1.0


class ContinuousRun:
    """Scores and decodes one run of steps. A long gap needs a new instance."""

    def __init__(self, model: Model, decision_functions: DecisionFunctions) -> None:
        step_s = model.recipe.analysis.step_s
        self._scorer = Scorer(model, decision_functions)
        self._settings = {head.settings.kind: head.settings for head in model.heads}
        self._decoders = {
            h.settings.kind: Decoder(h.settings, h.decoding, step_s) for h in model.heads
        }
        self._coverage = Decoder(_COVERAGE, _COVERAGE_DECODING, step_s)
        self._last_object_end: dict[str, float] = {}  # when each object's last event ended
        self._waiting: list[Step] = []
        self._recent: deque[Step] = deque(maxlen=round(_REPLAYED_S / step_s))
        self._bridged: list[float] = []  # the times of the stand-ins that are yet to be scored

    def push(self, steps: Sequence[Step], now: float) -> Findings:
        """Add usable steps, and return the findings that have become final.

        The caller promises that no other step will come before `now`. Infinity ends the run.
        """
        self._recent += steps
        return self._advance(steps, now)

    def bridge(self, time: float) -> Findings:
        """Fill in for an unusable step at `time`, by replaying the most recent steps in turn.

        The substitute counts only in its neighbours' windows. Without it, a window with only a step
        or two left would show just one direction of a to-and-fro movement.
        """
        self._recent.rotate(-1)
        self._bridged.append(time)
        return self._advance([Step(time, "watching", self._recent[-1].histograms)], time)

    def ongoing(self) -> Findings:
        """Return the events and coverage that have begun and not ended."""
        events = [event for decoder in self._decoders.values() for event in decoder.open_events()]
        return Findings(self._with_objects(events), [], _as_coverage(self._coverage.open_events()))

    def _advance(self, steps: Sequence[Step], now: float) -> Findings:
        self._waiting += steps
        still = bool(steps) and self._waiting[0].age >= _SETTLED_S and steps[-1].age >= _SETTLED_S
        if still and now - self._waiting[0].time < _BATCH_S:
            return Findings()
        scored, findings = self._scorer.push(self._waiting, now, alike=still), Findings()
        self._waiting = []
        if self._bridged and len(scored.times):
            scored, last = scored.without(self._bridged), scored.times[-1]
            self._bridged = [time for time in self._bridged if time > last]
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
        self._last_object_end |= {e.label: e.end for e in findings.events if e.kind == "object"}
        states = floats(scored.unfamiliar[:, None] == np.arange(3))
        findings.coverage = _as_coverage(self._coverage.push(scored.times, states, now))
        return findings

    def _with_objects(self, events: list[Event]) -> list[Event]:
        """Return `events`, with each activity listing the objects handled during it.

        Both kinds are decoded in step, so an activity's objects are known by the time it ends.
        """
        if not events or "object" not in self._decoders:
            return events
        handled = [
            *((label, -math.inf, end) for label, end in self._last_object_end.items()),
            *((e.label, e.start, e.end) for e in events if e.kind == "object"),
            *((e.label, e.start, math.inf) for e in self._decoders["object"].open_events()),
        ]

        def during(event: Event) -> tuple[str, ...]:
            edge = min(_EDGE_SHARE * (event.end - event.start), 1)
            first, last = event.start + edge, event.end - edge
            return tuple(sorted({name for name, a, b in handled if a <= last and first <= b}))

        return [replace(e, objects=during(e)) if e.kind == "activity" else e for e in events]


def _as_coverage(spans: list[Event]) -> list[Coverage]:
    return [
        Coverage("watching" if span.label == "watching" else "unfamiliar", span.start, span.end)
        for span in spans
    ]
