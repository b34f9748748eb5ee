"""The `egolog teach` command."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from egolog.commands.record import CameraOption, judge_quality
from egolog.commands.times import parse_duration
from egolog.errors import EgologError
from egolog.log.videos import TEACH_FOLDER, list_videos
from egolog.schema.events import Kind
from egolog.schema.requests import EraseVideos, StartTake
from egolog.sources.files import duration
from egolog.util.home import home_folder
from egolog.util.names import folder_name
from egolog.util.tables import printable
from egolog.util.wording import counted, spoken_duration
from egolog.wearable.daemon_client import perform
from egolog.wearable.take_client import ensure_daemon, record_take

_KIND_FOLDERS: dict[Kind, str] = {"object": "objects", "activity": "activities"}
_PLACES = 3
_MIN_PLACES = 2  # one to learn from and one to test on
_NONE = "none"
_WALKS = 3
_WALK_S = 60.0
_WALK_IN_TAKES = 10  # a quick trial with short takes has short walks too


class _InputEndedError(EgologError):
    """Standard input has no more answers."""


def teach(
    label: Annotated[str | None, typer.Argument(help="The object or activity.")] = None,
    kind: Annotated[Kind, typer.Option(help="What it is.")] = "object",
    length: Annotated[
        float, typer.Option("--for", parser=parse_duration, metavar="TIME", help="Of each take.")
    ] = "6s",  # type: ignore[assignment]
    walk: Annotated[
        bool, typer.Option(help="Ask for walks around the home, until there are 3 min of them.")
    ] = True,
    source: CameraOption = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Remove the last take, of LABEL if one is given.")
    ] = False,
) -> None:
    """Record one thing and then empty hands in three places, and walks around the home."""
    if undo:
        _undo(label and folder_name(label))
        return
    if label is None:
        raise EgologError("name what to teach, as in `egolog teach mug`")
    label, kinds = folder_name(label), _KIND_FOLDERS[kind]
    doing = f'Handle the "{label}" as you would' if kind == "object" else f'Start "{label}"'
    undoing = "Put it out of view" if kind == "object" else "Stop"
    kept = places = 0
    try:
        with ensure_daemon(source):
            for place in range(1, _PLACES + 1):
                # Both takes share a group, so that a place that training leaves out tests both.
                group = _new_group((kinds, label), "place")
                where = "" if place == 1 else "Go to another place. "
                prompt = f"Place {place} of {_PLACES}. {where}{doing}, in view"
                if _record_example(prompt, (kinds, label, group), length):
                    kept, places = kept + 1, places + 1
                    prompt = f"Stay there. {undoing}, and move your empty hands"
                    kept += _record_example(prompt, (kinds, _NONE, group), length, confirm=False)
            for has_walk in _record_walks(min(_WALK_IN_TAKES * length, _WALK_S)) if walk else ():
                kept += has_walk
    except _InputEndedError:
        if places < _MIN_PLACES:
            raise
        print("The input ended, so the remaining takes are left out.", file=sys.stderr)
    folder = printable(str(home_folder() / TEACH_FOLDER))
    print(f"Kept {counted(kept, 'take')}. `egolog train` takes this folder as it is: {folder}")


def _new_group(folders: tuple[str, ...], stem: str) -> str:
    """Return the first name such as "place-2" that this class folder does not have yet."""
    parent = home_folder().joinpath(TEACH_FOLDER, *folders)
    return next(g for n in range(1, 10_000) if not (parent / (g := f"{stem}-{n}")).exists())


def _record_walks(seconds: float) -> Iterator[bool]:
    """Offer the walks that are still lacking, until one is skipped, and yield if each was kept.

    A walk is "none" for both kinds, and a group of its own.
    """
    for number in range(round(_seconds_walked() / seconds) + 1, _WALKS + 1):
        rooms = "your home" if number == 1 else "other parts of your home"
        answer = _ask(
            f"Walk {number} of {_WALKS}, to show what is not an event. Go about {rooms} for "
            f"{spoken_duration(seconds)} and handle things, but nothing that you teach. Now? [Y/n]"
        )
        if answer.startswith(("n", "s")):  # no, or skip
            return
        folders = _NONE, _new_group((_NONE,), "walk")
        yield _record_example("Walk again", folders, seconds, is_walk=True)


def _seconds_walked() -> float:
    seconds = 0.0
    for video in list_videos([f"{TEACH_FOLDER}/{_NONE}"]):
        with suppress(EgologError):  # a power cut may have left it without a frame
            seconds += duration(video.path)
    return seconds


def _record_example(
    prompt: str,
    folders: tuple[str, ...],
    seconds: float,
    *,
    confirm: bool = True,
    is_walk: bool = False,
) -> bool:
    """Record takes until the user keeps one or gives up, and return whether one was kept.

    Without `confirm`, a good take is kept unasked. A walk has been agreed to already, so its first
    attempt starts at once, and it may be blurred, as everyday life is.
    """
    is_ready = is_walk
    while True:
        if not is_ready:
            _ask(f"{prompt}; then press Enter.")
        take, is_ready = StartTake(seconds, (TEACH_FOLDER, *folders)), False
        report, interrupted = record_take(take, f"Recording for {seconds:g} s...")
        good, reason = judge_quality(replace(report, sharp=1.0) if is_walk else report)
        reason = "bright enough" if is_walk and good else reason
        answer = "n"
        try:
            if interrupted:
                raise KeyboardInterrupt
            if report.problem:
                raise EgologError(f"the take was lost: {report.problem}")
            if good and not confirm:
                print(f"That was {reason}.", file=sys.stderr)
                answer = "y"
            else:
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
        raise _InputEndedError("the input ended; `egolog teach` needs a terminal, as with `ssh -t`")
    return line.strip().lower()


def _undo(label: str | None) -> None:
    """Remove the files of the last take. Earlier takes of empty hands may share its folder."""
    paths = [video.path for video in reversed(list_videos([TEACH_FOLDER]))]
    own = (p for p in paths if label is None or p.parent.parent.name.casefold() == label.casefold())
    if (last := next(own, None)) is None:
        raise EgologError("there is no such take to remove")
    _remove(takewhile(lambda path: path.parent == last.parent, paths[paths.index(last) :]))
    print(printable(f"Removed the last take in {last.parent}"))
