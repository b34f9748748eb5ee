"""The records that a log holds."""

import hashlib
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from egolog.schema.events import KINDS, Coverage, Event, Kind

RecordKind = Kind | Literal["coverage"]

RECORD_KINDS: tuple[RecordKind, ...] = (*KINDS, "coverage")
Reason = Literal["replaced", "erased"]  # why a record is gone

UNKNOWN_CLOCK = "unknown"
LONGEST_TEXT = 1000  # characters of a stored label or name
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
        """The start and the end in seconds of the file or the boot, which no clock can change."""
        if self.source_start is None:
            start, end = self.boot_start, self.boot_end
        else:
            start, end = self.source_start, self.source_end
        assert start is not None and end is not None
        return start, end

    @property
    def timeline(self) -> str:
        """The file or the boot that `span` counts the seconds of."""
        return self.content or self.boot_id or ""

    @property
    def person(self) -> str:
        """Whose diary it is in: its wearer's name, or else a slash and its device's."""
        return self.wearer or f"/{self.device}"

    def moved(self, start: float, end: float) -> "Record":
        """Return the record with another span, and wall times to match."""
        if self.content is None:
            record = replace(self, boot_start=start, boot_end=end)
        else:
            record = replace(self, source_start=start, source_end=end)
        if self.unix_start is None or self.utc_offset is None:
            return record
        return record.dated(self.clock, self.unix_start - self.span[0], self.utc_offset)

    def dated(self, clock: str, origin: float, utc_offset: int) -> "Record":
        """Return the record with wall times, given the Unix time of the timeline's second 0."""
        start, end = (round(round(origin, 3) + seconds, 3) for seconds in self.span)
        return replace(self, clock=clock, unix_start=start, unix_end=end, utc_offset=utc_offset)


def storable_text(text: str, longest: int = LONGEST_TEXT) -> str:
    """Return text as it is or, if no hub would take it, shortened so that it stays distinct.

    New labels are never that long, but those in a model or a log of release 0.1.0 can be.
    """
    if len(text) <= longest:
        return text
    return f"{text[:90]}…{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def device_id(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()[:16]


def found_record(
    item: Event | Coverage, model: str, *, content: str | None = None, boot_id: str | None = None
) -> Record:
    """Return a record of what was found, rounded so that noise cannot make it another record."""
    if isinstance(item, Coverage):
        record = Record(kind="coverage", label=item.state, model=model)
    else:
        confidence = round(float(item.confidence), 3)
        record = Record(
            kind=item.kind,
            label=storable_text(item.label),
            confidence=confidence,
            objects=tuple(map(storable_text, item.objects)),
            model=model,
        )
    start, end = (round(float(seconds), 3) for seconds in (item.start, item.end))
    return replace(record, content=content, boot_id=boot_id).moved(start, end)
