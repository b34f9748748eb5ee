"""The `egolog run` command."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import partial
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from egolog.batch.planning import plan
from egolog.batch.pool import default_jobs, in_order
from egolog.commands.arguments import Failures, JobsOption, ModelArgument
from egolog.commands.printing import show_progress
from egolog.commands.times import parse_time_of_day
from egolog.config.settings import RecordMode
from egolog.errors import EgologError
from egolog.sources.dates import in_zone
from egolog.sources.files import media_files
from egolog.sources.live.opening import is_live
from egolog.util.names import folder_name
from egolog.util.tables import printable
from egolog.util.wording import counted

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.ASCII | re.IGNORECASE)


def parse_zone(text: str) -> tzinfo:
    """Parse a zone name such as Europe/Berlin, or an offset such as +01:00."""
    if match := _OFFSET.fullmatch(text.strip()):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(text.strip())
    raise typer.BadParameter(f"{text!r} is not a zone like Europe/Berlin, or an offset like +01:00")


StartOption = Annotated[
    datetime | None,
    typer.Option(
        parser=parse_time_of_day,
        metavar="TIME",
        help="When the one recording began, such as 2025-03-01T08:30.",
    ),
]
ZoneOption = Annotated[
    tzinfo | None,
    typer.Option(
        "--timezone",
        parser=parse_zone,
        metavar="ZONE",
        help="Where it was filmed, for footage that does not say: Europe/Berlin, or +01:00.",
    ),
]


def with_offset(start: datetime, zone: tzinfo | None) -> datetime:
    """Return `start` with a UTC offset. With no offset or zone, it is in this machine's zone."""
    if zone is None:
        return start if start.tzinfo else start.astimezone()
    if placed := in_zone(start, zone):
        return placed
    raise EgologError(
        f"--start {start:%Y-%m-%dT%H:%M} falls in a change of clocks in {zone}; add its UTC offset"
    )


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
    from egolog.batch.analysis import analyse
    from egolog.batch.ingest import Ingester
    from egolog.recognition.model_file import load_model

    model, failures, planned = load_model(model_file), Failures(), plan(files, _note)
    if start and len(planned) > 1:
        raise EgologError(f"--start dates one recording, and these are {len(planned)}; run each")
    if start and not (start.tzinfo or zone):
        _note(f"--start is taken in this machine's zone, at UTC{start.astimezone():%z}")
    start = with_offset(start, zone) if start else None
    tasks = [task for _, own in planned for task in own]
    jobs = jobs or default_jobs([task.split_recording.paths[0] for task in tasks])
    ingester = Ingester(model, _note, start, zone, wearer)
    with in_order(partial(analyse, model), tasks, jobs) as done:
        owners = (recording for recording, own in planned for _ in own)
        results = zip(show_progress(done, "Watching files", len(tasks)), owners, strict=True)
        ingester.ingest_all(results, failures.reported)
    ingester.report_undated()
    events, logged = counted(sum(ingester.events.values()), "event"), len(ingester.files)
    print(f"Found {events} in {counted(logged, 'file')}. `egolog events` lists them.")
    failures.exit_if_any()


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)
