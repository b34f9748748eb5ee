"""What the commands that read labelled footage have in common."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from egolog.schema.errors import EgologError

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


def require_writable(output: Path, inputs: Iterable[Path]) -> None:
    """Find out before the long work, not after it, that the result has nowhere safe to go."""
    if output.is_dir():
        raise EgologError(f"{output}: a folder; name the file to write")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise EgologError(f"{output}: this is one of the inputs; name another file to write")
    try:
        tempfile.TemporaryFile(dir=output.parent).close()
    except OSError as error:
        raise EgologError(f"{output}: cannot be written ({error.strerror})") from None
