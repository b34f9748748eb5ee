"""The `egolog predict` command."""

from collections.abc import Iterable, Iterator
from functools import partial

from egolog.batch.pool import default_jobs, in_order
from egolog.commands.arguments import Failures, FootageArgument, JobsOption, ModelArgument
from egolog.commands.printing import FormatOption, write_rows
from egolog.sources.files import media_files
from egolog.util.tables import Format, Row

COLUMNS = ("file", "time", "kind", "label", "score")


def predict(
    model_file: ModelArgument,
    files: FootageArgument,
    output_format: FormatOption = Format.TABLE,
    jobs: JobsOption = None,
) -> None:
    """Print every label's score, from 0 to 1, at each time step. Nothing is logged."""
    from egolog.batch.analysis import score_file
    from egolog.recognition.findings import Scores
    from egolog.recognition.model_file import load_model

    model, failures, paths = load_model(model_file), Failures(), media_files(files)

    def rows(results: Iterable[Iterable[Scores]]) -> Iterator[Row]:
        for path, result in zip(paths, results, strict=True):
            with failures.reported():
                yield from (
                    (str(path), round(scores.time, 3), scores.kind, label, round(value, 6))
                    for scores in result
                    for label, value in scores.by_label.items()
                )

    with in_order(partial(score_file, model), paths, jobs or default_jobs(paths)) as results:
        write_rows(COLUMNS, rows(results), output_format)
    failures.exit_if_any()
