"""Test the footage that is given as "none", and the count of a training set's negatives."""

import math
import shutil
from pathlib import Path

import pytest

from egolog_trainer.labels import read_labels
from egolog_trainer.labels.negatives import read_negatives, too_few_negatives
from egolog_trainer.labels.recording import Recording, Span
from toys import picture, refusal, write_still


def test_each_file_is_a_group_of_none_for_every_kind_and_copies_count_once(toy, tmp_path):
    write_still(tmp_path / "life" / "hall.png", picture())
    for name in ("a.mp4", "copy.mp4"):
        shutil.copy(toy.video, tmp_path / "life" / name)
    found = read_negatives([tmp_path / "life"], read_labels([toy.labels]))
    assert [(r.path.name, round(r.duration)) for r in found] == [("a.mp4", 12), ("hall.png", 0)]
    assert {(r.spans, r.kinds) for r in found} == {((), frozenset(["object", "activity"]))}
    assert len({r.group for r in found}) == 2


def test_footage_that_is_labelled_or_missing_is_refused(toy, tmp_path):
    train = "train", toy.labels, "-o", tmp_path / "model.safetensors", "--none"
    labelled = toy.rows[0][0]
    assert "is also labelled; leave it out" in refusal(*train, labelled)
    assert f"labelled, as {labelled}" in refusal(*train, shutil.copy(labelled, tmp_path / "b.mp4"))
    assert "no such file" in refusal(*train, tmp_path / "absent.mp4")


def recording(group, seconds, *spans, kind="object", reviewed=()):
    return Recording(Path(group), group, seconds, spans, frozenset([kind]), reviewed)


MUG = recording("mug", 600, Span("object", "mug", 0, math.inf))


@pytest.mark.parametrize(
    ("negatives", "amount"),
    [
        ([], "0 s in 0 groups"),
        ([recording(group, 30) for group in "abcd"], None),
        ([recording(group, 10) for group in "abcd"], "40 s in 4 groups"),
        ([recording(group, 600) for group in "aabc"], "40 min in 3 groups"),
        ([recording(group, 0) for group in "abcde"], "5 s in 5 groups"),
        ([recording(group, 60, kind="activity") for group in "abcd"], "0 s in 0 groups"),
        (
            [recording("a", 600, Span("object", "mug", 5, 25), reviewed=(("object", 0, 50),))],
            "30 s in 1 group",
        ),
    ],
)
def test_only_time_that_is_known_to_be_none_counts(negatives, amount):
    caution = too_few_negatives([MUG, *negatives])
    assert f"It saw {amount} with no object," in caution if amount else caution is None
