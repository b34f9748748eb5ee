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
    given = [context.push(times[part], values[part], last=False) for part in parts]
    given.append(context.push(times[:0], values[:0], last=True))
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


def test_delay_and_memory_are_bounded():
    context, sizes = rig.context(WINDOWS, 3), []
    for step in range(600):
        at, _ = context.push(np.array([step / 5]), floats(np.ones((1, 3))), last=False)
        assert at.tolist() == ([(step - 4) / 5] if step >= 4 else [])
        sizes.append(len(pickle.dumps(context)))
    assert max(sizes[50:]) <= max(sizes[:50])
