import math
from pathlib import Path

import numpy as np
import pytest

from egolog.schema.events import KINDS
from egolog_trainer.labels.recording import Recording, Span
from egolog_trainer.labels.targets import label_targets


def test_a_still_matches_a_model_that_spells_its_label_otherwise():
    spans = (Span("object", "Tea Bag", 0, math.inf),)
    still = Recording(Path("a.jpg"), "g", 0, spans, frozenset({"object"}))
    present, known = label_targets(still, "object", ["mug", "tea bag"], [0.0])
    assert (present.tolist(), known.tolist()) == ([[False, True]], [True])
    present, known = label_targets(still, "activity", [], [0.0])
    assert (present.shape, known.tolist()) == ((1, 0), [False])


@pytest.mark.parametrize("seed", range(12))
def test_targets_agree_with_a_plain_loop(seed):
    random = np.random.default_rng(seed)

    def interval():
        return tuple(sorted(random.choice(20, 2, replace=False).tolist()))

    spans = [Span(random.choice(KINDS), random.choice(list("abc")), *interval()) for _ in range(6)]
    reviewed = tuple(interval() for _ in range(seed % 3))
    both = (*(("object", *span) for span in reviewed), ("activity", 0, 1))
    recording = Recording(Path("a.mp4"), "g", 20, tuple(spans), frozenset(KINDS), both)
    times = np.arange(0, 20, 0.5)
    present, known = label_targets(recording, "object", ["b", "a"], times)
    for time, row, is_known in zip(times, present, known, strict=True):
        active = {s.label for s in spans if s.kind == "object" and s.start <= time < s.end}
        assert row.tolist() == ["b" in active, "a" in active]
        assert is_known == (not reviewed or any(start <= time < end for start, end in reviewed))
