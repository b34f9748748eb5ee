"""Who wore which device when; handing a device over; and a wearer who withdraws."""

import secrets
import sqlite3
import time

from egolog.errors import EgologError
from egolog_hub.database import note_erasure
from egolog_hub.records import erase, resettle, rows_of
from egolog_hub.timelines import Timeline
from egolog_hub.uploads import drop_parts, erase_uploads, refile_uploads, remove_wearers_folder


def require_not_withdrawn(database: sqlite3.Connection, wearer: str | None) -> None:
    if database.execute("SELECT 1 FROM withdrawn WHERE wearer = ?", [wearer]).fetchone():
        raise EgologError(
            f"{wearer} has withdrawn, and nothing is kept under that name; use another"
        )


def assign(database: sqlite3.Connection, device: str, wearer: str | None, start: float) -> None:
    """From `start` until the device's next assignment. What has arrived already follows suit."""
    require_not_withdrawn(database, wearer)
    # A listed start is cut to the second.
    query = "SELECT start FROM assignments WHERE device = ?1 AND start >= ?2 AND start < ?2 + 1"
    start = (database.execute(query, [device, start]).fetchone() or [start])[0]
    database.execute("REPLACE INTO assignments VALUES (?, ?, ?)", [device, start, wearer])
    query = "SELECT number FROM timelines WHERE device = ?"
    for (line,) in database.execute(query, [device]).fetchall():
        resettle(database, line)
        refile_uploads(database, line)
    if start + 1 >= time.time():  # a wipe that is still to come must not take this wearer's events
        query = "UPDATE handovers SET wearer = ?, sync_first = 1 WHERE device = ? AND wearer ISNULL"
        database.execute(query, [wearer, device])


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


def complete_handover(
    database: sqlite3.Connection, log: str, device: str, order: str | None
) -> None:
    """A wipe that the hub does not know of, as after a restore, leaves it with no wearer."""
    query = "SELECT wearer FROM handovers WHERE device = ? AND id = ?"
    logs = [row[0] for row in database.execute("SELECT id FROM logs WHERE device = ?", [device])]
    if row := database.execute(query, [device, order]).fetchone():
        note_wiped(database, device, row[0])
    elif order and logs and log not in logs:
        note_wiped(database, device, None)


def note_wiped(database: sqlite3.Connection, device: str, wearer: str | None) -> None:
    """Whatever their clocks say, its earlier logs are not `wearer`'s, and its next one is."""
    now = time.time()
    database.execute("DELETE FROM handovers WHERE device = ?", [device])
    database.execute("UPDATE logs SET until = ? WHERE device = ? AND until ISNULL", [now, device])
    database.execute("UPDATE devices SET wiped = ? WHERE name = ?", [now, device])
    database.execute("REPLACE INTO assignments VALUES (?, ?, ?)", [device, now, wearer])


def is_known(database: sqlite3.Connection, wearer: str) -> bool:
    places = ("assignments", "handovers", "invitations", "(SELECT person AS wearer FROM records)")
    return any(
        database.execute(f"SELECT 1 FROM {place} WHERE wearer = ?", [wearer]).fetchone()
        for place in places
    )


def withdraw(database: sqlite3.Connection, wearer: str) -> None:
    """Erase all that is or may be theirs."""
    lines = database.execute(
        """SELECT number FROM timelines JOIN assignments USING (device) WHERE wearer = ?1
        UNION SELECT line FROM records WHERE person = ?1""",
        [wearer],
    )
    for (line,) in lines.fetchall():
        for span in _spans_of(database, line, wearer):
            erase(database, line, span)
    database.execute("INSERT OR IGNORE INTO withdrawn VALUES (?)", [wearer])
    database.execute("DELETE FROM records WHERE person = ?", [wearer])
    database.execute(
        """UPDATE timelines SET source = '' WHERE source NOTNULL
        AND number NOT IN (SELECT line FROM records) AND number IN (SELECT line FROM masks)"""
    )
    for table in ("handovers", "invitations"):
        database.execute(f"UPDATE {table} SET wearer = NULL WHERE wearer = ?", [wearer])
    erase_uploads(database, "wearer = ?", [wearer])
    remove_wearers_folder(database, wearer)
    drop_parts()
    note_erasure(database)


def wipe_devices_of(database: sqlite3.Connection, wearer: str) -> tuple[list[str], list[str]]:
    """Gives the devices that will wipe themselves, and those that another wears now, unwiped."""
    wiping, passed_on = [], []
    for device, wiped in database.execute("SELECT name, wiped FROM devices").fetchall():
        query = "SELECT wearer FROM assignments WHERE device = ? AND start >= ? AND wearer NOTNULL"
        wearers = {row[0] for row in database.execute(query, [device, wiped])}
        if wearer in wearers and present_wearer(database, device) in (wearer, None):
            # With another wearer's events still on it, it sends first, and ours are dropped.
            order_handover(database, device, None, sync_first=len(wearers) > 1)
            wiping.append(device)
        elif wearer in wearers:
            passed_on.append(device)
    return wiping, passed_on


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
