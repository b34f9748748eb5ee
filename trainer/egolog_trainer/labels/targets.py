"""What a classifier should say at given moments of a labelled recording."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from egolog.schema.events import Kind
from egolog_trainer.labels.recording import Recording
from egolog_trainer.labels.rows import name_key


def targets(
    recording: Recording, kind: Kind, labels: Sequence[str], times: ArrayLike
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """`present` (T, C) and `known` (T,) for C `labels` at T `times` in seconds.

    A span holds its start and not its end. Labels match whatever their case and spaces, and
    spans of other labels are left out. `known` is False outside the reviewed spans, if there
    are any, and throughout a recording that says nothing about `kind`.
    """
    seconds = np.asarray(times, np.float64)

    def within(start: float, end: float) -> NDArray[np.bool_]:
        return (start <= seconds) & (seconds < end)

    columns = {name_key(label): column for column, label in enumerate(labels)}
    present = np.zeros((len(seconds), len(labels)), np.bool_)
    for span in recording.spans:
        if span.kind == kind and (column := columns.get(name_key(span.label))) is not None:
            present[:, column] |= within(span.start, span.end)
    known = np.full(len(seconds), not recording.reviewed)
    for start, end in recording.reviewed:
        known |= within(start, end)
    return present, known & (kind in recording.kinds)
