"""Arguments, options and checks that several commands share."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.printing import report_error
from egolog.errors import EgologError
from egolog.util.tables import printable

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A trained model file.")]
FootageArgument = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Videos, stills, or folders of either.")
]
JobsOption = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Processes to use; by default one a core, up to 8."),
]


class Failures:
    """Lets a command continue after a bad file, and still exit with a failing status."""

    def __init__(self) -> None:
        self._any = False

    @contextmanager
    def reported(self) -> Iterator[None]:
        try:
            yield
        except (EgologError, OSError) as error:
            report_error(error)
            self._any = True

    def exit_if_any(self) -> None:
        if self._any:
            raise typer.Exit(1)


YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask; needed with no terminal.")]


def confirm(question: str, yes: bool) -> None:
    """Raise EgologError unless `yes` is set or the user agrees at the terminal.

    With no terminal, as under `ssh HOST COMMAND`, nobody can answer, which counts as a no.
    """
    if yes:
        return
    if not sys.stdin.isatty():
        raise EgologError(f"nothing was erased, with no terminal to ask: {question} Add --yes.")
    if not agrees(question):
        raise EgologError("nothing was erased")


def agrees(question: str) -> bool:
    """Ask at the terminal, and tell whether the answer was yes."""
    print(printable(question), "[y/N]", end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower().startswith("y")


def require_writable(output: Path, inputs: Iterable[Path]) -> None:
    """Raise EgologError if `output` cannot be written, or is one of the `inputs`.

    Call this before long work, so that the result is not lost at the end.
    """
    if output.is_dir():
        raise EgologError(f"{output}: a folder; name the file to write")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise EgologError(f"{output}: this is one of the inputs; name another file to write")
    try:
        tempfile.TemporaryFile(dir=output.parent).close()
    except OSError as error:
        raise EgologError(f"{output}: cannot be written ({error.strerror})") from None
