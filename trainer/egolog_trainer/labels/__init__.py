"""Readers that turn label files and class folders into labelled recordings."""

from collections.abc import Sequence
from pathlib import Path

from egolog_trainer.labels.assemble import assemble
from egolog_trainer.labels.folders import folder_rows
from egolog_trainer.labels.recording import Recording
from egolog_trainer.labels.table import table_rows


def read_labels(paths: Sequence[Path]) -> list[Recording]:
    """The recordings in label tables or folders of class folders, sorted by path.

    Every file is opened, so that bad input raises EgologError before any long work starts.
    """
    return assemble(
        [row for path in paths for row in (folder_rows if path.is_dir() else table_rows)(path)]
    )
