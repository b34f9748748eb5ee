"""The `egolog labels` command."""

import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.arguments import require_writable
from egolog.commands.printing import report_error, write_rows
from egolog.errors import EgologError
from egolog.util.tables import Format, Row, printable
from egolog.util.wording import counted, spoken_duration
from egolog_trainer.commands.arguments import LabelData, reads_labels
from egolog_trainer.labels import summary, survey_labels
from egolog_trainer.labels.assemble import LabelSurvey
from egolog_trainer.labels.formats.table import write_table

_MAX_OVERLAPS_PRINTED = 10


@reads_labels
def labels(
    data: LabelData,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write them as a label table.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace that table if it exists.")
    ] = False,
    output_format: Annotated[
        Format, typer.Option("--format", help="csv and jsonl list each class in each group.")
    ] = Format.TABLE,
) -> None:
    """Check and summarise labels in any format, and convert them to a label table."""
    if output:
        _require_new_table(output, data.paths, force)
    survey = survey_labels(data.paths, data.options)
    if output and not survey.mistakes:
        write_table(survey.rows, output)
    if output_format == Format.TABLE:
        _print_summary(survey)
    else:
        write_rows(
            summary.SHARE_COLUMNS, summary.Summary(survey.recordings).shares(), output_format
        )
    if survey.missing:
        stream = sys.stdout if output_format == Format.TABLE else sys.stderr
        print(f"\nMissing: {counted(len(survey.missing), 'file')} (see --media)", file=stream)
        for path in sorted(row.path for row in survey.missing):
            print(printable(str(path)), file=stream)
    sys.stdout.flush()
    for mistake in survey.mistakes:
        report_error(mistake)
    if survey.mistakes:
        raise typer.Exit(1)
    if output:
        print(f"Wrote {printable(str(output))}", file=sys.stderr)


def _require_new_table(output: Path, inputs: Sequence[Path], force: bool) -> None:
    require_writable(output, inputs)
    if output.suffix.lower() != ".csv":
        raise EgologError(f"{output}: the table is written as CSV; give it the ending .csv")
    if output.exists() and not force:  # it may be days of someone's labelling
        raise EgologError(f"{output}: it exists; name another file, or give --force")


def _print_summary(survey: LabelSurvey) -> None:
    recordings = survey.recordings
    if not recordings:
        return
    groups = counted(len({recording.group for recording in recordings}), "group")
    seconds = sum(each.duration for each in recordings if each.duration < math.inf)
    video = f", {spoken_duration(seconds)} of video" if seconds else ""
    print(f"{counted(len(recordings), 'file')} in {groups}{video}")
    totals = summary.Summary(recordings)
    _print_table(summary.CLASS_COLUMNS, totals.classes())
    _print_table(summary.GROUP_COLUMNS, totals.groups())
    if overlaps := totals.overlaps():
        _print_table(summary.OVERLAP_COLUMNS, overlaps[:_MAX_OVERLAPS_PRINTED])
        if shorter := overlaps[_MAX_OVERLAPS_PRINTED:]:
            print(f"and {len(shorter)} more")


def _print_table(columns: Sequence[str], rows: Iterable[Row]) -> None:
    print()
    write_rows(columns, rows, Format.TABLE)
