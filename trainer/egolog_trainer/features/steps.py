"""The second pass over the footage: every step's histograms, kept on disk and read in chunks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from egolog.channels.describer import Describer
from egolog.motion.view import Viewer
from egolog.numeric import Floats, Indices, Times, floats
from egolog.recognition.context import LONGEST_GAP_S
from egolog.recognition.histograms import Aligner, Part, Step, layout
from egolog.recognition.vocabulary import Vocabulary
from egolog.schema.recipe import Recipe
from egolog.sources.files import read_frames

_VALUES_A_CHUNK = 4_000_000


def _record_type(parts: Sequence[Part]) -> np.dtype[np.void]:
    return np.dtype([("time", "<f8"), ("histograms", "<f2", parts[-1].bins.stop)])


def encode_file(
    path: Path, recipe: Recipe, vocabularies: Mapping[str, Vocabulary], output: Path
) -> None:
    """Write a file's steps to `output`, by the code that the recogniser runs."""
    viewer, describer = Viewer(recipe.analysis), Describer(recipe)
    aligner = Aligner(recipe, vocabularies, describer.lag)
    record = _record_type(layout(recipe, vocabularies))
    with output.open("wb") as file:

        def write(steps: list[Step]) -> None:
            file.write(np.array([(step.time, step.histograms) for step in steps], record).data)

        for view in filter(None, map(viewer.push, read_frames(path))):
            write(aligner.push(view, describer.push(view)))
        write(aligner.flush(describer.flush()))


class StepTable:
    """The steps of several files, end to end, as numbered rows. Only their times are in memory."""

    def __init__(self, files: Sequence[Path], parts: Sequence[Part]) -> None:
        self.parts = parts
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

    def _open(self, number: int) -> np.ndarray:
        return np.memmap(self._files[number], self._record, "r")
