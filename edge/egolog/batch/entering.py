"""Entering what was found in recordings into the log, and telling the user what to know of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path

from egolog.batch.lapses import Seen, lasting_coverage, lasting_events
from egolog.batch.planning import Recording, TimeLapse
from egolog.batch.watching import Watched
from egolog.log.parts import LoggedPart
from egolog.log.store import GIVEN, EventLog
from egolog.schema.events import Coverage, Event
from egolog.sources.dates import Stamp, photo_stamp
from egolog.sources.files import is_still
from egolog.sources.reels import place_of
from egolog.sources.timelapse import slots

_SLACK_S = 0.01


@dataclass
class Scribe:
    log: EventLog
    model: str  # its digest
    note: Callable[[str], None]
    start: datetime | None = None
    zone: tzinfo | None = None
    wearer: str | None = None

    events: dict[str, int] = field(init=False, default_factory=dict)  # by first file's content
    files: set[str] = field(init=False, default_factory=set)  # their contents
    _undated: list[tuple[Path, Stamp]] = field(init=False, default_factory=list)

    def enter_all(
        self,
        results: Iterable[tuple[Iterable[Watched], Recording]],
        reported: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """Take each task's result with its recording, which is entered once it has them all."""
        watched: dict[int, Watched] = {}
        place = 0
        for result, recording in results:
            with reported():
                for found in result:  # a reel gives what it can before it raises its error
                    watched[place] = found
            place += 1
            if not isinstance(recording, TimeLapse) or place == len(recording.photos):
                with reported():
                    self._enter(recording, watched)
                watched, place = {}, 0

    def tell_of_undated(self) -> None:
        """A line for each remedy, however many recordings need it."""
        by_remedy: dict[bool, list[tuple[Path, Stamp]]] = defaultdict(list)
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

    def _enter(self, recording: Recording, results: Mapping[int, Watched]) -> None:
        """`results` are those of its tasks that did not fail, by their place among them."""
        if not results:
            return
        if isinstance(recording, TimeLapse):
            self._enter_time_lapse(recording, results)
            return
        watched = results[0]
        parts = list(map(LoggedPart, recording.paths, watched.digests, recording.offsets))
        known = self.log.known(parts[0].content)
        if known and known.length and is_still(parts[0].source):
            self.note(f"{parts[0].source}: logged in a time-lapse; run its folder to replace that")
            return
        if known:
            self._end_what_runs_into(known.source)
        self._write(parts, watched.events, watched.coverage, watched.stamp)

    def _enter_time_lapse(self, lapse: TimeLapse, results: Mapping[int, Watched]) -> None:
        every_slot = slots(lapse.photos)
        seen = [Seen(every_slot[n], photo.events, photo.coverage) for n, photo in results.items()]
        parts = [
            LoggedPart(lapse.photos[n].path, photo.digests[0], every_slot[n].start)
            for n, photo in results.items()
        ]
        stamp = photo_stamp(lapse.photos[0].time)
        self._write(parts, lasting_events(seen), list(lasting_coverage(seen)), stamp)

    def _write(
        self,
        parts: Sequence[LoggedPart],
        events: Sequence[Event],
        coverage: Sequence[Coverage],
        stamp: Stamp | None,
    ) -> None:
        path, content, _ = parts[0]
        start, clock = self.start, GIVEN if self.start else None
        if not start and stamp and (start := stamp.placed(self.zone)):
            clock = stamp.clock
        found: list[Event | Coverage] = [*events, *coverage]
        count = self.log.replace_parts(parts, self.model, found, start, clock, self.wearer)
        self.events[content] = count
        self.files.update(part.content for part in parts)
        if stamp and not start and (known := self.log.known(content)) and not known.start:
            self._undated.append((path, stamp))
        self._tell_if_unwatched(path, coverage)
        if count < len(events):
            self.note(f"{path}: erasures or corrections still apply to it")

    def _end_what_runs_into(self, source: Path) -> None:
        """A part that is now run without those before it must not double their last events.

        `source` is where it was run before, and so where they were.
        """
        if (place := place_of(source.name)) is None:
            return
        beside = ((place_of(known.source.name), known) for known in self.log.known_beside(source))
        earlier = [(at, known) for at, known in beside if at and at.precedes(place)]
        room = 0.0
        for _, known in sorted(earlier, key=lambda pair: pair[0], reverse=True):
            room = round(room + known.length, 3)
            if known.reach > room + _SLACK_S:
                self.log.end_events(known.content, room)

    def _tell_if_unwatched(self, path: Path, coverage: Sequence[Coverage]) -> None:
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
