import numpy as np
import pytest

from egolog.sources.writer import VideoWriter
from egolog_trainer.labels import read_labels, survey_labels
from egolog_trainer.labels.formats.table import write_table
from egolog_trainer.labels.options import ReadOptions


class Study:
    """A folder to fill with label files and blank, synthetic videos."""

    def __init__(self, folder):
        self.folder = folder

    def path(self, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def video(self, name, seconds):
        draft = self.path("draft.mp4")
        with VideoWriter(draft, size=(16, 16), rate=1) as out:
            for time in range(seconds):
                out.write(np.zeros((16, 16, 3), np.uint8), time)
        return draft.rename(self.path(name))

    def write(self, name, text):
        self.path(name).write_text(text, encoding="utf-8")
        return self.path(name)

    def read(self, *names, **choices):
        """Return the recordings, after checking that conversion to a label table keeps them."""
        paths, options = [self.folder / name for name in names], ReadOptions(**choices)
        recordings = read_labels(paths, options)
        table = self.path("converted/table.csv")
        write_table(survey_labels(paths, options).rows, table)
        assert read_labels([table]) == recordings
        return recordings

    def spans(self, *names, **choices):
        return [
            (r.path.name, span.start, span.end, span.kind, span.label)
            for r in self.read(*names, **choices)
            for span in r.spans
        ]


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path.resolve() / "study")
