"""The `egolog record` command."""

import sys
from typing import Annotated

import typer

from egolog.commands.times import parse_duration
from egolog.errors import EgologError
from egolog.log.videos import RECORD_FOLDER
from egolog.schema.requests import StartTake, TakeReport
from egolog.util.tables import printable
from egolog.util.wording import spoken_duration
from egolog.wearable.take_client import ensure_daemon, record_take

CameraOption = Annotated[
    str | None,
    typer.Option(
        "--source", help="picamera, camera:N, play:FILE or loop:FILE; or as in the settings."
    ),
]

_MIN_GOOD_SHARE = 0.7


def record(
    source: CameraOption = None,
    length: Annotated[
        float, typer.Option("--for", parser=parse_duration, metavar="TIME", help="At the most.")
    ] = "1h",  # type: ignore[assignment]
) -> None:
    """Record footage to label, until Ctrl-C. It prints the files, which outlast a power cut."""
    with ensure_daemon(source):
        announcement = f"Recording for {spoken_duration(length)}; Ctrl-C stops."
        report, _ = record_take(StartTake(length, (RECORD_FOLDER,)), announcement)
    for path in report.files:
        print(printable(path))
    if report.problem:
        raise EgologError(f"stopped after {spoken_duration(report.seconds)}: {report.problem}")
    print(
        f"Recorded {spoken_duration(report.seconds)}: {judge_quality(report)[1]}.", file=sys.stderr
    )


def judge_quality(report: TakeReport) -> tuple[bool, str]:
    """Return whether a take is good enough, and a phrase that says why.

    Darkness is reported before blur, because blur cannot be measured in dim light.
    """
    if report.bright < _MIN_GOOD_SHARE:
        return False, "too dark; find more light"
    if report.sharp < _MIN_GOOD_SHARE:
        return False, "bright enough, but blurred; move more slowly, and check the lens"
    return True, "sharp and bright enough"
