"""`egolog run`."""

import sys
from collections.abc import Sequence
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from egolog.batch.jobs import jobs_for
from egolog.batch.planning import plan
from egolog.batch.pool import in_order
from egolog.commands.arguments import Failures, JobsOption, ModelArgument
from egolog.commands.dating import StartOption, ZoneOption, with_offset
from egolog.commands.progress import show_progress
from egolog.config.settings import RecordMode
from egolog.errors import EgologError
from egolog.log.store import EventLog
from egolog.sources.files import media_files
from egolog.sources.live.opening import is_live
from egolog.util.names import folder_name
from egolog.util.tables import printable
from egolog.util.wording import counted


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
    start: StartOption = None,
    zone: ZoneOption = None,
    wearer: Annotated[str | None, typer.Option(metavar="NAME", help="Whose footage it is.")] = None,
    jobs: JobsOption = None,
) -> None:
    """Log the events in footage, or from a camera until Ctrl-C.

    Running a file again replaces its events.
    """
    if not any(map(is_live, sources)):
        if record not in (None, "none"):
            raise EgologError("--record is for a camera; files are recorded already")
        name = None if wearer is None else folder_name(wearer)
        _run_files(model_file, media_files(map(Path, sources)), start, zone, name, jobs)
    elif any(option is not None for option in (start, zone, wearer, jobs)):
        raise EgologError("--start, --timezone, --wearer and --jobs are for files, not a camera")
    elif len(sources) > 1:
        raise EgologError("a camera is run by itself; name one, and no files")
    else:
        from egolog.commands.daemon import serve  # files have no need of the daemon

        serve(model_file, sources[0], record)


def _run_files(
    model_file: Path,
    files: Sequence[Path],
    start: datetime | None,
    zone: tzinfo | None,
    wearer: str | None,
    jobs: int | None,
) -> None:
    from egolog.batch.entering import Scribe
    from egolog.batch.watching import watch
    from egolog.recognition.model_file import load_model

    model, failures, planned = load_model(model_file), Failures(), plan(files, _note)
    if start and len(planned) > 1:
        raise EgologError(f"--start dates one recording, and these are {len(planned)}; run each")
    if start and not (start.tzinfo or zone):
        _note(f"--start is taken in this machine's zone, at UTC{start.astimezone():%z}")
    start = with_offset(start, zone) if start else None
    tasks = [task for _, own in planned for task in own]
    jobs = jobs or jobs_for([task.reel.paths[0] for task in tasks])
    with EventLog.open_for_writing() as log, in_order(partial(watch, model), tasks, jobs) as done:
        scribe = Scribe(log, model.digest, _note, start, zone, wearer)
        owners = (recording for recording, own in planned for _ in own)
        results = zip(show_progress(done, "Watching files", len(tasks)), owners, strict=True)
        scribe.enter_all(results, failures.reported)
    scribe.tell_of_undated()
    events, logged = counted(sum(scribe.events.values()), "event"), len(scribe.files)
    print(f"Found {events} in {counted(logged, 'file')}. `egolog events` lists them.")
    failures.exit_if_any()


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)
