"""Running a model on video that this log's own camera recorded while it was watching.

What is found replaces what the camera logged for those seconds, on the boot's own timeline. So no
second is counted twice, and the boot's date, edits and erasures all apply.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log.cutting import cut_record
from egolog.log.live import read_boots, store_boot
from egolog.log.parts import LoggedPart
from egolog.log.queries import erasures_of
from egolog.log.sources import add_source, forget_empty_sources
from egolog.log.writer import LogWriter
from egolog.schema.boots import Anchor, checked_manual
from egolog.schema.events import Coverage, Event
from egolog.schema.records import Record, found_record
from egolog.util.intervals import Interval, overlaps, shifted

_SLIVER_S = 0.25  # the encoder starts a frame or two after the analysis


def replace_in_boot(
    writer: LogWriter,
    parts: Sequence[LoggedPart],
    model: str,
    found: Sequence[Event | Coverage],
    wearer: str | None,
    given_start: datetime | None,
) -> int | None:
    """Log what was found, inside a transaction, and return the number of its events.

    Return None, and log nothing, if the files are not of time that the camera has analysed.
    A `given_start` dates the whole boot.
    """
    database, (boot_id, start) = writer.database, parts[0].camera or ("", 0.0)
    boots = read_boots(database) if boot_id else []
    boot = next((boot for boot in boots if boot.id == boot_id), None)
    if not (boot and found and start < boot.seen):
        return None
    origin = start - parts[0].offset
    span = shifted((min(item.start for item in found), max(item.end for item in found)), origin)
    live = writer.records(boot.id)
    during = [record for record in live if overlaps(record.span, span)]
    is_erased = any(overlaps(span, erasure) for erasure in erasures_of(database, boot.id))
    if not (during or is_erased):
        raise EgologError(
            f"{parts[0].source}: its events were logged live and are now only on the hub, which "
            "would count them twice; run it with another EGOLOG_HOME"
        )
    if not (is_erased or any(record.model for record in during)):
        return None
    if given_start:
        offset = round((given_start.utcoffset() or timedelta()).total_seconds())
        anchor = Anchor(0.0, given_start.timestamp() - origin, "manual", offset)
        boot = boot.anchored(checked_manual(anchor, boots, boots.index(boot), force=False))
        store_boot(writer, boot)
        live = writer.records(boot.id)
    new = []
    for item in found:
        record = replace(found_record(item, model, boot_id=boot.id), device=writer.device)
        new.append(boot.stamp(replace(record, wearer=wearer).moved(*shifted(record.span, origin))))
    writer.reconcile(boot.id, _spliced(live, new, span), "replaced")
    ends = [*(origin + part.offset for part in parts[1:]), span[1]]
    for part, end in zip(parts, ends, strict=True):
        add_source(database, part.source, boot.id, (origin + part.offset, end))
    forget_empty_sources(database, [boot.id])
    return sum(r.kind != "coverage" and overlaps(r.span, span) for r in writer.records(boot.id))


def _spliced(live: Sequence[Record], new: Sequence[Record], span: Interval) -> Iterator[Record]:
    """Yield `new` and the rest of `live`. An event that both have across an edge stays one."""
    joined = list(new)
    for record in live:
        pieces = cut_record(record, [span])
        if pieces == [record]:
            yield record
            continue
        if record.kind == "coverage":
            yield from (piece for piece in pieces if piece.span[1] - piece.span[0] > _SLIVER_S)
            continue
        same = [
            place
            for place, other in enumerate(joined)
            if (other.kind, other.label) == (record.kind, record.label)
            and overlaps(other.span, record.span)
        ]
        for piece in pieces:
            if not same:
                yield piece
                continue
            place = same[0 if piece.span[0] < span[0] else -1]
            times = (*piece.span, *joined[place].span)
            joined[place] = joined[place].moved(min(times), max(times))
    yield from joined
