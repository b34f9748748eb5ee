"""What the log holds."""

from typing import Literal

from msgspec import Struct

from egolog.schema.events import Kind

RecordKind = Kind | Literal["coverage"]

UNKNOWN_CLOCK = "unknown"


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
