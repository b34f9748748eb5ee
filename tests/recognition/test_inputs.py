import itertools

import numpy as np
import pytest
from msgspec.structs import replace

from egolog.numeric import floats
from egolog.recognition.histograms import FeatureSlice
from egolog.recognition.inputs import Inputs
from egolog.schema.description import HeadSettings
from recognition import rig

ANY = rig.recipe().channels["surf"]
PARTS = [
    FeatureSlice("surf", "a", slice(0, 2), ANY),
    FeatureSlice("hof", "a", slice(2, 5), replace(ANY, used_for=("activity",))),
    FeatureSlice("colour", "a", slice(5, 9), ANY),
]
WINDOWS, STEPS = ((-0.4, 0.4), (-2.0, 0.0)), 60


@pytest.mark.parametrize("lookahead", [None, 1.2])
@pytest.mark.parametrize(
    ("kind", "history_s"), [("object", ()), ("activity", ()), ("activity", (1.0, 6.0))]
)
def test_rows_are_plain_window_means_and_history_however_chunked(kind, history_s, lookahead):
    random = np.random.default_rng(0)
    times = np.cumsum(random.choice([0.2, 0.2, 0.6], STEPS))
    histograms, counts = floats(random.random((STEPS, 9))), {"object": 2, "activity": 3}
    chances = {source: floats(random.random((STEPS, count))) for source, count in counts.items()}

    def means(values, start, end):
        inside = [(times > t + start - 0.01) & (times < t + end + 0.01) for t in times]
        return np.array([values[rows].mean(axis=0) for rows in inside])

    own = PARTS if kind == "activity" else PARTS[::2]
    expected = [(p.name, means(histograms[:, p.bins], *span)) for span in WINDOWS for p in own]
    for (source, found), length in itertools.product(chances.items(), history_s):
        shares = means(np.column_stack([found, 0.1 * (1 - found.max(axis=1))]), -length, 0)
        expected.append((f"{source}/history", shares / shares.sum(axis=1, keepdims=True)))

    for parts in [[slice(None)], [slice(k, k + 1) for k in range(STEPS)], rig.chunks(STEPS, 0)]:
        inputs = Inputs(
            HeadSettings(kind, ("a",), False, WINDOWS, history_s, (*counts,)),
            PARTS,
            counts,
            lookahead,
        )
        rows = np.empty((0, inputs.width))
        for part, now in [*((part, rig.now(times, part)) for part in parts), (slice(0), np.inf)]:
            ahead = {source: found[len(rows) :] for source, found in chances.items()}
            given = inputs.push(times[part], histograms[part], now, ahead)
            rows = np.vstack([rows, given])
            assert len(rows) == np.count_nonzero(times + (lookahead or 0.4) < now + 0.01)
        np.testing.assert_allclose(rows, np.hstack([block for _, block in expected]), atol=1e-6)

    assert set(inputs.columns) == {name for name, _ in expected}
    for name, columns in inputs.columns.items():
        blocks = [block for owner, block in expected if owner == name]
        np.testing.assert_allclose([rows[:, bins] for bins in columns], blocks, atol=1e-6)
