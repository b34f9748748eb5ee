"""Split the training steps into folds, so that each can be scored by an SVM that never saw it."""

from collections.abc import Sequence

import numpy as np

from egolog.numeric import Flags, Indices
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels.recording import Recording

_MAX_FOLDS = 8
_PIECES_PER_FILE = 5


def assign_folds(
    recordings: Sequence[Recording], table: StepTable, targets: Flags, label_mask: Flags
) -> Indices:
    """Return (T,) fold numbers from 0, which keep each group whole and spread each label.

    `targets` is (T, labels) and `label_mask` is (T,), as in `Examples`. A single group is split by
    file instead, and a single file into fifths.
    """
    lengths = [rows.stop - rows.start for rows in table.files]
    groups = np.unique([recording.group for recording in recordings], return_inverse=True)[1]
    files = np.repeat(np.arange(len(lengths)), lengths)
    fifths = np.concatenate([np.arange(n) * _PIECES_PER_FILE // max(n, 1) for n in lengths])
    for units in (groups[files], files, files * _PIECES_PER_FILE + fifths):
        labelled = np.unique(units[label_mask])
        if len(labelled) > 1:
            break
    counts = np.zeros((units.max() + 1, targets.shape[1] + 1))
    np.add.at(counts, units, np.column_stack([targets, label_mask]))
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    held = np.zeros((min(len(labelled), _MAX_FOLDS), shares.shape[1]))
    fold_of = np.zeros(len(shares), np.intp)
    for unit in labelled[np.argsort(-shares[labelled].max(axis=1), kind="stable")]:
        fold_of[unit] = np.argmin(held @ shares[unit])
        held[fold_of[unit]] += shares[unit]
    return np.asarray(fold_of[units])
