"""What the commands that read labelled footage have in common."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from egolog_trainer.labels import read_labels
from egolog_trainer.labels.recording import Recording

ClusterOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler, as in tcp://host:8786."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in cues.blur=0.05."),
]


@dataclass(frozen=True)
class LabelData:
    paths: list[Path]

    def read(self) -> list[Recording]:
        return read_labels(self.paths)


def _label_data(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="Label files, or a folder of class folders."),
    ],
) -> LabelData:
    return LabelData(data)


def reads_labels(command: Callable[..., None]) -> Callable[..., None]:
    """Fill a command's first parameter, a LabelData, from DATA and the options for reading it."""
    shared = inspect.signature(_label_data).parameters
    _, *own = inspect.signature(command).parameters.values()

    def run(**given: Any) -> None:
        command(_label_data(**{name: given.pop(name) for name in shared}), **given)

    # typer builds the command line from these three.
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    run.__doc__ = command.__doc__
    return run
