"""Figures of made-up outcomes, whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from egolog_trainer.evaluation.comparisons import compare
from egolog_trainer.evaluation.figures import summarise


def score(*outcomes):
    return summarise(compare(outcomes), {})


def counts(breakdown):
    return {c.label: (c.true, c.found, c.hit) for c in breakdown.classes}


@pytest.mark.parametrize("kind", ["object", "activity"])
def test_timed_figures(outcome, kind):
    truth = [("cup", 0, 4), ("pan", 5, 10)]
    result = score(outcome(truth, [("cup", 0, 4), ("cup", 5, 7), ("pan", 8, 10)], kind=kind))
    expected = {
        "map": (4 / 6 + (0.4 + 0.6 * 0.5)) / 2,
        "acc": 0.7,
        "f1@10": 0.8,
        "f1@25": 0.8,
        "f1@50": 0.4,
        "edit": 2 / 3,
        "false_per_hour": 360,
    }
    assert result.figures == approx({f"{kind}_{k}": v for k, v in expected.items()}, abs=0.01)
    assert counts(result.breakdowns[0]) == {"cup": (1, 2, 1), "pan": (1, 1, 1)}
    assert result.breakdowns[0].confusion == [[4, 0, 0], [2, 2, 1], [0, 0, 1]]


def test_groups_have_their_own_figures_and_the_pool_is_not_their_mean(outcome):
    three = [("cup", 0, 1), ("cup", 2, 3), ("cup", 4, 5)]
    result = score(outcome(three, three, name="a"), outcome(three[:1], name="b"))
    assert [own["object_f1@50"] for own in result.groups.values()] == [1, 0]
    assert result.spread["object_f1@50"].mean == 0.5
    assert result.figures["object_f1@50"] == approx(6 / 7)


def test_only_reviewed_time_counts(outcome):
    truth = [("cup", 1, 3), ("pan", 7, 9)]
    found = [("cup", 1, 9), ("pan", 0, 0.5), ("pan", 5, 6)]
    result = score(outcome(truth, found, reviewed=(("object", 0, 2), ("object", 1, 3))))
    assert counts(result.breakdowns[0]) == {"cup": (1, 1, 1), "pan": (0, 1, 0)}
    assert result.figures["object_f1@50"] == approx(2 / 3)
    assert result.figures["object_false_per_hour"] == approx(1200)
    assert result.figures["object_acc"] == approx(2.5 / 3)
    turning = {"cup": lambda t: 1.0 * (t < 3), "pan": lambda t: 1.0 * (t >= 3)}
    assert (
        score(outcome(["cup"], scores=turning, reviewed=(("object", 0, 3),))).figures["object_top1"]
        == 1
    )


def test_absent_scores_are_zero(outcome):
    lit = np.r_[0:2.1:0.2, 8:10:0.2]
    gap = outcome([("cup", 0, 2)], scores={"cup": 0.8}, times=lit)
    scores = compare([gap])[0].comparisons[0].scores[:, 0]
    assert scores[:30] == approx(0.8) and scores[70:] == approx(0.8) and not scores[30:70].any()
    dark = outcome([("cup", 0, 5)], scores={"cup": 1}, times=np.empty(0))
    assert score(dark).figures["object_map"] == 0.5
    files = [outcome(["cup"], scores={"cup": 1}, times=times) for times in (lit, np.empty(0))]
    assert [c.scores.item() for c in compare(files)[0].comparisons] == approx([0.6, 0])
    assert score(*files).figures["object_top1"] == 0.5


def test_labels_match_whatever_their_case_and_spaces(outcome):
    made = outcome([("Tea Cup", 0, 5)], [("teacup", 0, 5)], {"teacup": lambda t: 1.0 * (t < 5)})
    result = score(made)
    assert counts(result.breakdowns[0]) == {"Tea Cup": (1, 1, 1)}
    assert result.figures["object_map"] == 1


@pytest.mark.parametrize(("kind", "f1", "acc"), [("object", 1, 1), ("activity", 2 / 3, 0.8)])
def test_an_untaught_object_is_left_out_and_an_activity_missed(outcome, kind, f1, acc):
    result = score(outcome([("cup", 0, 4), ("jar", 5, 7)], [("cup", 0, 4)], kind=kind))
    figures = [result.figures[f"{kind}_{name}"] for name in ("map", "f1@25", "acc")]
    assert figures == approx([1, f1, acc])
    assert result.breakdowns[0].untaught == ["jar"]


def test_a_kind_that_the_model_lacks_or_the_labels_do_not_mention(outcome):
    made = outcome([("cup", 0, 4)], kind="activity")
    assert score(replace(made, scores={})).figures["activity_f1@10"] == 0
    silent = outcome(found=[("cup", 0, 4)], kind="activity", kinds=frozenset())
    assert score(made, silent).figures["activity_false_per_hour"] == 0


def test_footage_of_nothing_gives_only_false_events(outcome):
    assert score(outcome(found=[("cup", 0, 4)])).figures == {"object_false_per_hour": 360}


def test_whole_files_alone_and_mixed_with_timed_ones(outcome):
    files = [
        outcome(["cup"], scores={"cup": 0.7, "pan": 0.1}, duration=0),
        outcome(["pan"], scores={"cup": 0.6, "pan": 0.5}),
        outcome(scores={"cup": 0.9, "pan": 0.0}, duration=0),
    ]
    alone = score(*files)
    assert alone.figures == {"object_top1": 0.5, "object_map": 0.75}
    assert counts(alone.breakdowns[0]) == {"cup": (1, 2, 1), "pan": (1, 0, 0)}
    mixed = score(*files, outcome([("cup", 0, 4)], [("cup", 0, 4)], name="b"))
    assert (mixed.figures["object_map"], mixed.figures["object_file_map"]) == (1, 0.75)
    assert mixed.groups["a"] == {"object_top1": 0.5, "object_file_map": 0.75}
