"""The data step of migration 2, which turns the corrections of release 0.1.0 into edits.

That release overwrote a corrected event, and stored masks over its span: one with the old label and
one with the new. Confirming or deleting stored one mask, and correcting an activity that overlapped
no other stored one with no label. The ids made here depend only on the rows, so a reader's
temporary copy of an old file has the same ids as the file will have.
"""

import sqlite3
import uuid
from collections import defaultdict

from msgspec.structs import replace

from egolog.log.database import Database, record_from_row
from egolog.log.edit_tables import EditedRecording, refresh_whole_diary
from egolog.schema.edits import Claim, Edit
from egolog.schema.records import Record


def convert_corrections(database: Database) -> list[tuple[str, Record]]:
    """Store the edits. Return each corrected event that is known as the model found it.

    Each comes with its timeline's id.
    """
    originals = []
    query = "SELECT timeline_id FROM old_masks UNION SELECT timeline_id FROM old_corrected"
    for timeline_id in database.column(query):
        originals += [(timeline_id, record) for record in _convert(database, timeline_id)]
    database.execute("DROP TABLE old_masks")
    database.execute("DROP TABLE old_corrected")
    refresh_whole_diary(database)
    return originals


def _convert(database: Database, timeline_id: str) -> list[Record]:
    recording = EditedRecording(database, timeline_id)
    if (timeline := recording.names.get(timeline_id)) is None:
        return []
    of_timeline = "SELECT * FROM {} WHERE CAST(timeline_id AS TEXT) = ? ORDER BY rowid"
    rows = database.execute(of_timeline.format("old_corrected"), [timeline_id])
    events = list(map(record_from_row, rows))
    is_boot = any(event.boot_id for event in events)

    def key(kind: str, start: float, end: float) -> tuple[object, ...]:
        return kind, start, is_boot or end  # a camera's event may have grown since

    masks, corrected = defaultdict(list), defaultdict(list)
    for row in database.execute(of_timeline.format("old_masks"), [timeline_id]):
        masks[key(row["kind"], row["start"], row["end"])].append(row)
    for event in events:
        corrected[key(event.kind, *event.span)].append(event)
    originals = []
    for place in {*masks, *corrected}:
        labels = [mask["label"] for mask in masks[place]]
        exclusive = None in labels
        unexplained = [mask for mask in masks[place] if mask["label"]]
        stated: set[str | None] = {None}
        for event in sorted(corrected[place], key=lambda e: _last(labels, e.label), reverse=True):
            others = {other.label for other in corrected[place]} - {event.label}
            known = _take_history(unexplained, event.label, others)
            if known:
                originals.append(replace(event, label=known))
            recording.put(_correction(event, known or event.label, exclusive))
            stated |= {known, event.label}
        # In a still, a label that seems only passing may be another object's, and must stay hidden.
        unexplained += [
            mask
            for mask in masks[place]
            if mask["start"] == mask["end"] and mask["label"] not in stated
        ]
        for mask in unexplained:
            claim = Claim(mask["kind"], mask["label"], mask["start"], mask["end"])
            recording.put(_deletion(timeline, claim, exclusive))
    return originals


def _last(labels: list[str], label: str) -> int:
    return max((index for index, other in enumerate(labels) if other == label), default=-1)


def _take_history(masks: list[sqlite3.Row], label: str, others: set[str]) -> str | None:
    """Remove the masks that led to an event's `label`, and return the label that it began with.

    The masks share one span, as all the objects of a still do. `others` are the labels of the
    other corrected events there. Deleting one event and then confirming another left the same two
    masks as relabelling, and is taken for that; the diary is the same either way.
    """
    found, end = None, len(masks)
    while (end := _last([mask["label"] for mask in masks[:end]], label)) >= 0:
        del masks[end]
        found = label
        if end and masks[end - 1]["label"] not in {label, *others}:
            end -= 1
            found = label = masks.pop(end)["label"]
    return found


def _correction(event: Record, found_label: str, exclusive: bool) -> Edit:
    assert event.kind != "coverage"
    after = Claim(event.kind, event.label, *event.span)
    return Edit(
        id=_derived_id(event.device, event.id),
        timeline=event.timeline,
        event_id=event.id,
        position=0,
        action="confirm" if found_label == event.label else "relabel",
        before=replace(after, label=found_label),
        after=after,
        exclusive=exclusive,
        model=event.model,
        revision=event.revision,
    )


def _deletion(timeline: str, claim: Claim, exclusive: bool) -> Edit:
    name = _derived_id(timeline, claim)
    return Edit(
        id=name,
        timeline=timeline,
        event_id=name,
        position=0,
        action="delete",
        before=claim,
        after=None,
        exclusive=exclusive,
    )


def _derived_id(*parts: object) -> str:
    return uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)).hex
