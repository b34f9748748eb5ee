"""What the hub has and has not confirmed. Nothing is pruned before it has."""

import json
import sqlite3
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from egolog.log.database import record_from_row
from egolog.log.ledger import Ledger
from egolog.log.live import boot_from_row
from egolog.schema.boots import Boot, system_offset
from egolog.schema.requests import Bookkeeping, Confirm, Prune, Unconfirm
from egolog.schema.sync import MOST_ROWS, Changes, Erasure, Recording, Tombstone

_TABLES = ("boots", "recordings", "masks", "tombstones", "records")  # in the order of sending
_HELD = "EXISTS (SELECT 1 FROM json_each(:held) WHERE key = boot_id AND boot_end >= value)"
_MOST_PRUNED = 20_000  # at a time, as the daemon waits


def unsent(
    database: sqlite3.Connection, held: Mapping[str, float]
) -> tuple[Changes, tuple[int, ...]]:
    """A batch and its rows' marks. `held` is the second of each boot from which records stay."""
    rows = {}
    with database:
        database.execute("BEGIN")  # one snapshot, so that no record comes before its boot
        for table in _TABLES:
            free = f"AND NOT {_HELD}" if table == "records" else ""
            rows[table] = database.execute(
                f"SELECT * FROM {table} WHERE sent < 0 {free} {_order(table)} LIMIT {MOST_ROWS}",
                {"held": json.dumps(held)},
            ).fetchall()
            if len(rows[table]) == MOST_ROWS:
                break
    return _changes(rows), tuple(row["sent"] for own in rows.values() for row in own)


def everything(database: sqlite3.Connection) -> Iterator[Changes]:
    """The whole log as batches, sent or not."""
    for table in _TABLES:
        cursor = database.execute(f"SELECT * FROM {table} {_order(table)}")
        while rows := cursor.fetchmany(MOST_ROWS):
            yield _changes({table: rows})


def count_unsent_events(database: sqlite3.Connection) -> int:
    query = "SELECT count(*) FROM records WHERE sent < 0 AND kind != 'coverage'"
    return int(database.execute(query).fetchone()[0])


def has_unsent(database: sqlite3.Connection) -> bool:
    """A paused daemon goes on extending its coverage, so that does not count."""
    telling = "records WHERE NOT (kind = 'coverage' AND label IN ('paused', 'off')) AND"
    return any(
        database.execute(f"SELECT 1 FROM {rows} sent < 0").fetchone()
        for rows in (telling, "masks WHERE", "tombstones WHERE")
    )


def keep_books(ledger: Ledger, request: Bookkeeping) -> str:
    with ledger.transaction():
        database = ledger.database
        match request:
            case Confirm(receipt, time, marks):
                number = database.execute(
                    "INSERT INTO receipts (id, time) VALUES (?, ?)", [receipt, time]
                ).lastrowid
                for table in _TABLES:
                    database.execute(
                        f"UPDATE {table} SET sent = ?"
                        " WHERE sent IN (SELECT value FROM json_each(?))",
                        [number, json.dumps(marks)],
                    )
            case Unconfirm(number):
                database.execute("DELETE FROM receipts WHERE number > ?", [number])
                for table in _TABLES:
                    database.execute(
                        f"UPDATE {table} SET sent = -1 - abs(random() / 2) WHERE sent > ?", [number]
                    )
            case Prune(before):
                _prune(database, before)
    return "Done."


def _prune(database: sqlite3.Connection, before: float) -> None:
    """What may yet be dated, run again, or exported as a correction stays."""
    gone = database.execute(
        """DELETE FROM records WHERE rowid IN (
            SELECT records.rowid FROM receipts JOIN records ON sent = number
            WHERE time < ? AND boot_id NOTNULL AND unix_start NOTNULL
            AND timeline NOT IN (SELECT line FROM corrections) LIMIT ?
        ) RETURNING sent""",
        [before, _MOST_PRUNED],
    ).fetchall()
    database.executemany("UPDATE receipts SET pruned = pruned + 1 WHERE number = ?", gone)


def _order(table: str) -> str:
    return "ORDER BY number" if table == "boots" else ""


def _changes(rows: Mapping[str, list[sqlite3.Row]]) -> Changes:
    """Corrections travel as the records that they changed, so only erasing masks are sent."""
    boots, recordings, masks, tombstones, records = (rows.get(table, []) for table in _TABLES)
    return Changes(
        tuple(Erasure(m["timeline"], m["start"], m["end"]) for m in masks if m["kind"] is None),
        tuple(Tombstone(row["id"], row["reason"]) for row in tombstones),
        tuple(_with_zone(boot_from_row(row)) for row in boots),
        tuple(Recording(row["content"], row["source"]) for row in recordings),
        tuple(map(record_from_row, records)),
    )


def _with_zone(boot: Boot) -> Boot:
    """The hub may be in another time zone."""
    anchors = [
        replace(a, utc_offset=system_offset(a.origin + a.time)) if a.utc_offset is None else a
        for a in boot.anchors
    ]
    return replace(boot, anchors=tuple(anchors))
