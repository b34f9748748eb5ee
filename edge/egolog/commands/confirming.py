"""Asking before something is erased."""

import sys
from typing import Annotated

import typer

from egolog.commands.printing import printable
from egolog.schema.errors import EgologError

YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask.")]


def confirm(question: str, yes: bool) -> None:
    """Only a person at a terminal is asked; a script has said what it wants."""
    if not yes and sys.stdin.isatty():
        print(printable(question), "[y/N]", end=" ", file=sys.stderr, flush=True)
        if not sys.stdin.readline().strip().lower().startswith("y"):
            raise EgologError("nothing was erased")
