"""Print results on standard output, and errors and progress on standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, TypeVar

import typer

from egolog.errors import EgologError
from egolog.util.tables import Format, Row, format_rows, printable

FormatOption = Annotated[Format, typer.Option("--format", help="How to print the rows.")]


def report_error(error: EgologError | OSError) -> None:
    """Print the error as one line on standard error.

    A BrokenPipeError is raised again, because it must end the command rather than skip a file.
    """
    if isinstance(error, BrokenPipeError):
        raise error
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    print(f"egolog: {printable(message)}", file=sys.stderr)


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    """Print each name and its value on one line, in two columns."""
    for name, fact in facts:
        print(f"{name:<12}{printable(fact)}")


def write_rows(columns: Sequence[str], rows: Iterable[Row], output_format: Format) -> None:
    sys.stdout.writelines(format_rows(columns, rows, output_format))


_Item = TypeVar("_Item")


def show_progress(items: Iterable[_Item], stage: str, total: int) -> Iterator[_Item]:
    """Yield the items, with a progress bar on a terminal and one line for the stage elsewhere."""
    if sys.stderr.isatty():
        from rich.console import Console  # slow to import
        from rich.progress import track

        yield from track(items, f"{stage:<24}", total, console=Console(stderr=True))
    else:
        print(f"{stage} ({total})", file=sys.stderr)
        yield from items
