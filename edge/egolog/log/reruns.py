"""Running a model on video that this log's own camera recorded while it was watching.

What is found replaces what the camera logged for those seconds, on the boot's own timeline. So no
second is counted twice, and the boot's date, edits and erasures all apply.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log.cutting import cut_record
from egolog.log.live import read_boots
from egolog.log.parts import LoggedPart
from egolog.log.queries import erasures_of
from egolog.log.sources import add_source, forget_empty_sources
from egolog.log.videos import as_video
from egolog.log.writer import LogWriter
from egolog.schema.boots import short
from egolog.schema.events import Coverage, Event
from egolog.schema.records import Record, found_record
from egolog.util.intervals import Interval, overlaps, shifted


def replace_in_boot(
    writer: LogWriter,
    parts: Sequence[LoggedPart],
    model: str,
    found: Sequence[Event | Coverage],
    wearer: str | None,
) -> int | None:
    """Log what was found, inside a transaction, and return the number of its events.

    Return None, and log nothing, if the files are not of time that the camera has analysed.
    """
    database, video = writer.database, as_video(parts[0].source)
    boots = read_boots(database) if video else []
    boot = next((boot for boot in boots if video and short(boot.id) == video.boot), None)
    if not (video and boot and found and video.start < boot.seen):
        return None
    origin = video.start - parts[0].offset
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
        if pieces == [record] or record.kind == "coverage":
            yield from pieces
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
