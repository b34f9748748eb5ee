"""What the log holds."""

import hashlib
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from egolog.schema.events import KINDS, Coverage, Event, Kind

RecordKind = Kind | Literal["coverage"]

RECORD_KINDS: tuple[RecordKind, ...] = (*KINDS, "coverage")
Reason = Literal["replaced", "erased"]  # why a record is gone

UNKNOWN_CLOCK = "unknown"
FOREVER = 1e11  # seconds: beyond any time, and still a number in JSON and SQL


class Record(Struct, frozen=True, kw_only=True):
    """An event, or a stretch of coverage with its state as the label. Times are in seconds."""

    id: str = ""  # empty until it is stored
    revision: int = 0
    kind: RecordKind
    label: str
    confidence: float | None = None
    objects: tuple[str, ...] = ()
    corrected: bool = False
    model: str
    wearer: str | None = None
    device: str = ""

    content: str | None = None  # digest of the file that it was found in
    source_start: float | None = None
    source_end: float | None = None

    boot_id: str | None = None  # of a live camera's device; None for a file
    boot_start: float | None = None
    boot_end: float | None = None

    clock: str = UNKNOWN_CLOCK
    unix_start: float | None = None
    unix_end: float | None = None
    utc_offset: int | None = None

    @property
    def span(self) -> tuple[float, float]:
        """Start and end on the clock that is never repaired: the file's, or else the boot's."""
        times = (self.source_start, self.source_end, self.boot_start, self.boot_end)
        start, end = (time for time in times if time is not None)
        return start, end

    @property
    def timeline(self) -> str:
        """The file or the boot that `span` counts the seconds of."""
        return self.content or self.boot_id or ""

    def moved(self, start: float, end: float) -> "Record":
        """With another span, and wall times to match."""
        if self.content is None:
            record = replace(self, boot_start=start, boot_end=end)
        else:
            record = replace(self, source_start=start, source_end=end)
        if self.unix_start is None or self.utc_offset is None:
            return record
        return record.dated(self.clock, self.unix_start - self.span[0], self.utc_offset)

    def dated(self, clock: str, origin: float, utc_offset: int) -> "Record":
        """With wall times, given the Unix time of the timeline's second 0."""
        start, end = (round(round(origin, 3) + seconds, 3) for seconds in self.span)
        return replace(self, clock=clock, unix_start=start, unix_end=end, utc_offset=utc_offset)


def device_id(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()[:16]


def found_record(
    item: Event | Coverage, model: str, *, content: str | None = None, boot_id: str | None = None
) -> Record:
    """Rounded, so that noise in the last digits does not make it another record."""
    if isinstance(item, Coverage):
        record = Record(kind="coverage", label=item.state, model=model)
    else:
        confidence = round(float(item.confidence), 3)
        record = Record(
            kind=item.kind,
            label=item.label,
            confidence=confidence,
            objects=item.objects,
            model=model,
        )
    start, end = (round(float(seconds), 3) for seconds in (item.start, item.end))
    return replace(record, content=content, boot_id=boot_id).moved(start, end)
