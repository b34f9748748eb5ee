"""The hub's rows of records, and updating them when a timeline's date or wearer changes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log.cutting import drop_erased_objects
from egolog.log.database import (
    RECORD_COLUMNS,
    Database,
    record_from_row,
    record_to_row,
    replace_statement,
)
from egolog.log.edit_tables import EditedRecording, erase_edits
from egolog.log.queries import erasures_of
from egolog.schema.boots import Anchor, checked_manual
from egolog.schema.records import Record
from egolog.schema.sync import Erasure
from egolog.util.footage_cache import forget_contents
from egolog.util.intervals import Interval, merged, overlaps
from egolog_hub.store.database import note_erasure
from egolog_hub.store.timelines import StoredTimeline
from egolog_hub.store.uploads import erase_uploads

_PUT = replace_statement(
    "records", (*RECORD_COLUMNS, "log", "timeline_id", "received", "named", "claimed", "hidden")
)


class StoredRecord(NamedTuple):
    record: Record
    log: str
    timeline_id: int
    received: int  # the device's revision
    named: bool  # the device gave the wearer, so no assignment does
    claimed: str | None = None  # the wearer that it gave, if that is another device's


def put_records(database: Database, rows: Iterable[StoredRecord]) -> None:
    def values(row: StoredRecord) -> dict[str, object]:
        fields = record_to_row(row.record)
        fields.update(
            log=row.log,
            timeline_id=row.timeline_id,
            received=row.received,
            named=row.named,
            claimed=row.claimed,
            hidden=False,
        )
        return fields

    database.executemany(_PUT, map(values, rows))


def records_of(database: Database, timeline_id: int) -> list[StoredRecord]:
    rows = database.execute("SELECT * FROM records WHERE timeline_id = ?", [timeline_id])
    return [
        StoredRecord(
            record_from_row(r), r["log"], timeline_id, r["received"], bool(r["named"]), r["claimed"]
        )
        for r in rows
    ]


def update_records(database: Database, timeline_id: int, erased: Sequence[Interval] = ()) -> None:
    """Date, attribute and cut a timeline's records again: all, or just those in `erased` spans."""
    timeline, stored = StoredTimeline(database, timeline_id), records_of(database, timeline_id)
    attributed = (
        row._replace(record=replace(row.record, wearer=row.claimed), claimed=None)
        if row.claimed and timeline.has_had(row.claimed)
        else row
        for row in stored
    )
    rows = [
        row._replace(record=piece)
        for row in attributed
        for piece in (
            timeline.kept_pieces(row.record, named=row.named)
            if not erased or any(overlaps(row.record.span, span) for span in erased)
            else [row.record]
        )
    ]
    relisted = drop_erased_objects([row.record for row in rows], erased)
    wanted = {row._replace(record=record) for row, record in zip(rows, relisted, strict=True)}
    gone = {row.record.id for row in stored} - {row.record.id for row in wanted}
    database.executemany(
        "DELETE FROM records WHERE log = ? AND id = ?", [(timeline.log, name) for name in gone]
    )
    put_records(database, wanted.difference(stored))


def redate(database: Database, timeline_id: int) -> None:
    """Update a boot that has a new date, and its undated neighbours, whose wearers it may tell."""
    numbers = database.column(
        """SELECT number FROM timelines WHERE number = ?1 OR anchors = '[]' AND source ISNULL
        AND log = (SELECT log FROM timelines WHERE number = ?1)""",
        [timeline_id],
    )
    for number in numbers:
        update_records(database, int(number))


def date_boot(database: Database, timeline_id: int, anchor: Anchor, force: bool) -> None:
    """Store the date that a person gives a boot here. It outlasts what the device sends later."""
    timeline = StoredTimeline(database, timeline_id)
    if timeline.boot not in (boots := timeline.boots()):
        raise EgologError("that is a file; date it with `egolog run --start`")
    anchor = checked_manual(anchor, boots, boots.index(timeline.boot), force)
    if anchor.origin > timeline.arrived and not force:
        raise EgologError("it cannot have begun after it reached the hub")
    manual = msgspec.json.encode(anchor).decode()
    database.execute("UPDATE timelines SET manual = ? WHERE number = ?", [manual, timeline_id])
    redate(database, timeline_id)


def erase(
    database: Database,
    timeline_id: int,
    span: Interval,
    *,
    keeps_takes: bool = False,
    ordered: bool = False,
    asked_by: str | None = None,
) -> bool:
    """Destroy a span's records, edits and video, and whatever of it arrives later.

    With `ordered`, the device is to erase it too. An erasure that began on the device is `asked_by`
    the wearer that `run` had named, or by "" if it named none. Return False if the span was erased
    already. Otherwise, the caller must `note_erasure`.
    """
    same, values = "timeline_id = ? AND start = ? AND end = ?", [timeline_id, *span]
    if not ordered:  # the device has done it
        database.execute(f"UPDATE erasures SET ordered = 0 WHERE {same} AND ordered", values)
    query = f"SELECT 1 FROM erasures WHERE {same} AND keeps_takes <= ?"
    if database.has_row(query, [*values, keeps_takes]):
        return False
    database.execute(
        "INSERT INTO erasures (timeline_id, start, end, keeps_takes, ordered, asked_by)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        [*values, keeps_takes, ordered, asked_by],
    )
    erase_edits(database, timeline_id, span)
    update_records(database, timeline_id, [span])
    overlapping = "timeline_id = ? AND start <= ? AND end >= ?"
    erase_uploads(database, overlapping, [timeline_id, span[1], span[0]], keeps_takes)
    file = database.execute("SELECT * FROM timelines WHERE number = ?", [timeline_id]).fetchone()
    if file["source"] is not None:
        forget_contents(filter(None, (file["id"], file["digest"])))
        forget_if_empty(database, timeline_id)
    return True


def forget_if_empty(database: Database, timeline_id: int) -> bool:
    """Blank a file's path, which can hold names, if no record is left. Tell whether it had one."""
    query = """UPDATE timelines SET source = '' WHERE number = ?1 AND source != ''
        AND NOT EXISTS (SELECT 1 FROM records WHERE timeline_id = ?1)"""
    return bool(database.execute(query, [timeline_id]).rowcount)


def other_copies(database: Database, timeline_id: int) -> list[int]:
    """Return the timelines that the same file has in its device's other logs."""
    query = """SELECT other.number FROM timelines AS other JOIN timelines AS own USING (id, device)
        WHERE own.number = ?1 AND other.number != ?1 AND own.source NOTNULL"""
    return [*map(int, database.column(query, [timeline_id]))]


def erase_other_copies(database: Database, timeline_id: int) -> None:
    """Erase what a wearer has erased of a file from what is theirs of it in other logs too."""
    query = "SELECT * FROM erasures WHERE timeline_id = ? AND asked_by NOTNULL"
    for other in other_copies(database, timeline_id):
        timeline = StoredTimeline(database, timeline_id)
        for erasure in database.execute(query, [timeline_id]).fetchall():
            span, rows = (erasure["start"], erasure["end"]), records_of(database, other)
            own = [
                row.record.span
                for row in rows
                if (row.claimed or row.record.wearer)
                == (erasure["asked_by"] or timeline.assigned_at(row.record.unix_start))
            ]
            for start, end in [span] if len(own) == len(rows) else merged(own):
                common = max(start, span[0]), min(end, span[1])
                if overlaps(span, (start, end)) and erase(database, other, common):
                    note_erasure(database)


def replace_earlier_copies(database: Database, timeline_id: int) -> bool:
    """Let a file that was run again after a wipe replace what the same wearer had of it before.

    Their edits carry over. Tell whether anything was replaced.
    """
    copies = """SELECT earlier.number FROM timelines AS earlier JOIN timelines AS later
        USING (id, device) WHERE later.number = ?1 AND earlier.number < ?1 AND later.source != ''"""
    own = """DELETE FROM records WHERE timeline_id = ? AND coalesce(claimed, person) IN
        (SELECT coalesce(claimed, person) FROM records WHERE timeline_id = ?)"""
    is_replaced = False
    for earlier in map(int, database.column(copies, [timeline_id])):
        if not database.execute(own, [earlier, timeline_id]).rowcount:
            continue
        is_replaced, others = True, [row.record.span for row in records_of(database, earlier)]
        database.executemany(
            "UPDATE OR REPLACE edits SET timeline_id = ? WHERE timeline_id = ? AND id = ?",
            [
                (timeline_id, earlier, edit.id)
                for edit in EditedRecording(database, earlier).edits
                if not any(overlaps(edit.claims[-1].span, span) for span in others)
            ],
        )
        database.changed_timelines.add(str(timeline_id))  # no trigger notes an UPDATE
        for span in erasures_of(database, timeline_id):
            erase_edits(database, timeline_id, span)
        forget_if_empty(database, earlier)
        note_erasure(database)  # the earlier log's labels would outlast an erasure of the new copy
    return is_replaced


def ordered_erasures(database: Database, log: str, device: str) -> tuple[Erasure, ...]:
    """Return what the hub has erased and the device has not."""
    rows = database.execute(
        """SELECT id, start, end FROM erasures JOIN timelines ON number = timeline_id
        WHERE ordered AND log = ? AND device = ?""",
        [log, device],
    )
    return tuple(Erasure(row["id"], row["start"], row["end"]) for row in rows)
