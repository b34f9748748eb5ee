"""What the commands that read labelled footage have in common."""

from pathlib import Path
from typing import Annotated

import typer

DataArgument = Annotated[
    list[Path],
    typer.Argument(metavar="DATA...", help="Label tables, or a folder of class folders."),
]
PresetOption = Annotated[
    str, typer.Option(metavar="NAME|FILE", help="A preset's name, or a recipe in TOML.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in cues.blur=0.05."),
]
