import pickle

import numpy as np
import pytest

from egolog.numeric import floats
from recognition import rig

WINDOWS = [(-0.7, 0.7), (-3.0, -0.4), (0.0, 0.0), (0.4, 0.8)]
SLACK_S = 0.03


def stream(shortest, longest):
    random = np.random.default_rng(0)
    return np.cumsum(random.uniform(shortest, longest, 120)), floats(random.normal(size=(120, 3)))


def plain_mean(times, values, at, start, end):
    inside = (times >= at + start - SLACK_S) & (times <= at + end + SLACK_S)
    if inside.any():
        return values[inside].mean(axis=0)
    return values[times < at + start][-1] if start > 0 else values[times > at + end][0]


def pushed(times, values, parts):
    context = rig.context(WINDOWS, 3)
    given = [context.push(times[part], values[part], rig.now(times, part)) for part in parts]
    given.append(context.push(times[:0], values[:0], np.inf))
    return [np.concatenate(column) for column in zip(*given, strict=True)]


@pytest.mark.parametrize("gaps", [(0.2, 0.2), (0.07, 0.4), (0.1, 1.9), (0.02, 0.05)])
def test_means_are_plain_window_means(gaps):
    times, values = stream(*gaps)
    at, means = pushed(times, values, [slice(None)])
    expected = [[plain_mean(times, values, t, *window) for window in WINDOWS] for t in times]
    np.testing.assert_array_equal(at, times)
    np.testing.assert_allclose(means, expected, atol=1e-6)


@pytest.mark.parametrize("gaps", [(0.2, 0.2), (0.07, 0.4), (0.1, 1.9), (0.07, 0.13)])
def test_chunking_changes_nothing(gaps):
    times, values = stream(*gaps)
    _, expected = pushed(times, values, [slice(None)])
    for parts in [[slice(k, k + 1) for k in range(120)], rig.chunks(120, 0), rig.chunks(120, 1)]:
        at, means = pushed(times, values, parts)
        np.testing.assert_array_equal(at, times)
        np.testing.assert_allclose(means, expected, atol=1e-9)


def test_time_passing_without_steps_completes_windows():
    context, values = rig.context(WINDOWS, 3), floats(np.ones((2, 3)))
    given = [context.push(np.array([0, 0.2]), values, 0.2)[0].tolist()]
    given += [context.push(np.empty(0), values[:0], now)[0].tolist() for now in (0.6, 0.8, 1, 5)]
    assert given == [[], [], [0], [0.2], []]


def test_running_sums_do_not_drift_in_a_long_stream():
    values = floats(np.random.default_rng(0).random((200_000, 1)))
    _, means = rig.context([(0.0, 0.0)], 1).push(np.arange(len(values)) / 5, values, np.inf)
    np.testing.assert_allclose(means[:, 0], values, atol=1e-7)


def test_delay_and_memory_are_bounded():
    context, sizes = rig.context(WINDOWS, 3), []
    for step in range(600):
        at, _ = context.push(np.array([step / 5]), floats(np.ones((1, 3))), step / 5)
        assert at.tolist() == ([(step - 4) / 5] if step >= 4 else [])
        sizes.append(len(pickle.dumps(context)))
    assert max(sizes[50:]) <= max(sizes[:50])
