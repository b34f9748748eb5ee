"""Every step's histograms, kept on disk and read in chunks."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import pairwise
from pathlib import Path
from typing import get_args

import numpy as np

from egolog.numeric import Floats, Indices, Times, floats, to_float16, to_float32
from egolog.recognition.context import LONGEST_GAP_S
from egolog.recognition.histograms import FeatureSlice, Step
from egolog.schema.events import Visibility

_VISIBILITIES: tuple[Visibility, ...] = get_args(Visibility)


def _record_type(parts: Sequence[FeatureSlice]) -> np.dtype[np.void]:
    fields = [("time", "<f8"), ("sight", "<u4"), ("motion", "<f4")]
    return np.dtype([*fields, ("histograms", "<f2", parts[-1].bins.stop)])


class StepWriter:
    """Appends steps to a file, with their histograms as float16."""

    def __init__(self, path: Path, parts: Sequence[FeatureSlice]) -> None:
        self._path, self._record = path, _record_type(parts)

    def write(self, steps: Sequence[Step]) -> None:
        if steps:
            # Opened each time, since a sweep has more writers than a process may have files.
            with self._path.open("ab") as file:
                halves = to_float16(floats([step.histograms for step in steps]))
                records = [
                    (s.time, _VISIBILITIES.index(s.visibility), s.motion, h)
                    for s, h in zip(steps, halves, strict=True)
                ]
                file.write(np.array(records, self._record).data)


def read_steps(path: Path, parts: Sequence[FeatureSlice]) -> Iterator[Step]:
    """Yield every step in a file, including the dark and blurred ones."""
    for time, visibility, motion, histograms in np.memmap(path, _record_type(parts), "r"):
        yield Step(float(time), _VISIBILITIES[visibility], floats(histograms), motion=float(motion))


def has_usable_steps(path: Path, parts: Sequence[FeatureSlice]) -> bool:
    """Return whether a file has any step that is neither dark nor blurred."""
    return bool(len(_usable_rows(np.memmap(path, _record_type(parts), "r"))))


def _usable_rows(records: np.ndarray) -> Indices:
    return np.flatnonzero(records["sight"] == _VISIBILITIES.index("watching"))


class StepTable:
    """The usable steps of several files, end to end, as T numbered rows.

    Only `times`, which is (T,) seconds from the start of each file, is held in memory. `files` has
    the rows of each file, and `stretches` those of each piece of footage without a gap.
    """

    def __init__(self, files: Sequence[Path], parts: Sequence[FeatureSlice]) -> None:
        self.parts = parts
        self._files, self._record = files, _record_type(parts)
        self._usable, times = [], []
        for records in map(self._open, range(len(files))):
            self._usable.append(_usable_rows(records))
            times.append(np.array(records["time"][self._usable[-1]]))
        self._first_rows = np.cumsum([0, *map(len, times)])
        self.times: Times = np.concatenate(times)
        self.files = [slice(*ends) for ends in pairwise(self._first_rows.tolist())]
        gaps = np.flatnonzero(np.diff(self.times) > LONGEST_GAP_S) + 1
        edges = np.union1d(self._first_rows, gaps).tolist()
        self.stretches = [slice(*ends) for ends in pairwise(edges)]

    def first_files(self, count: int) -> "StepTable":
        """Return the table of the first `count` files, without reading them again."""
        table, stop = copy(self), self._first_rows[count]
        table.times, table.files = self.times[:stop], self.files[:count]
        table.stretches = [stretch for stretch in self.stretches if stretch.stop <= stop]
        return table

    def read(self, rows: slice) -> Floats:
        """Return the (rows, all bins) histograms of rows that lie in one file."""
        number = int(np.searchsorted(self._first_rows, rows.start, "right")) - 1
        usable = self._usable[number][rows.start - self._first_rows[number] :][
            : rows.stop - rows.start
        ]
        return to_float32(self._open(number)["histograms"][usable])

    def motion(self) -> Floats:
        """Return the (T,) motion of the steps, which is NaN where it could not be measured."""
        files = range(len(self.files))
        return floats(np.concatenate([self._open(n)["motion"][self._usable[n]] for n in files]))

    def _open(self, number: int) -> np.ndarray:
        return np.memmap(self._files[number], self._record, "r")
