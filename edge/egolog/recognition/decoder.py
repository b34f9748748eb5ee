"""From scores to events: Viterbi decoding that looks a fixed time ahead."""

import numpy as np

from egolog.numeric import Floats, Indices, Times, floats, kernel
from egolog.recognition.context import SLACK_S
from egolog.recognition.head import Decoding, HeadSettings, probabilities
from egolog.schema.events import Event

LOOKAHEAD_S = 1.4
_FURTHEST_EDGE_S = 0.3  # before a step; or an end inside a lapse would be reported over 3 s late
_MOST_EVIDENCE = 6.0  # log-odds; one wild step cannot outvote its neighbours
_OFF, _ON, _MAYBE = range(3)


class Decoder:
    """Pushing steps singly or all at once gives the same events.

    Exclusive labels are the states of one chain. Otherwise each label is a chain, off or on.
    While it is off, evidence in its favour adds up, so that a faint, long event is found too, and
    dated from where the evidence began.
    """

    def __init__(self, settings: HeadSettings, decoding: Decoding, step_s: float) -> None:
        self._settings, self._offsets = settings, decoding.offsets
        self._costs = floats(decoding.switch_costs / step_s)
        self._times: Times = np.empty(0)
        self._log_odds: Floats = np.empty((0, settings.outputs))
        self._state = np.full(1 if settings.exclusive else len(settings.labels), -1, np.int64)
        self._credit = np.zeros(len(self._state), np.float32)
        self._events = _EventBuilder(settings)

    def push(self, times: Times, log_odds: Floats, now: float) -> list[Event]:
        """Take (T, outputs) log-odds, and give the events that are now over.

        No other step will come before `now`. At infinity the stream stops: all is decided, and
        open events end at its last step.
        """
        times = np.concatenate([self._times, times])
        log_odds = np.concatenate([self._log_odds, log_odds])
        horizons = np.searchsorted(times, times + (LOOKAHEAD_S + SLACK_S), "right")
        ready = int(np.searchsorted(times, now - LOOKAHEAD_S + SLACK_S, "right"))
        labels, exclusive = len(self._settings.labels), self._settings.exclusive
        evidence, credit = self._evidence(log_odds), None if exclusive else self._credit
        states = _decide(evidence, horizons[:ready], self._costs, self._state, credit)
        self._times, self._log_odds = times[ready:], log_odds[ready:]
        levels = (states == np.arange(labels)).astype(np.int64) if exclusive else states
        confidence = probabilities(log_odds[:ready], exclusive)[:, :labels]
        return self._events.push(times[:ready], levels, confidence, now == np.inf)

    def open_events(self) -> list[Event]:
        """Each event that has begun and not yet ended, up to the last step that is decided."""
        return self._events.open_events()

    def _evidence(self, log_odds: Floats) -> Floats:
        """(T, chains, states), with each chain's best state at 0."""
        shifted = log_odds + self._offsets
        if self._settings.exclusive:
            evidence = shifted[:, None, :]
        else:
            evidence = np.stack([np.zeros_like(shifted), shifted], axis=2)
        return floats(np.maximum(evidence - evidence.max(axis=2, keepdims=True), -_MOST_EVIDENCE))


@kernel
def _decide(
    evidence: Floats, horizons: Indices, costs: Floats, state: Indices, credit: Floats | None
) -> Indices:
    """(len(horizons), chains): for each step, the first state of the best path to its horizon.

    Each path goes on from `state` (chains,), which is updated; −1 is a free start. Chains that
    are off or on also carry `credit` (chains,): what they would have gained by switching on at
    the best earlier step. They give _MAYBE in place of off while they have any.
    """
    _, chains, count = evidence.shape
    decided = np.empty((len(horizons), chains), np.int64)
    ahead, here = np.empty(count, np.float32), np.empty(count, np.float32)
    for step in range(len(horizons)):
        for chain in range(chains):
            ahead[:] = 0
            for later in range(horizons[step] - 1, step, -1):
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


class _EventBuilder:
    """Joins runs of active steps into events, which begin and end midway between steps.

    A run that is _MAYBE to its end is no event.
    """

    def __init__(self, settings: HeadSettings) -> None:
        self._settings = settings
        self._time: float | None = None
        self._levels = np.full(len(settings.labels), _OFF)
        self._steps, self._totals = 0, np.zeros(len(settings.labels))  # of confidence, so far
        self._begun: dict[int, tuple[float, int, float]] = {}  # start, and the two counts then

    def push(self, times: Times, levels: Indices, confidence: Floats, last: bool) -> list[Event]:
        events = []
        if len(times):
            earlier = np.append(times[0] if self._time is None else self._time, times[:-1])
            totals = np.cumsum(np.vstack([self._totals, confidence]), axis=0)
            before = np.vstack([self._levels, levels[:-1]])
            for row, label in np.argwhere((levels == _OFF) != (before == _OFF)):
                moment = max((earlier[row] + times[row]) / 2, times[row] - _FURTHEST_EDGE_S)
                edge = moment, self._steps + row, totals[row, label]
                if levels[row, label] != _OFF:
                    self._begun[label] = edge
                elif before[row, label] == _ON:
                    events.append(self._event(label, *edge))
            self._time, self._levels = times[-1], levels[-1]
            self._steps, self._totals = self._steps + len(times), totals[-1]
        if last:
            events += self.open_events()
            self._levels = np.full_like(self._levels, _OFF)
        return events

    def open_events(self) -> list[Event]:
        return [
            self._event(label, self._time or 0.0, self._steps, self._totals[label])
            for label in np.flatnonzero(self._levels == _ON).tolist()
        ]

    def _event(self, label: int, end: float, steps: int, total: float) -> Event:
        start, steps_before, total_before = self._begun[label]
        confidence = min(max(float((total - total_before) / (steps - steps_before)), 0.0), 1.0)
        name = self._settings.labels[label]
        return Event(self._settings.kind, name, float(start), float(end), confidence)
