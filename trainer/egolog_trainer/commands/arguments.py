"""The arguments and options shared by the commands that read labelled footage."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from egolog_trainer.labels import read_labels
from egolog_trainer.labels.options import ReadOptions
from egolog_trainer.labels.recording import Recording

ClusterOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler, as in tcp://host:8786."),
]
NoneOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--none",
        metavar="FOOTAGE",
        help="Also learn from this file or folder, which shows none of the classes. Repeatable.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in cues.blur=0.05."),
]


@dataclass(frozen=True)
class LabelData:
    """The label files named on the command line, with the options for reading them."""

    paths: list[Path]
    options: ReadOptions

    def read(self) -> list[Recording]:
        return read_labels(self.paths, self.options)


def _label_data(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="Label files, or a folder of class folders."),
    ],
    media: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Look here for footage that is not where labels say."),
    ] = None,
    tier: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=KIND", help="Read a tier as object, activity, reviewed or skip."
        ),
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="FILES=GROUP", help="Group files: 'p01/*=p01', or '{}/*' by folder."),
    ] = None,
    merge: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Make one class part of another, or of none."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Leave out a class, and ignore its time."),
    ] = None,
    point_width: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The length to give point events.")
    ] = None,
    frame_rate: Annotated[
        str | None, typer.Option(metavar="RATE", help="The frameRate of a Label Studio project.")
    ] = None,
    fully_reviewed: Annotated[
        bool, typer.Option("--fully-reviewed", help="Even long gaps between labels mean none.")
    ] = False,
) -> LabelData:
    tiers, groups, merges, drops = (tuple(values or ()) for values in (tier, group, merge, drop))
    options = ReadOptions(
        media, tiers, groups, merges, drops, point_width, frame_rate, fully_reviewed
    )
    return LabelData(data, options)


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
