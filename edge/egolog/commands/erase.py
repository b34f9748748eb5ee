"""The `egolog erase` command."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from egolog.commands.arguments import YesOption, confirm
from egolog.commands.times import parse_duration, parse_end_time, parse_time
from egolog.errors import EgologError
from egolog.log.erasure import plan_erasure
from egolog.log.log_file import connect_reader
from egolog.log.queries import EVERYONE, Selection, TimeRange, read_log, utc_offsets
from egolog.schema import requests
from egolog.schema.records import FOREVER, RECORD_KINDS
from egolog.sync.pairing import load_pairing
from egolog.util.wording import spoken_duration
from egolog.wearable.daemon_client import perform
from egolog.wearable.status import boots_now


def erase(
    last: Annotated[
        float | None, typer.Option(parser=parse_duration, metavar="TIME", help="Such as 10m or 2h.")
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(parser=parse_time, metavar="TIME", help="From this ISO date or time on."),
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(parser=parse_end_time, metavar="TIME", help="Up to this ISO date or time."),
    ] = None,
    source: Annotated[
        Path | None, typer.Option(help="All that was found in this file or folder.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every event and video, taught takes too.")
    ] = False,
    yes: YesOption = False,
) -> None:
    """Remove events, coverage and recorded video, from this device and from its hub.

    Where the time is uncertain, all that could lie in the range goes.
    """
    if sum(map(bool, (last, since or until, source, everything))) != 1:
        raise EgologError("say what to erase, with one of --last, --since/--until, --source, --all")
    request: requests.Erase
    question = None
    if last:
        request = requests.EraseLast(last)
        # The loss is bounded by that length, so a shortcut with no terminal needs no --yes.
        question = _question_about_undated(request) if sys.stdin.isatty() else None
    elif source:
        timelines, files = _found_in(source)
        request = requests.EraseRecordings(timelines)
        if len(timelines) > 1:  # a folder, or a name that cameras reuse
            question = f"Erase {len(timelines)} recordings, from {min(files)} to {max(files)}?"
    elif everything:
        request, question = requests.EraseAll(), "Erase every event and video, taught takes too?"
        if load_pairing():
            question += " The hub's copy goes too; `egolog hub handover` would keep that."
    else:
        request = _range(since, until)
        question = _question_about_undated(request)
    if question:
        confirm(question, yes)
    print(perform(request) + " The hub erases its copy at the next sync." * bool(load_pairing()))


def _found_in(source: Path) -> tuple[tuple[str, ...], set[str]]:
    """Return the timeline ids and the file names that were logged from `source`.

    A bare name matches files in other folders only if nothing of that name exists here.
    """
    for place in (source.absolute(), source):
        with read_log(EVERYONE, Selection(RECORD_KINDS, source=place)) as entries:
            found = {(entry.record.timeline, entry.source or "") for entry in entries}
        if found:
            return tuple({timeline for timeline, _ in found}), {file for _, file in found}
        if source.exists():
            break
    raise EgologError(f"{source}: the log holds nothing from there; see `egolog coverage`")


def _range(since: datetime | None, until: datetime | None) -> requests.EraseRange:
    """Return the request that erases from `since` to `until`.

    A time without an offset is read in the zones of the matching records, or else in this
    machine's.
    """
    with connect_reader() as database:
        starts = utc_offsets(database, EVERYONE, TimeRange(since, until)) if database else []
    offsets: set[int] = set()
    for start, offset in starts:
        # A long stretch of coverage keeps the offset at which it began, so the latest one counts.
        if since and start + offset < since.replace(tzinfo=UTC).timestamp():
            offsets.clear()
        offsets.add(offset)

    def readings(time: datetime) -> list[float]:
        if time.tzinfo:
            return [time.timestamp()]
        recorded = [time.replace(tzinfo=UTC).timestamp() - offset for offset in offsets]
        return recorded or [time.replace(fold=fold).timestamp() for fold in (0, 1)]

    if since and until and since.timestamp() >= until.timestamp():
        raise EgologError("--until must come after --since")
    return requests.EraseRange(
        min(readings(since)) if since else 0.0, max(readings(until)) if until else FOREVER
    )


def _question_about_undated(request: requests.EraseRange | requests.EraseLast) -> str | None:
    """Return a question for the user if the erasure would also remove undated time."""
    plan = plan_erasure(request, boots_now())
    spans, present = plan.covered(), plan.boots[-1]
    if isinstance(request, requests.EraseLast):
        doubtful = [boot for boot in plan.boots[:-1] if not (boot.anchors and present.anchors)]
    else:
        doubtful = [boot for boot in plan.boots if not boot.anchors]
    seconds = sum(
        min(spans[boot.id][1], boot.seen) - max(spans[boot.id][0], 0)
        for boot in doubtful
        if boot.id in spans
    )
    if seconds <= 0:
        return None
    return (
        f"{spoken_duration(seconds)} of undated time could lie in that range, and would go too "
        "(`egolog date` can prevent that). Erase?"
    )
