"""Readers that turn label files and class folders into labelled recordings."""

from collections.abc import Sequence
from pathlib import Path

from egolog.errors import EgologError
from egolog_trainer.labels.assemble import LabelSurvey, assemble
from egolog_trainer.labels.formats import rows_in
from egolog_trainer.labels.media import MediaFinder
from egolog_trainer.labels.normalise import normalise_rows
from egolog_trainer.labels.options import ReadOptions
from egolog_trainer.labels.recording import Recording

_DEFAULT_OPTIONS = ReadOptions()


def read_labels(paths: Sequence[Path], options: ReadOptions = _DEFAULT_OPTIONS) -> list[Recording]:
    """Return the recordings that label files or class folders describe, sorted by path.

    Every file is opened, so that bad input raises EgologError before any long work starts.
    """
    survey = survey_labels(paths, options)
    if survey.missing:
        row, others = survey.missing[0], len(survey.missing) - 1
        more = f", nor {others} more, which `egolog labels` lists" if others else ""
        raise EgologError(
            f"{row.where}: {row.path}: no such file{more}; if the footage is elsewhere, "
            "name its folder with --media"
        )
    if survey.mistakes:
        raise survey.mistakes[0]
    if not survey.recordings:
        raise EgologError("no footage is left, since all of it is dropped or ignored")
    return survey.recordings


def survey_labels(paths: Sequence[Path], options: ReadOptions = _DEFAULT_OPTIONS) -> LabelSurvey:
    """Read the labels, and collect missing footage and rows that do not fit it without raising.

    A label file that cannot be parsed still raises EgologError.
    """
    finder = MediaFinder(options.media)
    rows = [row for path in dict.fromkeys(paths) for row in rows_in(path, options, finder)]
    if not rows:
        raise EgologError(f"{paths[0]}: it holds no labels")
    return assemble(normalise_rows(rows, options, finder), finder)
