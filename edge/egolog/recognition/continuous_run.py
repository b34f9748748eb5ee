"""Scores, events and coverage for a run of usable steps with no long gap in it."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from egolog.numeric import floats
from egolog.recognition.decoder import Decoder
from egolog.recognition.findings import Findings, Scores
from egolog.recognition.handled_objects import HandledObjects
from egolog.recognition.head import Decoding, label_probabilities
from egolog.recognition.histograms import Step
from egolog.recognition.model import Model
from egolog.recognition.scorer import DecisionFunctions, ScoredSteps, Scorer
from egolog.schema.description import HeadName, HeadSettings
from egolog.schema.events import Coverage, Event

# Coverage is decoded like an activity, so that it does not flicker.
_COVERAGE = HeadSettings("activity", ("watching", "unfamiliar"), exclusive=True, windows=())
# Once a scene has been held this long, all that moved in it is decided, and steps go in batches.
_SETTLED_S, _BATCH_S = 1.5, 0.55


class ContinuousRun:
    """Scores and decodes one run of steps. A long gap needs a new instance."""

    def __init__(self, model: Model, decision_functions: DecisionFunctions) -> None:
        step_s, inference = model.recipe.analysis.step_s, model.recipe.inference
        self._scorer = Scorer(model, decision_functions)
        self._settings = {head.settings.name: head.settings for head in model.heads}
        self._decoders = {
            h.settings.name: Decoder(h.settings, h.decoding, step_s) for h in model.heads
        }
        costs = floats(inference.coverage_cost * (1 - np.eye(3)))
        self._coverage = Decoder(_COVERAGE, Decoding(floats([0, 0, -math.inf]), costs), step_s)
        self._labels = model.labels
        self._handled = {
            name: HandledObjects(inference)
            for name, own in self._settings.items()
            if own.kind == "activity"
        }
        self._waiting: list[Step] = []
        self._recent: deque[Step] = deque(maxlen=round(inference.replayed_s / step_s))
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
        return self._advance([replace(self._recent[-1], time=time, age=0.0)], time)

    def ongoing(self) -> Findings:
        """Return the events and coverage that have begun and not ended."""
        events = [
            event
            for name, decoder in self._decoders.items()
            for event in self._with_objects(name, decoder.open_events())
        ]
        return Findings(events, [], _as_coverage(self._coverage.open_events()))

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
        findings.scores, findings.events = self._scores(scored), self._decode(scored, now)
        states = floats(scored.unfamiliar[:, None] == np.arange(3))
        findings.coverage = _as_coverage(self._coverage.push(scored.times, states, now))
        return findings

    def _scores(self, scored: ScoredSteps) -> list[Scores]:
        """Return one `Scores` for each kind and step, with the labels of all the kind's heads."""
        scores = []
        for kind, labels in self._labels.items():
            chances = [
                label_probabilities(scored.log_odds[name], settings)
                for name, settings in self._settings.items()
                if settings.kind == kind
            ]
            scores += [
                Scores(time, kind, dict(zip(labels, row, strict=True)))
                for time, row in zip(
                    scored.times.tolist(), np.hstack(chances).tolist(), strict=True
                )
            ]
        return scores

    def _decode(self, scored: ScoredSteps, now: float) -> list[Event]:
        """Pass the steps to every decoder, and return the events that have ended."""
        events = []
        for name, decoder in self._decoders.items():
            ended = decoder.push(scored.times, scored.log_odds[name], now)
            events += self._with_objects(name, ended)
            if name == "object":
                for handled in self._handled.values():
                    handled.add(ended)
            else:
                # Short activities are decoded in step with the objects, so none lies ahead of them.
                lags = self._settings[name].is_long
                self._handled[name].settle(decoder.decided if lags else math.inf)
        return events

    def _with_objects(self, name: HeadName, events: list[Event]) -> list[Event]:
        """Return a head's events, with each activity listing the objects handled during it."""
        if not events or name == "object" or "object" not in self._decoders:
            return events
        open_objects = self._decoders["object"].open_events()
        return [self._handled[name].name_in(event, open_objects) for event in events]


def _as_coverage(spans: list[Event]) -> list[Coverage]:
    return [
        Coverage("watching" if span.label == "watching" else "unfamiliar", span.start, span.end)
        for span in spans
    ]
