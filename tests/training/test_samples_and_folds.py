from types import SimpleNamespace

import numpy as np
import pytest

from egolog_trainer.learning.examples import choose_samples
from egolog_trainer.learning.folds import assign_folds


def examples(labels, label_mask=None):
    """Return targets and a label mask, from each step's label number. -1 means none."""
    targets = labels[:, None] == np.arange(labels.max() + 1)
    label_mask = np.ones(len(labels), bool) if label_mask is None else label_mask
    return targets & label_mask[:, None], label_mask


def folds_by_file(groups, labels):
    """Return the folds of each file's steps, given its group and its steps' label numbers."""
    ends = np.cumsum([len(steps) for steps in labels])
    files = [slice(end - len(steps), end) for steps, end in zip(labels, ends, strict=True)]
    recordings = [SimpleNamespace(group=str(group)) for group in groups]
    folds = assign_folds(
        recordings, SimpleNamespace(files=files), *examples(np.concatenate(labels))
    )
    return [folds[rows] for rows in files]


@pytest.mark.parametrize("seed", range(3))
def test_the_cap_keeps_all_of_a_rare_label_and_shares_the_rest(seed):
    labels = np.random.default_rng(seed).permutation(np.repeat([-1, 0, 1, 2], [9000, 4000, 500, 9]))
    rows = choose_samples(*examples(labels), 309, seed)
    assert np.all(np.diff(rows) > 0)
    assert np.bincount(labels[rows] + 1).tolist() == [100, 100, 100, 9]


def test_below_the_cap_every_reviewed_step_is_used_and_no_other():
    labels, label_mask = np.arange(60) % 3 - 1, np.arange(60) < 40
    assert choose_samples(*examples(labels, label_mask), 100, 0).tolist() == list(range(40))


@pytest.mark.parametrize("count", [3, 5, 20])
def test_a_group_is_never_split(count):
    random = np.random.default_rng(count)
    groups = random.permutation(np.arange(3 * count) % count)
    folds = folds_by_file(groups, [random.integers(-1, 3, random.integers(1, 40)) for _ in groups])
    pairs = {(group, fold) for group, own in zip(groups, folds, strict=True) for fold in own}
    assert len(pairs) == count
    used = sorted({fold for _, fold in pairs})
    assert used == list(range(len(used)))
    assert len(used) >= 3


def test_two_groups_are_not_split_either():
    """This is the case when two people wore the camera, each for several recordings."""
    folds = folds_by_file(["p01", "p01", "p02", "p02"], [np.arange(20) % 2] * 4)
    assert len({*folds[0], *folds[1]}) == len({*folds[2], *folds[3]}) == 1


def test_the_groups_of_a_rare_label_go_to_different_folds():
    folds = folds_by_file(range(40), [np.array([int(group % 16 == 0)]) for group in range(40)])
    assert len({folds[group][0] for group in (0, 16, 32)}) == 3


def test_a_single_recording_is_cut_into_unbroken_pieces():
    (folds,) = folds_by_file(["only"], [np.arange(100) // 7 % 2])
    assert np.count_nonzero(np.diff(folds)) + 1 == len(set(folds)) >= 3
