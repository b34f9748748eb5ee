"""The `egolog erase` command."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from egolog.commands.arguments import YesOption, agrees, confirm
from egolog.commands.times import parse_duration, parse_end_time, parse_time
from egolog.errors import EgologError
from egolog.log.erasure import ErasurePlan, plan_erasure
from egolog.log.log_file import connect_reader, source_name
from egolog.log.queries import EVERYONE, TimeRange, utc_offsets
from egolog.log.sources import Source, copies_among, count_files, filmed_spans, sources_at
from egolog.log.videos import is_take, videos_in
from egolog.schema import requests
from egolog.schema.records import FOREVER
from egolog.sources.files import duration, footage_in
from egolog.sources.fingerprint import camera_position
from egolog.sync.pairing import load_pairing
from egolog.util.footage_cache import forget_files
from egolog.util.intervals import Interval
from egolog.util.tables import printable
from egolog.util.wording import counted, spoken_duration
from egolog.wearable.daemon_client import perform
from egolog.wearable.status import boots_now
from egolog.wearable.video_length import video_length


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

    Where the time is uncertain, all that could lie in the range goes. Takes of `teach` and `record`
    in that range go only if you agree, or with --yes.
    """
    if sum(map(bool, (last, since or until, source, everything))) != 1:
        raise EgologError("say what to erase, with one of --last, --since/--until, --source, --all")
    if source:
        done = _erase_source(source, yes)
    elif everything:
        question = "Erase every event and video, taught takes too?"
        if load_pairing():
            question += " The hub's copy goes too; `egolog hub handover` would keep that."
        confirm(question, yes)
        done = perform(requests.EraseAll())
    else:
        done = _erase_time(requests.EraseLast(last) if last else _range(since, until), yes)
    print(printable(done + " The hub erases its copy at the next sync." * bool(load_pairing())))


def _erase_time(request: requests.EraseLast | requests.EraseRange, yes: bool) -> str:
    plan, has_terminal = plan_erasure(request, boots_now()), sys.stdin.isatty()
    # --last can take no more than its length, so a shortcut with no terminal needs no --yes.
    may_ask = has_terminal or isinstance(request, requests.EraseRange)
    if may_ask and (question := _question_about_undated(request, plan)):
        confirm(question, yes)
    with_takes = yes
    if has_terminal and not yes and (takes := sum(map(is_take, videos_in(plan, video_length)))):
        with_takes = agrees(
            f"That time is also in {counted(takes, 'take')} for training. Erase takes too?"
        )
    done = perform(replace(request, with_takes=with_takes))
    with connect_reader() as database:
        files = count_files(database, undated_only=bool(plan.wall)) if database else 0
    if not files:
        return done
    what = counted(files, "undated file" if plan.wall else "file")
    return (
        f"{done} NOT erased: what was found in {what}, as nothing tells whether that lies in this "
        "time. `egolog erase --source` takes it."
    )


def _erase_source(source: Path, yes: bool) -> str:
    files = footage_in(source) if source.is_dir() else [source] * source.is_file()
    found = _found_in(source, files)
    if len(spans := {(file.timeline, file.span) for file in found}) > 1:
        paths = [file.path for file in found]  # a folder, or a name that cameras reuse
        confirm(f"Erase {len(spans)} recordings, from {min(paths)} to {max(paths)}?", yes)
    cached = forget_files(files)
    if not (spans or cached):
        raise EgologError(f"{source}: the log holds nothing from there; see `egolog coverage`")
    done = perform(requests.EraseSpans(tuple(spans))) if spans else "Erased it from the cache."
    return done + " The footage itself stays where it is." * bool(files)


def _found_in(source: Path, files: Sequence[Path]) -> list[Source]:
    """Return what was ever run from `source`, and what was run elsewhere of its `files`.

    A bare name matches files in other folders only if nothing of that name exists here.
    """
    with connect_reader() as database:
        if database is None:
            return []
        found = sources_at(database, source.absolute())
        if not (found or source.exists()):
            return sources_at(database, source)
        known = {file.path for file in found}
        others = [file for file in files if source_name(file) not in known]
        return [*found, *copies_among(database, others), *filmed_spans(database, _filmed(others))]


def _filmed(files: Sequence[Path]) -> Iterator[tuple[Path, str, Interval]]:
    """Yield each video that egolog's own camera recorded, with its boot and its seconds of that."""
    for file in (file for file in files if file.suffix.lower() == ".mkv"):
        if position := camera_position(file):
            with suppress(EgologError):
                yield file, position[0], (position[1], position[1] + duration(file))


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


def _question_about_undated(
    request: requests.EraseRange | requests.EraseLast, plan: ErasurePlan
) -> str | None:
    """Return a question for the user if the erasure would also remove undated time."""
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
