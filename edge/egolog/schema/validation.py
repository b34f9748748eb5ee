"""Checks that types cannot make: that records make sense, and can be shown and exported."""

import math
import re

from msgspec.structs import astuple, replace

from egolog.schema.boots import Boot
from egolog.schema.edits import Edit
from egolog.schema.records import FOREVER, LONGEST_TEXT, UNKNOWN_CLOCK, Record, storable_text
from egolog.schema.sync import LONGEST_PATH, Changes

_RECORD_ID = re.compile(r"[0-9a-f]{32}")
_EDIT_ID = re.compile(r"[0-9a-f]{32}[0-9.-]{0,200}")  # pieces have their starts added
_TIMELINE_ID = re.compile(r"[0-9A-Za-z-]{1,64}")
_MOST_OBJECTS, _MOST_REVISIONS = 1000, 2**53
_DAY_S = 86_400
_LONGEST_S = 1e9  # before a boot, which its time off may reach back to
_EARLIEST = 2 * _DAY_S  # in any zone, every system can name the dates from here on


def storable(changes: Changes) -> tuple[Changes, int]:
    """Return the part of a batch that a hub can store, and the number of rows that were left out.

    One bad row must not block the rest, least of all an erasure. What can be mended is kept.
    """
    kept = replace(
        changes,
        records=tuple(filter(is_valid_record, map(_mended, changes.records))),
        boots=tuple(b if _is_valid_boot(b) else _undated(b) for b in changes.boots),
        tombstones=tuple(t for t in changes.tombstones if _RECORD_ID.fullmatch(t.id)),
        edits=tuple(filter(is_valid_edit, map(_mended_edit, changes.edits))),
        recordings=tuple(
            replace(r, source=storable_text(r.source, LONGEST_PATH))
            for r in changes.recordings
            if _TIMELINE_ID.fullmatch(r.content) and _is_span(r.offset, FOREVER, -_LONGEST_S)
        ),
        erasures=tuple(
            replace(e, start=max(e.start, -FOREVER), end=min(e.end, FOREVER))
            for e in changes.erasures
            if _TIMELINE_ID.fullmatch(e.timeline) and e.start <= e.end
        ),
        classes=tuple(
            c for c in changes.classes if max(len(c.label), len(c.model)) <= LONGEST_TEXT
        ),
    )
    kept = replace(kept, boots=tuple(filter(_is_valid_boot, kept.boots)))
    return kept, sum(map(len, astuple(changes))) - sum(map(len, astuple(kept)))


def _mended(record: Record) -> Record:
    """Shorten labels that are too long, and drop a date that no calendar can show."""
    if max(map(len, (record.label, *record.objects))) > LONGEST_TEXT:
        objects = tuple(map(storable_text, record.objects))
        record = replace(record, label=storable_text(record.label), objects=objects)
    if record.unix_start is not None and not _is_span(record.unix_start, FOREVER, _EARLIEST):
        return replace(record, clock=UNKNOWN_CLOCK, unix_start=None, unix_end=None, utc_offset=None)
    return record


def _mended_edit(edit: Edit) -> Edit:
    before, after = (
        c and replace(c, label=storable_text(c.label)) for c in (edit.before, edit.after)
    )
    return replace(edit, before=before, after=after)


def _undated(boot: Boot) -> Boot:
    return replace(boot, anchors=())


def is_valid_record(r: Record) -> bool:
    own, other = (r.source_start, r.source_end), (r.boot_start, r.boot_end)
    if r.content is None:
        own, other = other, own
    dated = r.unix_start, r.unix_end, r.utc_offset
    texts = r.label, r.model, r.clock, r.wearer or "", *r.objects
    return bool(
        _RECORD_ID.fullmatch(r.id)
        and 0 < r.revision < _MOST_REVISIONS
        and (r.content is None) != (r.boot_id is None)
        and _TIMELINE_ID.fullmatch(r.timeline)
        and other == (None, None)
        and _is_span(*own, -_LONGEST_S)
        and (dated == (None,) * 3 or (_is_span(*dated[:2], _EARLIEST) and _is_offset(dated[2])))
        and 0 <= (r.confidence or 0) <= 1
        and len(r.objects) <= _MOST_OBJECTS
        and max(map(len, texts)) <= LONGEST_TEXT
    )


def is_valid_edit(edit: Edit) -> bool:
    claims = edit.claims
    texts = edit.model, edit.author, edit.undone_by or "", *(claim.label for claim in claims)
    return bool(
        _EDIT_ID.fullmatch(edit.id)
        and _EDIT_ID.fullmatch(edit.event_id)
        and _TIMELINE_ID.fullmatch(edit.timeline)
        and claims
        and all(_is_span(*claim.span, -_LONGEST_S) for claim in claims)
        and all(0 <= count < _MOST_REVISIONS for count in (edit.position, edit.revision))
        and all(_is_span(time or 0, FOREVER, 0) for time in (edit.time, edit.undone_at))
        and max(map(len, texts)) <= LONGEST_TEXT
    )


def _is_valid_boot(boot: Boot) -> bool:
    return bool(
        _TIMELINE_ID.fullmatch(boot.id)
        and 0 <= boot.revision < _MOST_REVISIONS
        and _is_span(0, boot.seen, 0)
        and all(
            _is_span(a.origin, a.origin + boot.seen, _EARLIEST + _LONGEST_S)
            and math.isfinite(a.time)
            and _is_offset(a.utc_offset)
            for a in boot.anchors
        )
    )


def _is_span(start: float | None, end: float | None, earliest: float) -> bool:
    return start is not None and end is not None and earliest <= start <= end <= FOREVER


def _is_offset(seconds: int | None) -> bool:
    return seconds is not None and abs(seconds) < _DAY_S
