"""The hub's rows of records, and bringing a timeline's rows into line after it has changed."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple, replace

from egolog.log.database import record_from_row
from egolog.log.masks import Mask, Span, overlaps, relist_objects, with_erasure
from egolog.schema.records import Record
from egolog_hub.database import note_erasure
from egolog_hub.timelines import Timeline
from egolog_hub.uploads import erase_uploads

_COLUMNS = (*Record.__struct_fields__, "log", "line", "received", "named", "pinned")
_PUT = f"REPLACE INTO records ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_OBJECTS = _COLUMNS.index("objects")


class Row(NamedTuple):
    record: Record
    log: str
    line: int
    received: int
    named: bool
    pinned: bool

    def values(self) -> list[object]:
        values = [*astuple(self.record), *self[1:]]
        values[_OBJECTS] = msgspec.json.encode(self.record.objects).decode()
        return values


def as_row(row: sqlite3.Row) -> Row:
    flags = bool(row["named"]), bool(row["pinned"])
    return Row(record_from_row(row), row["log"], row["line"], row["received"], *flags)


def put_rows(database: sqlite3.Connection, rows: Iterable[Row]) -> None:
    database.executemany(_PUT, map(Row.values, rows))


def rows_of(database: sqlite3.Connection, line: int) -> list[Row]:
    return list(map(as_row, database.execute("SELECT * FROM records WHERE line = ?", [line])))


def resettle(database: sqlite3.Connection, line: int, changed: Sequence[Mask] = ()) -> None:
    """After its date or its wearers have changed, or else just these masks."""
    timeline, stored = Timeline(database, line), rows_of(database, line)
    rows = [
        row._replace(record=piece)
        for row in stored
        for piece in (
            timeline.settle(row.record, named=row.named, pinned=row.pinned)
            if not changed or any(overlaps(row.record.span, mask.span) for mask in changed)
            else [row.record]
        )
    ]
    relisted = relist_objects([row.record for row in rows], changed)
    wanted = {row._replace(record=record) for row, record in zip(rows, relisted, strict=True)}
    gone = {row.record.id for row in stored} - {row.record.id for row in wanted}
    database.executemany(
        "DELETE FROM records WHERE log = ? AND id = ?", [(timeline.log, name) for name in gone]
    )
    put_rows(database, wanted.difference(stored))


def restamp_pinned(database: sqlite3.Connection, like: Row) -> None:
    """A correction that outlasted its event takes the date and wearer of the file's later runs."""
    new = like.record
    for row in (row for row in rows_of(database, like.line) if row.pinned):
        record = replace(row.record, wearer=new.wearer)
        if new.unix_start is not None and new.utc_offset is not None:
            record = record.dated(new.clock, new.unix_start - new.span[0], new.utc_offset)
        put_rows(database, [row._replace(record=record, named=like.named)])


def redate(database: sqlite3.Connection, line: int) -> None:
    """A boot's date also narrows down who wore its undated neighbours."""
    lines = database.execute(
        """SELECT number FROM timelines WHERE number = ?1 OR anchors = '[]' AND source ISNULL
        AND log = (SELECT log FROM timelines WHERE number = ?1)""",
        [line],
    )
    for (number,) in lines.fetchall():
        resettle(database, number)


def set_masks(database: sqlite3.Connection, line: int, masks: Iterable[Mask]) -> None:
    database.execute("DELETE FROM masks WHERE line = ?", [line])
    database.executemany("INSERT INTO masks VALUES (?, ?, ?, ?, ?)", [(line, *m) for m in masks])


def erase(database: sqlite3.Connection, line: int, span: Span) -> None:
    """Records and video, for good: the mask also meets whatever arrives later."""
    if Mask(*span) not in (masks := Timeline(database, line).masks):
        set_masks(database, line, with_erasure(masks, span))
        resettle(database, line, [Mask(*span)])
        erase_uploads(database, "line = ? AND start <= ? AND end >= ?", [line, span[1], span[0]])
        note_erasure(database)
