"""Records as the rows that users see."""

from datetime import datetime, timedelta, timezone

from egolog.log.queries import Entry

EVENT_COLUMNS = (
    *("id", "wearer", "device", "kind", "label", "start", "end", "local_date", "duration_s"),
    *("confidence", "model", "clock", "source", "source_start", "source_end"),
    *("objects", "corrected", "revision", "content", "boot_id", "boot_start", "boot_end"),
)
COVERAGE_COLUMNS = tuple(
    "state" if name == "label" else name
    for name in EVENT_COLUMNS
    if name not in ("kind", "confidence", "objects", "corrected")
)


def export_row(
    entry: Entry, columns: tuple[str, ...]
) -> list[str | float | tuple[str, ...] | None]:
    """Return the values of `columns`, with None for what is unknown."""
    record = entry.record
    start = _local_time(record.unix_start, record.utc_offset)
    first, last = record.span
    derived = {
        "state": record.label,
        "start": start,
        "end": _local_time(record.unix_end, record.utc_offset),
        "local_date": start and start.partition("T")[0],
        "duration_s": round(last - first, 3),
        "source": entry.source,
        "content": entry.digest,
        "corrected": int(record.corrected),
    }
    return [derived[name] if name in derived else getattr(record, name) for name in columns]


def _local_time(unix_time: float | None, utc_offset: int | None) -> str | None:
    if unix_time is None or utc_offset is None:
        return None
    zone = timezone(timedelta(seconds=utc_offset))
    return datetime.fromtimestamp(round(unix_time, 3), zone).isoformat(timespec="milliseconds")
