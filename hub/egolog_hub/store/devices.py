"""Invitations, and the devices that have joined."""

import itertools
import secrets
import sqlite3
import time
from typing import NamedTuple

import msgspec

from egolog.errors import EgologError
from egolog.log.database import Database
from egolog.log.queries import Scope
from egolog.schema.records import device_id
from egolog.schema.requests import Status
from egolog.schema.sync import Caller, Join, Report
from egolog_hub.store.access import digest
from egolog_hub.store.wearers import (
    assign_from_now,
    note_wiped,
    present_wearer,
    require_not_withdrawn,
)

_MOST_CLONES = 250


class UnknownCallerError(EgologError):
    """A device's token or invitation is not valid."""


class StoredDevice(NamedTuple):
    name: str
    wearer: str | None
    is_paired: bool
    hold_s: float
    last_sync: float | None
    status: Status | None
    lost: int | None  # records that a restored backup lacked, and that it could not send again
    rejected: int  # rows that it sent malformed
    claimed: int  # records that it gave to wearers of other devices
    has_handover: bool
    next_wearer: str | None
    waiting: str | None  # why the handover is not done
    has_deployment: bool
    outcome: str | None  # of trying the deployed model


def invite(
    database: Database,
    name: str,
    wearer: str | None,
    hold_s: float | None,
    lasts_s: float,
) -> bytes:
    """Store an invitation, and return its secret, of which the hub keeps only a digest."""
    require_not_withdrawn(database, wearer)
    secret = secrets.token_bytes(16)
    database.execute(
        "INSERT INTO invitations (digest, name, wearer, hold_s, expires) VALUES (?, ?, ?, ?, ?)",
        [digest(secret), name, wearer, hold_s, time.time() + lasts_s],
    )
    return secret


def require_invitation(database: Database, join: Join) -> sqlite3.Row:
    query = "SELECT * FROM invitations WHERE digest = ?"
    row: sqlite3.Row | None = database.execute(query, [digest(join.invitation)]).fetchone()
    if row is None or row["used_by"] not in (None, digest(join.token.encode())):
        raise UnknownCallerError("that code is unknown, or was used; ask for a new invitation")
    if row["used_by"] is None and row["expires"] < time.time():
        raise UnknownCallerError("that code has expired; ask for a new invitation")
    return row


def admit(database: Database, join: Join) -> str:
    """Pair a device, and return its name. A name stays with the board or the log that had it."""
    invitation, caller = require_invitation(database, join), join.caller
    if invitation["used_by"]:
        return identify(database, join.token, caller)[1]
    token, log = digest(join.token.encode()), device_id(caller.secret)
    database.execute(
        "UPDATE invitations SET used_by = ? WHERE digest = ?", [token, invitation["digest"]]
    )
    returning = database.execute(
        """SELECT name, name IN (SELECT device FROM logs WHERE id = :log) AS same_log FROM devices
        WHERE board = :board AND board != '' AND (name = :name OR same_log)
        OR same_log AND board IN (:board, '') AND (name = :name OR token ISNULL)
        ORDER BY name = :name DESC""",
        {"name": invitation["name"], "board": caller.board, "log": log},
    ).fetchone()
    name = returning["name"] if returning else add_device(database, invitation["name"])
    database.execute(
        "UPDATE devices SET token = ?, board = ?, hold_s = coalesce(?, hold_s) WHERE name = ?",
        [token, caller.board, invitation["hold_s"], name],
    )
    order = database.execute("SELECT wearer FROM handovers WHERE device = ?", [name]).fetchone()
    if returning and not returning["same_log"] and (invitation["wearer"] or order):
        note_wiped(database, name, invitation["wearer"] or order["wearer"])  # reset, and passed on
    elif invitation["wearer"]:
        assign_from_now(database, name, invitation["wearer"])
    register_log(database, log, name)
    return name


def add_device(database: Database, name: str) -> str:
    """Add a device under that name or, if it is taken, with a number after it. Return the name."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    query = "INSERT OR IGNORE INTO devices (name, board, hold_s) VALUES (?, '', 0)"
    return next(free for free in names if database.execute(query, [free]).rowcount)


def require_token(database: Database, token: str) -> list[sqlite3.Row]:
    query = "SELECT * FROM devices WHERE token = ? ORDER BY rowid"
    if rows := database.execute(query, [digest(token.encode())]).fetchall():
        return rows
    raise UnknownCallerError(
        "this device is unknown or revoked; pair it again, with a new invitation"
    )


def identify(database: Database, token: str, caller: Caller) -> tuple[str, str]:
    """Return the caller's log and device. A known token on a new board is a new, unworn device."""
    family = require_token(database, token)
    name = next((row["name"] for row in family if row["board"] == caller.board), None)
    if name is None:
        if len(family) >= _MOST_CLONES:
            raise UnknownCallerError("too many boards share this card; pair each by itself")
        name = add_device(database, family[0]["name"])
        database.execute(
            "UPDATE devices SET token = ?, board = ?, hold_s = ? WHERE name = ?",
            [family[0]["token"], caller.board, family[0]["hold_s"], name],
        )
    return device_id(caller.secret), name


def register_log(database: Database, log: str, device: str) -> None:
    database.execute(
        "INSERT OR IGNORE INTO logs (id, device, since) SELECT ?, name, wiped FROM devices"
        " WHERE name = ?",
        [log, device],
    )


def revoke(database: Database, device: str) -> list[str]:
    """End a device's token, and return all devices that had it."""
    names = database.column(
        """UPDATE devices SET token = NULL
        WHERE token = (SELECT token FROM devices WHERE name = ?) RETURNING name""",
        [device],
    )
    return sorted(names)


def take_report(database: Database, device: str, report: Report) -> None:
    """Store a device's latest report. A loss that an earlier one told of stays on record."""
    status = msgspec.json.encode(report.status).decode()
    database.execute(
        """INSERT INTO reports (device, time, status, held, lost, waiting)
        VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        time = excluded.time, status = excluded.status, held = excluded.held,
        lost = max(lost, excluded.lost), waiting = excluded.waiting""",
        [device, time.time(), status, report.held, report.lost, report.waiting],
    )


def known_device(database: Database, name: str) -> str:
    """Return a device's name as the hub spells it."""
    if spelt := database.value("SELECT name FROM devices WHERE name = ?", [name]):
        return str(spelt)
    raise EgologError(f"no device is called {name!r}; see `egolog hub devices`")


def hold_of(database: Database, device: str) -> float:
    """Return the seconds for which a device keeps new records to itself."""
    row = database.execute("SELECT hold_s FROM devices WHERE name = ?", [device]).fetchone()
    return float(row["hold_s"])


def list_devices(database: Database, scope: Scope) -> list[StoredDevice]:
    """Return the devices that are worn now by the people in the scope."""
    rows = database.execute(
        """SELECT name, token NOTNULL AS is_paired, hold_s, time AS last_sync, status, lost,
            rejected, (SELECT count(*) FROM records WHERE claimed NOTNULL AND records.device = name)
            AS claimed,
            handovers.id NOTNULL AS has_handover, handovers.wearer AS next_wearer, waiting,
            deployments.id NOTNULL AS has_deployment, outcome
        FROM devices LEFT JOIN reports ON reports.device = name
        LEFT JOIN deployments ON deployments.device = name
        LEFT JOIN handovers ON handovers.device = name ORDER BY name"""
    )
    devices = []
    for row in rows.fetchall():
        wearer = present_wearer(database, row["name"])
        status = msgspec.json.decode(row["status"], type=Status) if row["status"] else None
        if scope.includes(wearer or f"/{row['name']}"):
            devices.append(StoredDevice(**row, wearer=wearer)._replace(status=status))
    return devices
