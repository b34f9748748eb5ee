"""`egolog predict`."""

from collections.abc import Iterator

from egolog.commands.arguments import Failures, FootageArgument, ModelArgument
from egolog.commands.printing import Format, FormatOption, Row, write_rows
from egolog.numeric import use_one_thread
from egolog.recognition.model_file import load_model
from egolog.recognition.recogniser import recognise_file
from egolog.sources.files import media_files

COLUMNS = ("file", "time", "kind", "label", "score")


def predict(
    model_file: ModelArgument, files: FootageArgument, output_format: FormatOption = Format.TABLE
) -> None:
    """Print every label's score, from 0 to 1, at each time step. Nothing is logged."""
    use_one_thread()
    model, failures = load_model(model_file), Failures()

    def rows() -> Iterator[Row]:
        for path in media_files(files):
            with failures.reported():
                yield from (
                    (str(path), round(scores.time, 3), scores.kind, label, round(score, 6))
                    for findings in recognise_file(model, path)
                    for scores in findings.scores
                    for label, score in scores.by_label.items()
                )

    write_rows(COLUMNS, rows(), output_format)
    failures.exit_if_any()
