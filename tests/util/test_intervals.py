import random

import pytest

from egolog.util.intervals import IntervalIndex, overlaps


@pytest.mark.parametrize("seed", range(5))
def test_the_index_finds_what_testing_every_interval_finds(seed):
    rng = random.Random(seed)
    spans = sorted((s := rng.randrange(50), s + rng.choice([0, 1, 3, 30])) for _ in range(60))
    index = IntervalIndex((span, span) for span in spans)
    for asked in spans:
        assert index.overlapping(asked) == [span for span in spans if overlaps(asked, span)]
