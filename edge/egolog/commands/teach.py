"""The `egolog teach` command."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.record import CameraOption, judge_quality
from egolog.commands.times import parse_duration
from egolog.errors import EgologError
from egolog.log.videos import TEACH_FOLDER, list_videos
from egolog.schema.events import Kind
from egolog.schema.requests import EraseVideos, StartTake
from egolog.util.home import home_folder
from egolog.util.names import folder_name
from egolog.util.tables import printable
from egolog.util.wording import counted
from egolog.wearable.daemon_client import perform
from egolog.wearable.take_client import ensure_daemon, record_take

_KIND_FOLDERS: dict[Kind, str] = {"object": "objects", "activity": "activities"}
_PLACES = 3
_NONE = "none"


def teach(
    label: Annotated[str | None, typer.Argument(help="The object or activity.")] = None,
    kind: Annotated[Kind, typer.Option(help="What it is.")] = "object",
    length: Annotated[
        float, typer.Option("--for", parser=parse_duration, metavar="TIME", help="Of each take.")
    ] = "6s",  # type: ignore[assignment]
    source: CameraOption = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Remove the last take, of LABEL if one is given.")
    ] = False,
) -> None:
    """Record three takes of one thing in different places, and one of empty hands."""
    if undo:
        _undo(label and folder_name(label))
        return
    if label is None:
        raise EgologError("name what to teach, as in `egolog teach mug`")
    label, kinds = folder_name(label), _KIND_FOLDERS[kind]
    doing = f'Handle the "{label}" as you would' if kind == "object" else f'Start "{label}"'
    kept = 0
    with ensure_daemon(source):
        for place in range(1, _PLACES + 1):
            where = "" if place == 1 else "Go to another place. "
            prompt = f"Take {place} of {_PLACES + 1}. {where}{doing}, in view"
            kept += _record_example(prompt, (kinds, label), length)
        prompt = f"Take {_PLACES + 1} of {_PLACES + 1}. Put it away, and move your empty hands"
        kept += _record_example(prompt, (kinds, _NONE), length)
    folder = printable(str(home_folder() / TEACH_FOLDER))
    print(f"Kept {counted(kept, 'take')}. `egolog train` takes this folder as it is: {folder}")


def _record_example(prompt: str, folders: tuple[str, str], seconds: float) -> bool:
    """Record takes until the user keeps one or gives up, and return whether one was kept.

    Each take is a group of its own, so that training can test on a place that it left out.
    """
    parent = home_folder().joinpath(TEACH_FOLDER, *folders)
    group = next(g for n in range(1, 10_000) if not (parent / (g := f"place-{n}")).exists())
    while True:
        _ask(f"{prompt}; then press Enter.")
        take = StartTake(seconds, (TEACH_FOLDER, *folders, group))
        report, interrupted = record_take(take, f"Recording for {seconds:g} s...")
        good, reason = judge_quality(report)
        answer = "n"
        try:
            if interrupted:
                raise KeyboardInterrupt
            if report.problem:
                raise EgologError(f"the take was lost: {report.problem}")
            choices = "[Y/n]" if good else "[y/N]"
            answer = _ask(f"That was {reason}. Keep it? {choices}") or ("y" if good else "n")
        finally:
            if not answer.startswith("y"):
                _remove(map(Path, report.files))
        if answer.startswith("y"):
            return True
        if _ask("Removed. Try it again? [Y/n]").startswith("n"):
            return False


def _remove(takes: Iterable[Path]) -> None:
    """Erase takes here, and at the next sync on the hub, which may have them already."""
    perform(EraseVideos(tuple(map(str, takes))))


def _ask(question: str) -> str:
    print(printable(question), end=" ", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        print(file=sys.stderr)
        raise EgologError("the input ended; `egolog teach` needs a terminal, as with `ssh -t`")
    return line.strip().lower()


def _undo(label: str | None) -> None:
    takes = [
        video.path
        for video in list_videos([TEACH_FOLDER])
        if label is None or video.path.parent.parent.name.casefold() == label.casefold()
    ]
    if not takes:
        raise EgologError("there is no such take to remove")
    _remove(path for path in takes if path.parent == takes[-1].parent)
    print(printable(f"Removed {takes[-1].parent}"))
