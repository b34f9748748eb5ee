"""What the hub has and has not confirmed. Nothing is pruned before it has."""

import json
import sqlite3
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from egolog.log.database import Database, record_from_row, transaction
from egolog.log.edit_tables import edit_from_row
from egolog.log.live import boot_from_row
from egolog.log.videos import list_videos
from egolog.log.writer import LogWriter
from egolog.schema.boots import Boot, system_offset
from egolog.schema.requests import Confirm, Prune, ReceiptRequest, Unconfirm
from egolog.schema.sync import MOST_ROWS, Changes, Erasure, ModelClass, Recording, Tombstone

# Rows are sent in this order, so that none arrives before what it refers to.
_TABLES = ("boots", "recordings", "erasures", "erased_videos", "tombstones", "records", "edits")
_HELD = "EXISTS (SELECT 1 FROM json_each(:held) WHERE key = timeline_id AND {} >= value)"
_EDITS_END = """max(
    ifnull(json_extract(before, '$.end'), 0), ifnull(json_extract(after, '$.end'), 0)
)"""
_IS_FREE = {
    "erased_videos": ":is_current",
    "records": f"NOT {_HELD.format('boot_end')}",
    "edits": f":is_current AND NOT {_HELD.format(_EDITS_END)}",
}
_MOST_PRUNED = 20_000  # at a time, as the daemon waits


def unsent(
    database: Database, held: Mapping[str, float], is_current: bool, most: int = MOST_ROWS
) -> tuple[Changes, tuple[int, ...]]:
    """Return the next batch, of up to `most` rows a table, and the marks that confirm its rows.

    `held` gives the second of each boot from which its records stay on the device. Edits and
    erased videos wait for a hub that `is_current`, as an older one would confirm and drop them.
    """
    rows = {}
    with transaction(database, write=False):
        for table in _TABLES:
            rows[table] = database.execute(
                f"SELECT * FROM {table} WHERE sent < 0 AND {_IS_FREE.get(table, 'TRUE')}"
                f" {_order(table)} LIMIT {most}",
                {"held": json.dumps(held), "is_current": is_current},
            ).fetchall()
            if len(rows[table]) == most:
                break
        changes = _changes(database, rows)
    return changes, tuple(row["sent"] for own in rows.values() for row in own)


def everything(database: Database) -> Iterator[Changes]:
    """Yield the whole log as batches, whether it has been sent or not."""
    for table in _TABLES:
        cursor = database.execute(f"SELECT * FROM {table} {_order(table)}")
        while rows := cursor.fetchmany(MOST_ROWS):
            yield _changes(database, {table: rows})


def last_wipe(database: Database) -> str | None:
    """Return the id of the hub's order on which the log was last emptied."""
    order: str | None = database.execute("SELECT wiped FROM log").fetchone()["wiped"]
    return order


def receipts_before(database: Database, number: int, most: int) -> dict[int, int]:
    """Return the numbers of the newest confirmed batches before `number`, by their receipts."""
    query = "SELECT id, number FROM receipts WHERE number < ? ORDER BY number DESC LIMIT ?"
    return {row["id"]: row["number"] for row in database.execute(query, [number, most])}


def confirmed_after(database: Database, number: int) -> tuple[int, int]:
    """Count the batches that were confirmed after this one, and their pruned records."""
    query = "SELECT count(*) AS batches, total(pruned) AS pruned FROM receipts WHERE number > ?"
    row = database.execute(query, [number]).fetchone()
    return row["batches"], round(row["pruned"])


def count_unsent_events(database: Database) -> int:
    query = "SELECT count(*) AS events FROM records WHERE sent < 0 AND kind != 'coverage'"
    return int(database.execute(query).fetchone()["events"])


def count_unsent_edits(database: Database) -> int:
    return len(database.column("SELECT id FROM edits WHERE sent < 0"))


def has_unsent(database: Database) -> bool:
    """Tell whether the hub lacks anything but the coverage that a paused daemon keeps extending."""
    telling = "records WHERE NOT (kind = 'coverage' AND label IN ('paused', 'off')) AND"
    return any(
        database.has_row(f"SELECT 1 FROM {rows} sent < 0")
        for rows in (
            telling,
            "erasures WHERE",
            "tombstones WHERE",
            "edits WHERE",
            "erased_videos WHERE",
        )
    )


def update_receipts(writer: LogWriter, request: ReceiptRequest) -> str:
    with writer.transaction():
        database = writer.database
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


def _prune(database: Database, before: float) -> None:
    """Delete old confirmed records, but none that may yet be dated, run again or edited."""
    filmed = json.dumps([*{video.boot for video in list_videos()}])
    gone = database.execute(
        """DELETE FROM records WHERE rowid IN (
            SELECT records.rowid FROM receipts JOIN records ON sent = number
            WHERE time < ? AND boot_id NOTNULL AND unix_start NOTNULL
            AND timeline_id NOT IN (SELECT timeline_id FROM edits)
            AND substr(boot_id, 1, 8) NOT IN (SELECT value FROM json_each(?))
            AND NOT (kind = 'coverage' AND label = 'off') LIMIT ?
        ) RETURNING sent""",
        [before, filmed, _MOST_PRUNED],
    ).fetchall()
    database.executemany("UPDATE receipts SET pruned = pruned + 1 WHERE number = ?", gone)


def _order(table: str) -> str:
    return "ORDER BY number" if table == "boots" else ""


def _changes(database: Database, rows: Mapping[str, list[sqlite3.Row]]) -> Changes:
    """Make a batch of these rows, with the class lists of the models that its records name."""
    boots, files, erasures, videos, tombstones, records, edits = (rows.get(t, []) for t in _TABLES)
    # A hub keeps the path of a file that it has erased only if it comes with records to keep.
    named = {row["content"] for row in records} - {row["content"] for row in files}
    query = "SELECT * FROM recordings WHERE content IN (SELECT value FROM json_each(?))"
    files = files + database.execute(query, [json.dumps([*named])]).fetchall()
    classes = database.execute(
        "SELECT * FROM model_classes WHERE declared AND model IN (SELECT value FROM json_each(?))",
        [json.dumps([*{row["model"] for row in records}])],
    )
    return Changes(
        tuple(
            Erasure(r["timeline_id"], r["start"], r["end"], bool(r["keeps_takes"]), r["wearer"])
            for r in erasures
        ),
        tuple(Tombstone(row["id"], row["reason"]) for row in tombstones),
        tuple(_with_zone(boot_from_row(row)) for row in boots),
        tuple(
            Recording(r["content"], r["source"], r["sequence"], r["offset_s"], r["digest"])
            for r in files
        ),
        tuple(map(record_from_row, records)),
        tuple(edit_from_row(row, row["timeline_id"]) for row in edits),
        tuple(ModelClass(row["model"], row["kind"], row["label"]) for row in classes),
        tuple(row["name"] for row in videos),
    )


def _with_zone(boot: Boot) -> Boot:
    """Give each anchor this machine's UTC offset, since the hub may be in another time zone."""
    anchors = [
        replace(a, utc_offset=system_offset(a.origin + a.time)) if a.utc_offset is None else a
        for a in boot.anchors
    ]
    return replace(boot, anchors=tuple(anchors))
