"""Arguments, options and checks that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.printing import report_error
from egolog.errors import EgologError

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
