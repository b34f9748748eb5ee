"""Compute which labels hold at given moments of a labelled recording."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from egolog.numeric import Flags, Times
from egolog.schema.events import Kind
from egolog.util.intervals import Interval, merged
from egolog_trainer.labels.recording import Recording
from egolog_trainer.labels.rows import name_key


def label_targets(
    recording: Recording, kind: Kind, labels: Sequence[str], times: ArrayLike
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return (T, C) `present` and (T,) `label_mask`, for C `labels` at T ascending `times`.

    Times are in seconds, and a span includes its start but not its end. Labels match whatever their
    case and spaces, and spans of other labels are left out. `label_mask` is False outside the
    reviewed spans, if there are any, and throughout a recording that says nothing about `kind`.
    """
    seconds = np.asarray(times, np.float64)
    spans = defaultdict(list)
    for span in recording.spans:
        spans[span.kind, name_key(span.label)].append((span.start, span.end))
    present = np.zeros((len(seconds), len(labels)), np.bool_)
    for column, label in enumerate(labels):
        if own := spans.get((kind, name_key(label))):
            present[:, column] = covered(seconds, own)
    label_mask = covered(seconds, recording.reviewed_for(kind))
    return present, label_mask & (kind in recording.kinds)


def covered(times: Times, intervals: Iterable[Interval]) -> Flags:
    """Return (T,) flags for which of T ascending `times` lie in any of the intervals."""
    inside = np.zeros(len(times), np.bool_)
    for first, stop in np.searchsorted(times, merged(intervals)):
        inside[first:stop] = True
    return inside
