import itertools

import numpy as np
import pytest

from egolog.numeric import floats
from recognition import rig

LABELS, STEP_S = ("pour", "stir"), 0.4
LOOKAHEAD_S = 1.4  # unless the model says otherwise


def best_states(times, evidence, costs, exclusive, long):
    """Try every path from each step to its horizon, and keep the best one's first state.

    A label that is off or on may also have come on at any step since the one after it went off.
    `long` is the lag and the limit on evidence of long labels, which are off before the first step.
    """
    lag_s, limit = long or (LOOKAHEAD_S, 6)
    before = [len(LABELS) if exclusive else 0] if long else []
    evidence = np.maximum(evidence - evidence.max(axis=1, keepdims=True), -limit)
    states, gains = [], STEP_S * (evidence[:, 1] - evidence[:, 0])
    for step, time in enumerate(times):
        within = np.count_nonzero(times[step:] <= time + lag_s + 0.03)
        seen = evidence[step : step + within]
        first = max((k + 2 for k, state in enumerate(states) if state == 1), default=0)
        onsets = [step] if exclusive else range(step, min(first, step) - 1, -1)
        onset = max(onsets, key=lambda k: gains[k:step].sum())
        scores = {
            path: (path[0] == 1) * gains[onset:step].sum()
            + sum(row[state] * STEP_S for row, state in zip(seen, path, strict=True))
            - sum(costs[move] for move in itertools.pairwise([*(states[-1:] or before), *path]))
            for path in itertools.product(range(len(costs)), repeat=len(seen))
        }
        states.append(max(scores, key=scores.get)[0])
        if states[-1] == 1:
            states[onset:] = [1] * (step + 1 - onset)
    return np.array(states)


def plain_events(times, end, log_odds, exclusive, offsets, costs, long):
    edges, odds = [times[0], *(times[1:] + times[:-1]) / 2, end], np.exp(log_odds.astype(float))
    chances = odds / (odds.sum(axis=1, keepdims=True) if exclusive else 1 + odds)
    shifted, events = log_odds + offsets, []
    for k, label in enumerate(LABELS):
        evidence = shifted if exclusive else np.outer(shifted[:, k], [0, 1])
        active = best_states(times, evidence, costs, exclusive, long) == (k if exclusive else 1)
        for on, run in itertools.groupby(range(len(times)), active.__getitem__):
            if on:
                steps = list(run)
                events.append(
                    (label, edges[steps[0]], edges[steps[-1] + 1], chances[steps, k].mean())
                )
    return events


@pytest.mark.parametrize("long", [(), (2.0, 5.0)])
@pytest.mark.parametrize("exclusive", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_events_are_those_of_brute_force_however_steps_are_chunked(seed, exclusive, long):
    random, states = np.random.default_rng(seed), 2 + exclusive
    times = np.cumsum(random.uniform(0.25, 0.55, 40))
    log_odds, offsets = floats(random.normal(0, 4, (40, states))), random.normal(size=states)
    costs = random.uniform(0.3, 2, (states, states)) * (1 - np.eye(states))
    expected = plain_events(times, times[-1], log_odds, exclusive, offsets, costs, long)
    assert len(expected) >= 3
    for parts in [[slice(None)], [slice(k, k + 1) for k in range(40)], rig.chunks(40, seed)]:
        decoder = rig.decoder(LABELS, exclusive, offsets, costs, STEP_S, long)
        events = [e for p in parts for e in decoder.push(times[p], log_odds[p], rig.now(times, p))]
        events += decoder.push(times[:0], log_odds[:0], np.inf)
        found = sorted((e.label, e.start, e.end, e.confidence) for e in events)
        assert found == [pytest.approx(event, abs=1e-5) for event in expected]


def test_one_wild_step_is_outvoted_and_the_event_comes_within_the_lookahead():
    log_odds = floats([-3] * 10 + [3] * 10 + [-500] + [3] * 9 + [-3] * 20)
    decoder = rig.decoder(("pour",), False, [0], 1 - np.eye(2), 0.2)
    found = [
        (event.start, event.end, step / 5)
        for step, value in enumerate(log_odds)
        for event in decoder.push(np.array([step / 5]), floats([[value]]), step / 5)
    ]
    assert found == [pytest.approx((1.9, 5.9, 6 + LOOKAHEAD_S))]


def test_faint_evidence_adds_up_to_an_event_only_if_it_lasts():
    log_odds = floats([-3] * 10 + [0.3] * 10 + [-3] * 10 + [0.3] * 50 + [-3] * 20)
    decoder = rig.decoder(("mug",), False, [0], 1 - np.eye(2), 0.2)
    times = np.arange(100) / 5
    assert decoder.push(times[:70], log_odds[:70, None], times[69]) == []
    (ongoing,) = decoder.open_events()
    assert (ongoing.start, ongoing.end) == pytest.approx((5.9, 13.8 - LOOKAHEAD_S))
    (event,) = decoder.push(times[70:], log_odds[70:, None], np.inf)
    assert (event.start, event.end) == pytest.approx((5.9, 15.9))
