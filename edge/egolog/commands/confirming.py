"""Ask the user for confirmation before something is erased."""

import sys
from typing import Annotated

import typer

from egolog.errors import EgologError
from egolog.util.tables import printable

YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask; needed with no terminal.")]


def confirm(question: str, yes: bool) -> None:
    """Raise EgologError unless `yes` is set or the user agrees at the terminal.

    With no terminal, as under `ssh HOST COMMAND`, nobody can answer, which counts as a no.
    """
    if yes:
        return
    if not sys.stdin.isatty():
        raise EgologError(f"nothing was erased, with no terminal to ask: {question} Add --yes.")
    print(printable(question), "[y/N]", end=" ", file=sys.stderr, flush=True)
    if not sys.stdin.readline().strip().lower().startswith("y"):
        raise EgologError("nothing was erased")
