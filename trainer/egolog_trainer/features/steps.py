"""Every step's histograms, kept on disk and read in chunks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from egolog.numeric import Floats, Indices, Times, floats
from egolog.recognition.context import LONGEST_GAP_S
from egolog.recognition.histograms import Part, Step

_VALUES_A_CHUNK = 4_000_000


def _record_type(parts: Sequence[Part]) -> np.dtype[np.void]:
    return np.dtype([("time", "<f8"), ("histograms", "<f2", parts[-1].bins.stop)])


class StepWriter:
    def __init__(self, path: Path, parts: Sequence[Part]) -> None:
        self._path, self._record = path, _record_type(parts)

    def write(self, steps: Sequence[Step]) -> None:
        if steps:
            # Opened each time, since a sweep has more writers than a process may have files.
            with self._path.open("ab") as file:
                file.write(np.array([(s.time, s.histograms) for s in steps], self._record).data)


class StepTable:
    """The steps of several files, end to end, as numbered rows. Only their times are in memory."""

    def __init__(self, files: Sequence[Path], parts: Sequence[Part]) -> None:
        self.parts, self.all_bins = parts, slice(0, parts[-1].bins.stop)
        self._files, self._record = files, _record_type(parts)
        times = [np.array(self._open(number)["time"]) for number in range(len(files))]
        self._first_rows = np.cumsum([0, *map(len, times)])
        self.times: Times = np.concatenate(times)
        self.files = [slice(*ends) for ends in pairwise(self._first_rows.tolist())]
        gaps = np.flatnonzero(np.diff(self.times) > LONGEST_GAP_S) + 1
        edges = np.union1d(self._first_rows, gaps).tolist()
        self.stretches = [slice(*ends) for ends in pairwise(edges)]  # which share their context

    def chunks(self, rows: Indices, bins: slice) -> Iterator[tuple[slice, Floats]]:
        """These ascending rows, a few at a time: their place in `rows`, and (rows, bins) values."""
        size = max(_VALUES_A_CHUNK // (bins.stop - bins.start), 1)
        for first in range(0, len(rows), size):
            wanted = rows[first : first + size]
            cuts = np.searchsorted(wanted, self._first_rows)
            pieces = [
                self._open(number)["histograms"][wanted[a:b] - self._first_rows[number], bins]
                for number, (a, b) in enumerate(pairwise(cuts))
                if a < b
            ]
            yield slice(first, first + len(wanted)), floats(np.concatenate(pieces))

    def steps(self) -> Iterator[Step]:
        for rows, histograms in self.chunks(np.arange(len(self.times)), self.all_bins):
            yield from map(Step, self.times[rows].tolist(), histograms)

    def _open(self, number: int) -> np.ndarray:
        return np.memmap(self._files[number], self._record, "r")
