"""`egolog run`."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.arguments import Failures, ModelArgument
from egolog.commands.printing import printable
from egolog.commands.progress import show_progress
from egolog.log.store import EventLog
from egolog.numeric import use_one_thread
from egolog.recognition.findings import Findings
from egolog.recognition.model_file import load_model
from egolog.recognition.recogniser import recognise_file
from egolog.schema.content import content_digest
from egolog.schema.errors import EgologError
from egolog.schema.events import Coverage
from egolog.schema.settings import RecordMode
from egolog.schema.wording import counted
from egolog.sources.files import media_files
from egolog.sources.live.opening import is_live


def run(
    model_file: ModelArgument,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="Videos, stills or folders; or one of picamera, camera:N, play:FILE, loop:FILE.",
        ),
    ],
    record: Annotated[
        RecordMode | None, typer.Option(help="Keep a camera's video: all, or clips of events.")
    ] = None,
) -> None:
    """Log the events in footage, or from a camera until Ctrl-C.

    Running a file again replaces its events.
    """
    if not any(map(is_live, sources)):
        if record not in (None, "none"):
            raise EgologError("--record is for a camera; files are recorded already")
        _run_files(model_file, [Path(source) for source in sources])
    elif len(sources) > 1:
        raise EgologError("a camera is run by itself; name one, and no files")
    else:
        from egolog.commands.daemon import serve  # files have no need of the daemon

        serve(model_file, sources[0], record)


def _run_files(model_file: Path, sources: Sequence[Path]) -> None:
    use_one_thread()
    model, failures, files = load_model(model_file), Failures(), media_files(sources)
    logged: dict[str, tuple[Path, int]] = {}  # by content: the file and its number of events
    with EventLog.open_for_writing() as log:
        for path in show_progress(files, "Watching files", len(files)):
            with failures.reported():
                found = Findings()
                for findings in recognise_file(model, path):
                    found.events += findings.events
                    found.coverage += findings.coverage
                content = content_digest(path)
                if content in logged:
                    _note(f"{path}: the same footage as {logged[content][0]}; logged once")
                    continue
                count = log.replace_recording(
                    source=path,
                    content=content,
                    model=model.digest,
                    events=found.events,
                    coverage=found.coverage,
                )
                _tell_if_unwatched(path, found.coverage)
                if count < len(found.events):
                    _note(f"{path}: erasures or corrections still apply to it")
                logged[content] = path, count
    events = counted(sum(count for _, count in logged.values()), "event")
    print(f"Found {events} in {counted(len(logged), 'file')}. `egolog events` lists them.")
    failures.exit_if_any()


def _tell_if_unwatched(path: Path, coverage: Sequence[Coverage]) -> None:
    seconds: dict[str, float] = defaultdict(float)
    for span in coverage:
        seconds[span.state] += span.end - span.start or 1e-3  # a still has no length
    watched = seconds.pop("watching", 0.0)
    if (unwatched := sum(seconds.values())) > watched:
        share, states = unwatched / (unwatched + watched), " or ".join(sorted(seconds))
        _note(f"{path}: {share:.0%} of it is {states}, and gives no events; see `egolog coverage`")


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)
