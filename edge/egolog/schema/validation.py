"""Checks that types cannot make: that records make sense, and can be shown and exported."""

import math
import re

from egolog.errors import EgologError
from egolog.schema.boots import Boot
from egolog.schema.edits import Edit
from egolog.schema.records import FOREVER, Record
from egolog.schema.sync import Changes

_RECORD_ID = re.compile(r"[0-9a-f]{32}")
_EDIT_ID = re.compile(r"[0-9a-f]{32}[0-9.-]{0,200}")  # pieces have their starts added
_TIMELINE_ID = re.compile(r"[0-9A-Za-z-]{1,64}")
_LONGEST_TEXT, _MOST_OBJECTS, _MOST_REVISIONS = 1000, 1000, 2**53
_DAY_S = 86_400
_LONGEST_S = 1e9  # before a boot, which its time off may reach back to
_EARLIEST = 2 * _DAY_S  # in any zone, every system can name the dates from here on


def validate(changes: Changes) -> None:
    faults = [
        *(f"record {r.id[:40]!r}" for r in changes.records if not is_valid_record(r)),
        *(f"boot {boot.id[:40]!r}" for boot in changes.boots if not _is_valid_boot(boot)),
        *(f"tombstone {t.id!r}" for t in changes.tombstones if not _RECORD_ID.fullmatch(t.id)),
        *(f"edit {edit.id[:40]!r}" for edit in changes.edits if not is_valid_edit(edit)),
        *(
            "a recording"
            for r in changes.recordings
            if not _is_span(r.offset, FOREVER, -_LONGEST_S)
        ),
        *("an erasure" for e in changes.erasures if not -FOREVER <= e.start <= e.end <= FOREVER),
    ]
    if faults:
        raise EgologError(f"{faults[0]} is malformed, so nothing of its batch was stored")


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
        and max(map(len, texts)) <= _LONGEST_TEXT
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
        and max(map(len, texts)) <= _LONGEST_TEXT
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
