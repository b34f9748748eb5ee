"""From scores to events: Viterbi decoding that looks a fixed time ahead."""

import math

import numpy as np

from egolog.numeric import Floats, Indices, Times, floats, kernel
from egolog.recognition.context import SLACK_S
from egolog.recognition.head import Decoding, probabilities
from egolog.schema.description import HeadSettings
from egolog.schema.events import Event

# An event's edge lies at most this far before a step, so that ends are reported within 3 s.
_FURTHEST_EDGE_S = 0.3
_OFF, _ON, _MAYBE = range(3)
_RUN = np.dtype(
    [("level", int), ("steps", int), ("start", float), ("total", float), ("peak", float)]
)


class Decoder:
    """Turns a stream of log-odds into events, with the same result however steps are batched.

    Exclusive labels are the states of one chain. Otherwise each label is a chain, off or on.
    While it is off, evidence in its favour adds up, so that a faint, long event is found too, and
    dated from where the evidence began. An event counts only once it has reached the least peak.

    A stream may begin within a short event at no cost. A long one must always pay for its start,
    or a moment of footage between two gaps could be a whole task.
    """

    def __init__(self, settings: HeadSettings, decoding: Decoding, step_s: float) -> None:
        self._settings, self._offsets = settings, floats(decoding.offsets)
        self._costs = floats(decoding.switch_costs / step_s)
        self._lag_s, self._max_evidence = decoding.lag_s, decoding.max_evidence
        self._min_peak = decoding.min_peak
        self._times: Times = np.empty(0)
        self._log_odds: Floats = np.empty((0, settings.outputs))
        self._state = np.full(1 if settings.exclusive else len(settings.labels), -1, np.int64)
        if settings.is_long:
            self._state[:] = len(settings.labels) if settings.exclusive else _OFF
        self._credit = np.zeros(len(self._state), np.float32)
        self.decided = math.nan  # the time of the last decided step
        self._runs = np.zeros(len(settings.labels), _RUN)

    def push(self, times: Times, log_odds: Floats, now: float) -> list[Event]:
        """Add (T, outputs) log-odds at (T,) times, and return the events that have now ended.

        The caller promises that no other step will come before `now`. Infinity ends the stream:
        every step is decided, and open events end at the last step.
        """
        times = np.concatenate([self._times, times])
        log_odds = np.concatenate([self._log_odds, log_odds])
        ready = int(times.searchsorted(now - self._lag_s + SLACK_S, "right"))
        self._times, self._log_odds, events = times[ready:], log_odds[ready:], []
        if ready:
            exclusive = self._settings.exclusive
            evidence = _evidence(log_odds, self._offsets, exclusive, self._max_evidence)
            credit = None if exclusive else self._credit
            states = _decide(evidence, times, ready, self._lag_s, self._costs, self._state, credit)
            confidence = probabilities(log_odds[:ready], exclusive)
            ended = _follow_runs(self._runs, self.decided, times, states, confidence, exclusive)
            events = [self._event(*run) for peak, run in ended if peak >= self._min_peak]
            self.decided = float(times[ready - 1])
        if now == math.inf:
            events += self.open_events()
            self._runs["level"] = _OFF
        return events

    def open_events(self) -> list[Event]:
        """Return the events that have begun and not ended, up to the last decided step."""
        return [
            self._event(label, start, self.decided, total / steps)
            for label, (level, steps, start, total, peak) in enumerate(self._runs.tolist())
            if level == _ON and peak >= self._min_peak
        ]

    def _event(self, label: int, start: float, end: float, confidence: float) -> Event:
        settings = self._settings
        return Event(settings.kind, settings.labels[label], start, end, min(confidence, 1.0))


@kernel
def _evidence(log_odds: Floats, offsets: Floats, exclusive: bool, limit: float) -> Floats:
    """Return the (T, chains, states) log-likelihoods, relative to each chain's best state."""
    steps, outputs = log_odds.shape
    evidence = np.empty((steps, 1, outputs) if exclusive else (steps, outputs, 2), np.float32)
    for step in range(steps):
        best = -np.inf
        for k in range(outputs):
            best = max(best, log_odds[step, k] + offsets[k])
        for k in range(outputs):
            shifted = log_odds[step, k] + offsets[k]
            if exclusive:
                evidence[step, 0, k] = max(shifted - best, -limit)
            else:
                evidence[step, k, _OFF] = max(min(-shifted, 0), -limit)
                evidence[step, k, _ON] = max(min(shifted, 0), -limit)
    return evidence


@kernel
def _decide(
    evidence: Floats,
    times: Times,
    ready: int,
    lag_s: float,
    costs: Floats,
    state: Indices,
    credit: Floats | None,
) -> Indices:
    """Return (ready, chains) states: for each step, the start of the best path to its horizon.

    Each path goes on from `state` (chains,), which is updated; −1 is a free start. Chains that
    are off or on also carry `credit` (chains,): what they would have gained by switching on at
    the best earlier step. They give _MAYBE in place of off while they have any.
    """
    _, chains, count = evidence.shape
    decided = np.empty((ready, chains), np.int64)
    ahead, here = np.empty(count, np.float32), np.empty(count, np.float32)
    for step in range(ready):
        horizon = np.searchsorted(times, times[step] + (lag_s + SLACK_S), side="right")
        for chain in range(chains):
            ahead[:] = 0
            for later in range(horizon - 1, step, -1):
                for to in range(count):
                    here[to] = ahead[to] + evidence[later, chain, to]
                for source in range(count):
                    ahead[source] = here[0] - costs[source, 0]
                    for to in range(1, count):
                        ahead[source] = max(ahead[source], here[to] - costs[source, to])
            for to in range(count):
                cost = costs[state[chain], to] if state[chain] >= 0 else 0
                here[to] = ahead[to] + evidence[step, chain, to] - cost
            if credit is not None:
                here[_ON] += credit[chain]
            stays_off = state[chain] != _ON and here.argmax() == _OFF
            state[chain] = decided[step, chain] = here.argmax()
            if credit is not None:
                gain = evidence[step, chain, _ON] - evidence[step, chain, _OFF]
                credit[chain] = max(credit[chain] + gain, 0) if stays_off else 0
                if credit[chain] > 0:
                    decided[step, chain] = _MAYBE
    return decided


@kernel
def _follow_runs(
    runs: np.ndarray,
    earlier: float,
    times: Times,
    states: Indices,
    confidence: Floats,
    exclusive: bool,
) -> list[tuple[float, tuple[int, float, float, float]]]:
    """Update `runs`, and return those that end as (peak, (label, start, end, mean confidence)).

    Runs begin and end midway between steps. A run that is still _MAYBE at its end is discarded.
    """
    ended = []
    for step in range(len(states)):
        now = times[step]
        edge = now if np.isnan(earlier) else max((earlier + now) / 2, now - _FURTHEST_EDGE_S)
        for label in range(len(runs)):
            run = runs[label]
            level = int(states[step, 0] == label) if exclusive else states[step, label]
            if level == _OFF and run.level == _ON:
                ended.append((run.peak, (label, run.start, edge, run.total / run.steps)))
            if run.level == _OFF:
                run.start, run.steps, run.total, run.peak = edge, 0, 0.0, 0.0
            run.level = level
            run.steps += 1
            run.total += confidence[step, label]
            run.peak = max(run.peak, confidence[step, label])
        earlier = now
    return ended
