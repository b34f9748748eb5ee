"""What a person changes on the hub. It outlasts all that the device sends later."""

import sqlite3

import msgspec
from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log.masks import correction_masks
from egolog.schema.boots import Anchor, require_possible
from egolog_hub.records import put_rows, redate, resettle, rows_of, set_masks
from egolog_hub.timelines import Timeline


def correct(database: sqlite3.Connection, line: int, event_id: str, label: str | None) -> None:
    """Give an event its true label, or with None strike it out."""
    rows = {row.record.id: row for row in rows_of(database, line) if row.record.kind != "coverage"}
    if (row := rows.pop(event_id, None)) is None:
        raise EgologError("that event is gone; it may have been erased, or found anew")
    event = row.record
    masks = correction_masks(event, label, [other.record for other in rows.values()])
    set_masks(database, line, Timeline(database, line).masks + masks)
    if label is None:
        database.execute("DELETE FROM records WHERE log = ? AND id = ?", [row.log, event_id])
        database.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", [row.log, event_id])
    else:
        changes = {"confidence": 1.0, "corrected": True, "revision": event.revision + 1}
        put_rows(
            database, [row._replace(record=replace(event, label=label, **changes), pinned=True)]
        )
    resettle(database, line, masks)


def date_boot(database: sqlite3.Connection, line: int, anchor: Anchor) -> None:
    timeline = Timeline(database, line)
    if timeline.boot not in (boots := timeline.boots()):
        raise EgologError("that is a file; date it with `egolog run --start`")
    require_possible(anchor, boots, boots.index(timeline.boot))
    if anchor.origin > timeline.arrived:
        raise EgologError("it cannot have begun after it reached the hub")
    manual = msgspec.json.encode(anchor).decode()
    database.execute("UPDATE timelines SET manual = ? WHERE number = ?", [manual, line])
    redate(database, line)
