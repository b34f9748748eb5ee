"""Turn the recogniser's findings into log records, with coverage that accounts for every second."""

import uuid

from msgspec.structs import replace

from egolog.log.live import LiveLog
from egolog.recognition.findings import Findings
from egolog.recognition.model import Model
from egolog.schema.events import Coverage, CoverageState, Event
from egolog.schema.records import Record, found_record


class EventBuffer:
    """Holds events and coverage in memory until they are written to the log.

    An open event is written repeatedly under one id, a little longer each time. Records that could
    not be written, as on a full disk, are kept for the next write.
    """

    def __init__(self, live: LiveLog, now: float) -> None:
        self._live = live
        self._unwritten: dict[str, Record] = {}
        self.restart_at(live.boot.seen)
        self.mark_idle("off", now)

    def restart_at(self, time: float) -> None:
        """Start new records at `time`, so that no earlier record is extended again."""
        self._namespace = uuid.uuid4()
        self._covered = time
        self._idle: Coverage | None = None

    def mark_idle(self, state: CoverageState, now: float) -> None:
        """Cover the time up to `now` with `state`, which says why the recogniser had no frames."""
        idle = self._idle if self._idle and self._idle.state == state else None
        self._idle = Coverage(state, idle.start if idle else self._covered, max(now, self._covered))
        if self._idle.end > self._idle.start:
            self._put(self._idle, "")

    def end_idle(self, time: float) -> None:
        """End the idle period at `time`, when the recogniser's first frame was taken."""
        if self._idle:
            self._covered = self._idle.start
            self.mark_idle(self._idle.state, time)
        self._idle = None

    def declare(self, model: Model) -> None:
        """Have the model's list of classes logged with its records."""
        self._live.classes[model.digest] = model.classes

    def add(self, findings: Findings, model: str) -> None:
        """Buffer the events and coverage found by the model whose digest is `model`."""
        for event in findings.events:
            self._put(event, model)
        for span in findings.coverage:
            self._put(span, model)

    def write(self) -> None:
        """Write the buffered records. Raises LogError, and keeps them, if the log cannot."""
        self._live.write(self._unwritten.values(), round(self._covered, 3))
        self._unwritten.clear()

    def _put(self, item: Event | Coverage, model: str) -> None:
        # Coverage is keyed by its start alone, since its state may change while it is open.
        name = f"{item.kind} {item.label}" if isinstance(item, Event) else "coverage"
        key = uuid.uuid5(self._namespace, f"{name} {item.start:.3f}").hex
        record = found_record(item, model, boot_id=self._live.boot.id)
        self._unwritten[key] = replace(record, id=key)
        if isinstance(item, Coverage):
            self._covered = max(self._covered, item.end)
