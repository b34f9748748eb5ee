"""Write the results of analysed recordings to the log, and tell the user what needs attention."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from time import monotonic
from typing import NamedTuple

from msgspec.structs import replace

from egolog.batch.analysis import TaskResult
from egolog.batch.planning import Recording, TimeLapse
from egolog.errors import EgologError
from egolog.log.parts import LoggedPart
from egolog.log.store import MANUAL_CLOCK, EventLog
from egolog.recognition.model import Model
from egolog.schema.events import Coverage, Event
from egolog.sources.dates import StartTime, photo_start_time
from egolog.sources.files import is_still
from egolog.sources.split_recordings import parse_part_name
from egolog.sources.timelapse import Slot, slots
from egolog.util.ticker import Ticker

_TOLERANCE_S = 0.01
_WRITE_STILLS_S = 1.0  # stills are logged together, as opening the log costs as much as one
_WAIT_S = 600.0  # for another command, since giving up would waste the analysis


@dataclass
class Ingester:
    """Writes one run's results to the log, and counts the events and files.

    `note` shows a message to the user. `start`, `zone` and `wearer` are the options of `egolog
    run`. The log is held only while results are written, so that other commands can go ahead.
    """

    model: Model
    note: Callable[[str], None]
    start: datetime | None = None
    zone: tzinfo | None = None
    wearer: str | None = None

    events: dict[str, int] = field(init=False, default_factory=dict)  # by first file's digest
    files: set[str] = field(init=False, default_factory=set)  # content digests
    _undated: list[tuple[Path, StartTime]] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        with EventLog.open_for_writing() as log:  # refuses a busy log before any work is done
            self._device = log.writer.device

    def ingest_all(
        self,
        results: Iterable[tuple[Iterable[TaskResult], Recording]],
        reported: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """Log each recording as soon as the results of all its tasks have arrived.

        `results` pairs each task's result with its recording. `reported` returns a context manager
        that reports an error and lets the run continue.
        """
        analysed: dict[int, TaskResult] = {}
        index, writes = 0, Ticker(_WRITE_STILLS_S)
        finished: list[tuple[Recording, Mapping[int, TaskResult]]] = []
        try:
            for result, recording in results:
                with reported():
                    for found in result:  # a task yields what it could read before it raises
                        analysed[index] = found
                index += 1
                if not isinstance(recording, TimeLapse) or index == len(recording.photos):
                    finished.append((recording, analysed))
                    analysed, index = {}, 0
                if finished and (
                    writes.is_due(monotonic()) or not is_still(finished[-1][0].paths[0])
                ):
                    batch, finished = finished, []
                    self._ingest_batch(batch, reported)
        finally:
            self._ingest_batch(finished, reported)

    def _ingest_batch(
        self,
        finished: Sequence[tuple[Recording, Mapping[int, TaskResult]]],
        reported: Callable[[], AbstractContextManager[None]],
    ) -> None:
        if not finished:
            return
        with EventLog.open_for_writing(_WAIT_S, check=False) as self._log:
            if self._log.writer.device != self._device:
                raise EgologError(
                    "the device was handed over meanwhile, so the rest was not logged"
                )
            for recording, results in finished:
                with reported():
                    self._ingest(recording, results)

    def report_undated(self) -> None:
        """Tell the user which recordings were left undated, in one line for each remedy."""
        by_remedy: dict[bool, list[tuple[Path, StartTime]]] = defaultdict(list)
        for path, stamp in self._undated:
            by_remedy[stamp.meaning == "zoneless" and self.zone is None].append((path, stamp))
        for needs_zone, ((path, stamp), *others) in by_remedy.items():
            stated = f"{stamp.time:%Y-%m-%dT%H:%M:%S} {stamp.time.tzname() or ''}".strip()
            remedy = (
                "has no zone; `--timezone` with a name like Europe/Berlin, or +01:00, would date it"
                if needs_zone
                else "may not be when it began; `--start TIME` would date it"
            )
            more = f" (and {len(others)} more)" if others else ""
            self.note(f"{path}{more}: left undated, as its time, {stated}, {remedy}")

    def _ingest(self, recording: Recording, results: Mapping[int, TaskResult]) -> None:
        """Log one recording. `results` holds its successful tasks, keyed by their index."""
        if not results:
            return
        if isinstance(recording, TimeLapse):
            self._ingest_time_lapse(recording, results)
            return
        analysed = results[0]
        parts = list(
            map(LoggedPart, recording.paths, analysed.digests, recording.offsets, analysed.pictures)
        )
        parts[0] = parts[0]._replace(camera=analysed.camera)
        known = self._log.logged_file(parts[0].content)
        if known and known.length and is_still(parts[0].source):
            self.note(f"{parts[0].source}: logged in a time-lapse; run its folder to replace that")
            return
        if known:
            self._truncate_earlier_parts(known.source)
        self._write(parts, analysed.events, analysed.coverage, analysed.stamp)

    def _ingest_time_lapse(self, lapse: TimeLapse, results: Mapping[int, TaskResult]) -> None:
        every_slot = slots(lapse.photos)
        photos = [
            PhotoResult(every_slot[n], photo.events, photo.coverage) for n, photo in results.items()
        ]
        parts = [
            LoggedPart(
                lapse.photos[n].path, photo.digests[0], every_slot[n].start, photo.pictures[0]
            )
            for n, photo in results.items()
        ]
        stamp = photo_start_time(lapse.photos[0].time)
        self._write(parts, _time_lapse_events(photos), list(_time_lapse_coverage(photos)), stamp)

    def _write(
        self,
        parts: Sequence[LoggedPart],
        events: Sequence[Event],
        coverage: Sequence[Coverage],
        stamp: StartTime | None,
    ) -> None:
        path, content = parts[0].source, parts[0].content
        start, clock = self.start, MANUAL_CLOCK if self.start else None
        if not start and stamp and (start := stamp.placed(self.zone)):
            clock = stamp.clock
        found: list[Event | Coverage] = [*events, *coverage]
        count = self._log.replace_parts(
            parts, self.model.digest, found, start, clock, self.wearer, self.model.classes
        )
        self.events[content] = count
        self.files.update(part.content for part in parts)
        if (
            stamp
            and not start
            and (known := self._log.logged_file(content))
            and known.source.name
            and not known.start
        ):
            self._undated.append((path, stamp))
        self._warn_if_mostly_unwatched(path, coverage)
        if count < len(events):
            self.note(f"{path}: erasures or edits still apply to it")

    def _truncate_earlier_parts(self, source: Path) -> None:
        """Cut short the events of earlier files that run on into the file at `source`.

        A file that is rerun without the earlier files of its recording would otherwise duplicate
        their last events. `source` is its path in the previous run, beside those files.
        """
        if (place := parse_part_name(source.name)) is None:
            return
        beside = (
            (parse_part_name(known.source.name), known) for known in self._log.logged_beside(source)
        )
        earlier = [(at, known) for at, known in beside if at and at.precedes(place)]
        limit = 0.0
        for _, known in sorted(earlier, key=lambda pair: pair[0], reverse=True):
            limit = round(limit + known.length, 3)
            if known.reach > limit + _TOLERANCE_S:
                self._log.end_events(known.content, limit)

    def _warn_if_mostly_unwatched(self, path: Path, coverage: Sequence[Coverage]) -> None:
        seconds: dict[str, float] = defaultdict(float)
        for span in coverage:
            if span.state != "off":
                seconds[span.state] += span.end - span.start or 1e-3  # a still has no length
        watched = seconds.pop("watching", 0.0)
        if (unwatched := sum(seconds.values())) > watched:
            share, states = unwatched / (unwatched + watched), " or ".join(sorted(seconds))
            self.note(
                f"{path}: {share:.0%} of it is {states}, and gives no events; see `egolog coverage`"
            )


class PhotoResult(NamedTuple):
    """What was found in one readable photo of a time-lapse, and the time that it stands for."""

    slot: Slot
    events: Sequence[Event]
    coverage: Sequence[Coverage]


def _time_lapse_events(photos: Sequence[PhotoResult]) -> list[Event]:
    """Join consecutive photos that share a label into one event."""
    runs: dict[tuple[str, str], list[list[Event]]] = defaultdict(list)
    for slot, events, _ in photos:
        for event in events:
            of_label = runs[event.kind, event.label]
            if not of_label or of_label[-1][-1].end != slot.start:
                of_label.append([])
            of_label[-1].append(replace(event, start=slot.start, end=slot.end))
    return [
        replace(
            run[0],
            end=run[-1].end,
            confidence=fmean(event.confidence for event in run),
            objects=tuple(sorted({name for event in run for name in event.objects})),
        )
        for of_label in runs.values()
        for run in of_label
    ]


def _time_lapse_coverage(photos: Sequence[PhotoResult]) -> Iterator[Coverage]:
    """Yield each photo's coverage over its time slot, and "off" for the gaps between slots."""
    for slot, _, coverage in photos:
        yield from (Coverage(span.state, *slot) for span in coverage)
    for before, after in pairwise(photo.slot for photo in photos):
        if before.end < after.start:
            yield Coverage("off", before.end, after.start)
