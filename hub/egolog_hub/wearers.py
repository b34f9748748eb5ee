"""Who wore which device when; handing a device over; and a wearer who withdraws."""

import secrets
import sqlite3
import time

from egolog.schema.errors import EgologError
from egolog_hub.database import note_erasure
from egolog_hub.records import erase, resettle, rows_of
from egolog_hub.timelines import Timeline
from egolog_hub.uploads import drop_parts, erase_uploads


def require_not_withdrawn(database: sqlite3.Connection, wearer: str | None) -> None:
    if database.execute("SELECT 1 FROM withdrawn WHERE wearer = ?", [wearer]).fetchone():
        raise EgologError(
            f"{wearer} has withdrawn, and nothing is kept under that name; use another"
        )


def assign(database: sqlite3.Connection, device: str, wearer: str | None, start: float) -> None:
    """From `start` until the device's next assignment. What has arrived already follows suit."""
    require_not_withdrawn(database, wearer)
    database.execute("REPLACE INTO assignments VALUES (?, ?, ?)", [device, start, wearer])
    query = "SELECT number FROM timelines WHERE device = ?"
    for (line,) in database.execute(query, [device]).fetchall():
        resettle(database, line)


def assign_from_now(database: sqlite3.Connection, device: str, wearer: str | None) -> float:
    """A device's first wearer also has what it logged before. Gives the start."""
    worn = database.execute("SELECT 1 FROM assignments WHERE device = ?", [device]).fetchone()
    start = time.time() if worn else 0.0
    if not worn or wearer != present_wearer(database, device):
        assign(database, device, wearer, start)
    return start


def present_wearer(database: sqlite3.Connection, device: str) -> str | None:
    row = database.execute(
        "SELECT wearer FROM assignments WHERE device = ? AND start <= ? ORDER BY start DESC",
        [device, time.time()],
    ).fetchone()
    return row[0] if row else None


def order_handover(
    database: sqlite3.Connection, device: str, wearer: str | None, *, sync_first: bool = True
) -> None:
    """An order that is still waiting keeps its id, as the device may have carried it out."""
    require_not_withdrawn(database, wearer)
    database.execute(
        """INSERT INTO handovers VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        wearer = coalesce(excluded.wearer, iif(excluded.sync_first, NULL, wearer)),
        sync_first = sync_first AND excluded.sync_first""",
        [device, secrets.token_hex(8), wearer, sync_first],
    )


def complete_handover(database: sqlite3.Connection, device: str, order: str | None) -> None:
    query = "DELETE FROM handovers WHERE device = ? AND id = ? RETURNING wearer"
    for (wearer,) in database.execute(query, [device, order]).fetchall():
        note_wiped(database, device, wearer)


def note_wiped(database: sqlite3.Connection, device: str, wearer: str | None) -> None:
    """Whatever their clocks say, its earlier logs are not `wearer`'s, and its next one is."""
    now = time.time()
    database.execute("UPDATE logs SET until = ? WHERE device = ? AND until ISNULL", [now, device])
    database.execute("UPDATE devices SET wiped = ? WHERE name = ?", [now, device])
    database.execute("REPLACE INTO assignments VALUES (?, ?, ?)", [device, now, wearer])


def is_known(database: sqlite3.Connection, wearer: str) -> bool:
    return any(
        database.execute(f"SELECT 1 FROM {table} WHERE wearer = ?", [wearer]).fetchone()
        for table in ("assignments", "records", "handovers", "invitations")
    )


def withdraw(database: sqlite3.Connection, wearer: str) -> list[str]:
    """Erase all that is or may be theirs. Gives the devices that are told to wipe themselves."""
    lines = database.execute(
        """SELECT number FROM timelines JOIN assignments USING (device) WHERE wearer = ?1
        UNION SELECT line FROM records WHERE wearer = ?1""",
        [wearer],
    )
    for (line,) in lines.fetchall():
        for span in _spans_of(database, line, wearer):
            erase(database, line, span)
    database.execute("INSERT OR IGNORE INTO withdrawn VALUES (?)", [wearer])
    database.execute("DELETE FROM records WHERE wearer = ?", [wearer])
    database.execute(
        """UPDATE timelines SET source = '' WHERE source NOTNULL
        AND number NOT IN (SELECT line FROM records) AND number IN (SELECT line FROM masks)"""
    )
    for table in ("handovers", "invitations"):
        database.execute(f"UPDATE {table} SET wearer = NULL WHERE wearer = ?", [wearer])
    erase_uploads(database, "wearer = ?", [wearer])
    drop_parts()
    note_erasure(database)
    devices = [name for (name,) in database.execute("SELECT name FROM devices WHERE token NOTNULL")]
    worn = [device for device in devices if present_wearer(database, device) == wearer]
    for device in worn:
        # With an earlier wearer's events still on it, the device sends first, and ours are dropped.
        shared = database.execute(
            """SELECT 1 FROM assignments JOIN devices ON name = device
            WHERE device = ? AND start > wiped""",
            [device],
        ).fetchone()
        order_handover(database, device, None, sync_first=bool(shared))
    return worn


def _spans_of(database: sqlite3.Connection, line: int, wearer: str) -> list[tuple[float, float]]:
    """The runs of a timeline's records that are or may be the wearer's."""
    timeline, running = Timeline(database, line), False
    spans: list[tuple[float, float]] = []
    for row in sorted(rows_of(database, line), key=lambda row: row.record.span):
        record = row.record
        unsure = record.wearer is None and record.unix_start is None
        if theirs := record.wearer == wearer or (unsure and wearer in timeline.wearers_at(0)):
            start, end = spans.pop() if running else record.span
            spans.append((start, max(end, record.span[1])))
        running = theirs
    return spans
