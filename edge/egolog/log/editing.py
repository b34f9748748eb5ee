"""Checking and storing the edits that people ask for, on a device or on a hub.

Everything here runs inside a transaction.
"""

import time
import uuid

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log import queries
from egolog.log.database import Database
from egolog.log.edit_tables import EditedRecording
from egolog.log.edits import TimeAxis, apply_edits, histories, in_force
from egolog.log.queries import MissingError, Scope
from egolog.schema.edits import Claim, Edit, EditRequest
from egolog.schema.records import Record
from egolog.util.intervals import Interval, overlaps, shifted
from egolog.util.names import checked_label


class StaleViewError(EgologError):
    """The event has changed since the person looked at it."""


def make_edit(database: Database, scope: Scope, request: EditRequest) -> Edit:
    """Store the edit that `request` asks for, and return it."""
    recording, event = EditedRecording(database, request.timeline_id), None
    if request.action == "add":
        timeline = queries.on_timeline(database, scope, request.timeline_id)[0].record.timeline
    else:
        entry = queries.event(database, scope, request.timeline_id, request.event_id or "")
        if request.seen not in (None, entry.version):
            raise StaleViewError(
                "that event has changed since this page was loaded, so nothing was done; "
                "look at it again"
            )
        event, timeline = entry.record, entry.record.timeline
    before = _claim_of(event) if event else None
    after = _stated(request, before)
    span = shifted(after.span, recording.offsets[timeline]) if after else None
    if span and request.action in ("add", "retime"):
        _require_recorded(database, scope, recording, timeline, span)
    event_id = event.id if event else uuid.uuid4().hex
    history = histories(recording.edits).get(event_id, [])
    source = next((record for record in recording.found if record.id == event_id), event)
    is_activity = after is not None and after.kind == "activity"
    edit = Edit(
        id=uuid.uuid4().hex,
        timeline=timeline,
        event_id=event_id,
        position=max((edit.position + 1 for edit in history), default=0),
        action=request.action,
        before=before,
        after=after,
        exclusive=bool(span and is_activity and _is_only_activity(recording, event_id, span)),
        model=event.model if event else "",
        revision=history[0].revision if history else source.revision if source else 0,
        author=request.author,
        time=time.time(),
    )
    recording.put(edit)
    return edit


def undo_edit(
    database: Database, scope: Scope, timeline_id: str, edit_id: str, author: str
) -> Edit:
    """Undo an edit, and return it. Undoing it a second time changes nothing.

    An event's edits are undone from the last to the first, since each was made on the one before.
    """
    visible = queries.edits_of(database, scope, timeline_id)
    if (edit := next((edit for edit in visible if edit.id == edit_id), None)) is None:
        raise MissingError("that edit is not here; it may have been erased")
    if edit.is_undone:
        return edit
    recording = EditedRecording(database, timeline_id)
    if in_force(histories(recording.edits)[edit.event_id])[-1] != edit:
        raise StaleViewError("that event has been edited again since; undo the later edit first")
    edit = replace(edit, undone_by=author, undone_at=time.time())
    recording.put(edit)
    return edit


def _claim_of(event: Record) -> Claim:
    assert event.kind != "coverage"
    return Claim(event.kind, event.label, *event.span)


def _stated(request: EditRequest, before: Claim | None) -> Claim | None:
    """Return the event as the request would leave it."""
    if request.action in ("confirm", "delete"):
        return before if request.action == "confirm" else None
    claim = before or Claim("object", "", 0.0, 0.0)
    if request.action != "retime":
        label = claim.label if request.label is None else request.label
        claim = replace(claim, kind=request.kind or claim.kind, label=checked_label(label))
    if request.action != "relabel":
        start = claim.start if request.start is None else round(request.start, 3)
        end = claim.end if request.end is None else round(request.end, 3)
        if not start <= end:
            raise EgologError(f"an event cannot last from {start} s to {end} s")
        claim = replace(claim, start=start, end=end)
    return claim


def _require_recorded(
    database: Database, scope: Scope, recording: EditedRecording, timeline: str, span: Interval
) -> None:
    """Refuse times outside the recording, in another wearer's part of it, or in an erased part."""
    axis = TimeAxis(recording.found, recording.offsets)
    own = [axis.span_of(record) for record in recording.found if scope.holds(record)]
    first, last = min(start for start, _ in own), max(end for _, end in own)
    if not (first <= span[0] and span[1] <= last and scope.holds(axis.place(span))):
        start, end = shifted((first, last), -recording.offsets[timeline])
        raise EgologError(f"those times lie outside what was recorded, {start:g} s to {end:g} s")
    if span[0] == span[1] and first < last:
        raise EgologError("an event must end after it begins")
    for timeline_id, name in recording.names.items():
        for erasure in queries.erasures_of(database, timeline_id):
            if overlaps(span, recording.erased_span(name, erasure)):
                raise EgologError("those times reach into a part that has been erased")


def _is_only_activity(recording: EditedRecording, event_id: str, span: Interval) -> bool:
    """Tell whether no other activity shares `span`, not even one that an edit hides now."""
    for last in in_force(histories(recording.edits).get(event_id, []))[-1:]:
        stated = last.after and shifted(last.after.span, recording.offsets[last.timeline])
        if last.exclusive and stated == span:
            return True  # whatever a later model has found there is hidden, and stays so
    axis = TimeAxis(recording.found, recording.offsets)
    diary = apply_edits(recording.found, recording.edits, recording.offsets)
    return not any(
        record.kind == "activity" and record.id != event_id and overlaps(axis.span_of(record), span)
        for record in (*recording.found, *diary)
    )
