"""Who wore which device when; handing a device over; and a wearer who withdraws."""

import secrets
import time
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from egolog.errors import EgologError
from egolog.log.database import Database
from egolog.log.queries import Scope
from egolog.log.sources import WHOLE_FILE
from egolog.schema.sync import Handover
from egolog.util.intervals import Interval
from egolog_hub.store.database import note_erasure
from egolog_hub.store.events import (
    StoredRecord,
    erase,
    erase_other_copies,
    records_of,
    replace_earlier_copies,
    update_records,
)
from egolog_hub.store.timelines import StoredTimeline
from egolog_hub.store.uploads import (
    drop_parts,
    erase_uploads,
    refile_uploads,
    remove_wearers_folder,
)


class Assignment(NamedTuple):
    device: str
    start: float  # Unix time; it lasts until the device's next assignment
    wearer: str | None


def list_assignments(database: Database, scope: Scope) -> list[Assignment]:
    whose, values = scope.condition("coalesce(wearer, '/' || device)")
    query = f"SELECT device, start, wearer FROM assignments WHERE {whose} ORDER BY device, start"
    return [Assignment(**row) for row in database.execute(query, values)]


def require_not_withdrawn(database: Database, wearer: str | None) -> None:
    if wearer and withdrawn_among(database, [wearer]):
        raise EgologError(
            f"{wearer} has withdrawn, and nothing is kept under that name; use another"
        )


def assign(database: Database, device: str, wearer: str | None, start: float) -> None:
    """Give a device a wearer from `start` to its next assignment, also for synced records."""
    require_not_withdrawn(database, wearer)
    # A listed start is cut to the second.
    query = "SELECT start FROM assignments WHERE device = ?1 AND start >= ?2 AND start < ?2 + 1"
    if listed := database.execute(query, [device, start]).fetchone():
        start = listed["start"]
    database.execute(
        "REPLACE INTO assignments (device, start, wearer) VALUES (?, ?, ?)", [device, start, wearer]
    )
    query = "SELECT number FROM timelines WHERE device = ?"
    for timeline_id in map(int, database.column(query, [device])):
        update_records(database, timeline_id)
        refile_uploads(database, timeline_id)
    for timeline_id in map(int, database.column(f"{query} AND source NOTNULL", [device])):
        erase_other_copies(database, timeline_id)
        replace_earlier_copies(database, timeline_id)
    if start + 1 >= time.time():  # a wipe that is still to come must not take this wearer's events
        query = "UPDATE handovers SET wearer = ?, sync_first = 1 WHERE device = ? AND wearer ISNULL"
        database.execute(query, [wearer, device])


def assign_from_now(database: Database, device: str, wearer: str | None) -> float:
    """Assign a wearer from now, or a device's first from the beginning. Return the start."""
    worn = database.execute("SELECT 1 FROM assignments WHERE device = ?", [device]).fetchone()
    start = time.time() if worn else 0.0
    if not worn or wearer != present_wearer(database, device):
        assign(database, device, wearer, start)
    return start


def present_wearer(database: Database, device: str) -> str | None:
    row = database.execute(
        "SELECT wearer FROM assignments WHERE device = ? AND start <= ? ORDER BY start DESC",
        [device, time.time()],
    ).fetchone()
    return row["wearer"] if row else None


def order_handover(
    database: Database, device: str, wearer: str | None, *, sync_first: bool = True
) -> None:
    """Order a handover. One that is waiting keeps its id, as the device may have carried it out."""
    require_not_withdrawn(database, wearer)
    database.execute(
        """INSERT INTO handovers (device, id, wearer, sync_first) VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET
        wearer = coalesce(excluded.wearer, iif(excluded.sync_first, NULL, wearer)),
        sync_first = sync_first AND excluded.sync_first""",
        [device, secrets.token_hex(8), wearer, sync_first],
    )


def waiting_handover(database: Database, device: str) -> Handover | None:
    query = "SELECT id, sync_first FROM handovers WHERE device = ?"
    row = database.execute(query, [device]).fetchone()
    return Handover(row["id"], bool(row["sync_first"])) if row else None


def cancel_handover(database: Database, device: str) -> None:
    database.execute("DELETE FROM handovers WHERE device = ?", [device])


def complete_handover(database: Database, log: str, device: str, order: str | None) -> None:
    """Note that a device has wiped itself. An unknown order leaves it with no wearer."""
    query = "SELECT wearer FROM handovers WHERE device = ? AND id = ?"
    logs = database.column("SELECT id FROM logs WHERE device = ?", [device])
    if row := database.execute(query, [device, order]).fetchone():
        note_wiped(database, device, row["wearer"])
    elif order and logs and log not in logs:
        note_wiped(database, device, None)


def note_wiped(database: Database, device: str, wearer: str | None) -> None:
    """Give a device's next log to `wearer`, and none of its earlier ones, whatever their dates."""
    now = time.time()
    cancel_handover(database, device)
    database.execute("UPDATE logs SET until = ? WHERE device = ? AND until ISNULL", [now, device])
    database.execute("UPDATE devices SET wiped = ? WHERE name = ?", [now, device])
    database.execute(
        "REPLACE INTO assignments (device, start, wearer) VALUES (?, ?, ?)", [device, now, wearer]
    )
    query = "SELECT DISTINCT timeline_id FROM records WHERE claimed = ? AND device = ?"
    for timeline_id in map(int, database.column(query, [wearer, device])):
        update_records(database, timeline_id)


def is_known(database: Database, wearer: str) -> bool:
    places = (
        "assignments",
        "handovers",
        "invitations",
        "(SELECT person AS wearer FROM records)",
        "(SELECT claimed AS wearer FROM records WHERE claimed NOTNULL)",
    )
    return any(
        database.execute(f"SELECT 1 FROM {place} WHERE wearer = ?", [wearer]).fetchone()
        for place in places
    )


def withdraw(database: Database, wearer: str) -> None:
    """Erase all that is or may be theirs."""
    timeline_ids = database.column(
        """SELECT number FROM timelines JOIN assignments USING (device) WHERE wearer = ?1
        UNION SELECT timeline_id FROM records WHERE person = ?1
        UNION SELECT timeline_id FROM records WHERE claimed = ?1""",
        [wearer],
    )
    for timeline_id in map(int, timeline_ids):
        for span, is_certain in _spans_of(database, timeline_id, wearer):
            erase(database, timeline_id, span, ordered=is_certain)
    database.execute("INSERT OR IGNORE INTO withdrawn (wearer) VALUES (?)", [wearer])
    database.execute("DELETE FROM records WHERE person = ?1 OR claimed = ?1", [wearer])
    for table in ("handovers", "invitations"):
        database.execute(f"UPDATE {table} SET wearer = NULL WHERE wearer = ?", [wearer])
    erase_uploads(database, "wearer = ?", [wearer])
    remove_wearers_folder(database, wearer)
    drop_parts()
    note_erasure(database)


def wipe_devices_of(database: Database, wearer: str) -> tuple[list[str], list[str]]:
    """Order the wipe of a wearer's devices.

    Return those that will wipe themselves, and those that someone else wears by now.
    """
    wiping, passed_on = [], []
    for row in database.execute("SELECT name, wiped FROM devices").fetchall():
        device = row["name"]
        query = "SELECT wearer FROM assignments WHERE device = ? AND start >= ? AND wearer NOTNULL"
        wearers = set(database.column(query, [device, row["wiped"]]))
        if wearer in wearers and present_wearer(database, device) in (wearer, None):
            # With another wearer's events still on it, it sends first, and ours are dropped.
            order_handover(database, device, None, sync_first=len(wearers) > 1)
            wiping.append(device)
        elif wearer in wearers:
            passed_on.append(device)
    return wiping, passed_on


def withdrawn_among(database: Database, wearers: Iterable[str]) -> tuple[str, ...]:
    query = "SELECT 1 FROM withdrawn WHERE wearer = ?"
    return tuple(wearer for wearer in wearers if database.has_row(query, [wearer]))


def _spans_of(database: Database, timeline_id: int, wearer: str) -> list[tuple[Interval, bool]]:
    """Return the runs of records that are or may be the wearer's, each with whether it is."""
    timeline, rows = StoredTimeline(database, timeline_id), records_of(database, timeline_id)

    def ownership(row: StoredRecord) -> tuple[bool, bool]:
        record = row.record
        is_theirs = wearer in (record.wearer, row.claimed)
        is_unknown = record.wearer is None and record.unix_start is None and not row.claimed
        return is_theirs or (is_unknown and wearer in timeline.wearers_at(0)), is_theirs

    runs = [
        (owner, [row.record.span for row in run])
        for owner, run in groupby(sorted(rows, key=lambda row: row.record.span), ownership)
    ]
    is_whole_file = timeline.is_file and len(runs) == 1
    return [
        (WHOLE_FILE if is_whole_file else (spans[0][0], max(end for _, end in spans)), is_certain)
        for (may_be, is_certain), spans in runs
        if may_be
    ]
