import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from egolog.util.intervals import merged, pieces_within
from egolog_trainer.labels.recording import Span
from egolog_trainer.labels.targets import covered
from egolog_trainer.metrics import (
    average_precision,
    confusion,
    edit_distance,
    edit_score,
    match_events,
    spread,
)


def random_spans(random, count):
    starts, lengths = random.uniform(0, 60, count), np.exp(random.uniform(-2, 4, count))
    labels = random.choice(["cup", "pan"], count)
    return [Span("object", x, a, a + n) for x, a, n in zip(labels, starts, lengths, strict=True)]


def plain_hits(found, truth, least):
    hits = {}
    for number, event in enumerate(found):
        overlaps = [
            (min(event.end, s.end) - max(event.start, s.start))
            / (max(event.end, s.end) - min(event.start, s.start))
            * (s.label == event.label)
            for s in truth
        ]
        if max(overlaps) >= least:
            hits.setdefault(np.argmax(overlaps), number)
    return hits


def plain_distance(first, second):
    row = list(range(len(second) + 1))
    for a in first:
        above, row = row, [row[0] + 1]
        for place, b in enumerate(second):
            row.append(min(row[-1] + 1, above[place + 1] + 1, above[place] + (a != b)))
    return row[-1]


@pytest.mark.parametrize("least", [0.1, 0.25, 0.5])
def test_matching_equals_trying_every_pair(least):
    random = np.random.default_rng(0)
    for _ in range(20):
        found, truth = random_spans(random, 30), random_spans(random, 30)
        assert match_events(found, truth, least) == plain_hits(found, truth, least) != {}


def test_an_overlap_of_exactly_the_limit_hits_and_a_span_is_hit_once():
    truth = [Span("object", "cup", 0, 8)]
    assert match_events([Span("object", "cup", 6, 8)] * 2, truth, 0.25) == {0: 0}
    assert match_events([Span("object", "cup", 6.1, 8)], truth, 0.25) == {}


def test_edit_distance_equals_the_full_table():
    random = np.random.default_rng(0)
    for longest in [4] * 100 + [90] * 30:
        first, second = (random.integers(3, size=random.integers(longest)).tolist() for _ in "ab")
        assert edit_distance(first, second) == plain_distance(first, second)
    assert edit_score("kitten", "sitting") == pytest.approx(4 / 7)


def test_intervals_agree_with_asking_every_one():
    random, times = np.random.default_rng(0), np.arange(40.0)
    for count in [0, 1, 2, 5, 9] * 10:
        spans = [(a, a + random.integers(1, 6)) for a in random.integers(35, size=count)]
        inside = np.array([any(a <= time < b for a, b in spans) for time in times])
        np.testing.assert_array_equal(covered(times, spans), inside)
        pieces = pieces_within(10, 25, merged(spans))
        assert [t for a, b in pieces for t in range(a, b)] == [
            t for t in range(10, 25) if inside[t]
        ]
        assert all(a < b for a, b in pieces)


def test_average_precision_needs_both_answers():
    scores = np.array([0.9, 0.8, 0.7])
    assert average_precision(np.array([True, False, True]), scores) == pytest.approx(5 / 6)
    assert average_precision(np.ones(3, bool), scores) is None
    assert average_precision(np.zeros(3, bool), scores) is None


def test_confusion_shares_a_missed_label_among_the_wrong_ones():
    pairs = [("a", "a"), ("a", "bc"), ("ab", "a"), ("", "c"), ("", ""), ("c", "bc")]
    present, said = (np.array([[x in p[side] for x in "abc"] for p in pairs]) for side in (0, 1))
    expected = [[2, 0.5, 0.5, 0], [0, 0, 0, 1], [0, 0, 1, 0], [0, 1, 1, 1]]
    assert confusion(present, said).tolist() == expected


def test_spread():
    over = spread([1.0, 2.0, 6.0])
    assert (over.groups, over.mean, over.sd, over.min, over.max) == (3, 3, 7**0.5, 1, 6)
    assert spread([1.0]).sd is None


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_average_precision_is_scikit_learns_with_or_without_ties(levels):
    random = np.random.default_rng(levels)
    present, scores = random.random(200) < 0.3, random.integers(0, levels, 200) / levels
    assert average_precision(present, scores) == pytest.approx(
        average_precision_score(present, scores)
    )
