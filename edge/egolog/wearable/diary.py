"""From what the recogniser finds to records, with coverage that leaves no second unexplained."""

import uuid

from msgspec.structs import replace

from egolog.log.live import LiveLog
from egolog.recognition.findings import Findings
from egolog.schema.events import Coverage, CoverageState, Event
from egolog.schema.records import Record, found_record


class Diary:
    """An open event is written again and again under one id, a little longer each time.

    What could not be written, as on a full disk, is kept and goes with the next write.
    """

    def __init__(self, live: LiveLog, now: float) -> None:
        self._live = live
        self._unwritten: dict[str, Record] = {}
        self.begin_at(live.boot.seen)
        self.rest("off", now)

    def begin_at(self, time: float) -> None:
        """Nothing from before `time` is extended any more."""
        self._namespace = uuid.uuid4()
        self._covered = time
        self._rest: Coverage | None = None

    def rest(self, state: CoverageState, now: float) -> None:
        """The recogniser has not been fed since the coverage ended, for this reason."""
        rest = self._rest if self._rest and self._rest.state == state else None
        self._rest = Coverage(state, rest.start if rest else self._covered, max(now, self._covered))
        if self._rest.end > self._rest.start:
            self._note(self._rest, "")

    def wake(self, time: float) -> None:
        """The recogniser's first frame was taken at `time`."""
        if self._rest:
            self._covered = self._rest.start
            self.rest(self._rest.state, time)
        self._rest = None

    def take(self, findings: Findings, model: str) -> None:
        for event in findings.events:
            self._note(event, model)
        for span in findings.coverage:
            self._note(span, model)

    def write(self) -> None:
        """Raises LogError if the log cannot take them now."""
        self._live.write(self._unwritten.values(), round(self._covered, 3))
        self._unwritten.clear()

    def _note(self, item: Event | Coverage, model: str) -> None:
        # A lapse may change its name while it is open, but only one state begins at a time.
        name = f"{item.kind} {item.label}" if isinstance(item, Event) else "coverage"
        key = uuid.uuid5(self._namespace, f"{name} {item.start:.3f}").hex
        record = found_record(item, model, boot_id=self._live.boot.id)
        self._unwritten[key] = replace(record, id=key)
        if isinstance(item, Coverage):
            self._covered = max(self._covered, item.end)
