"""Invitations, and the devices that have joined."""

import itertools
import secrets
import sqlite3
import time

import msgspec

from egolog.errors import EgologError
from egolog.schema.records import device_id
from egolog.schema.sync import Caller, Join, Report
from egolog_hub.keys import digest
from egolog_hub.wearers import assign_from_now, note_wiped, require_not_withdrawn

_MOST_CLONES = 250


class UnknownCallerError(EgologError):
    pass


def invite(
    database: sqlite3.Connection,
    name: str,
    wearer: str | None,
    hold_s: float | None,
    lasts_s: float,
) -> bytes:
    """Gives its secret, of which the hub keeps only a digest."""
    require_not_withdrawn(database, wearer)
    secret = secrets.token_bytes(16)
    database.execute(
        "INSERT INTO invitations VALUES (?, ?, ?, ?, ?, NULL)",
        [digest(secret), name, wearer, hold_s, time.time() + lasts_s],
    )
    return secret


def require_invitation(database: sqlite3.Connection, join: Join) -> sqlite3.Row:
    query = "SELECT * FROM invitations WHERE digest = ?"
    row: sqlite3.Row | None = database.execute(query, [digest(join.invitation)]).fetchone()
    if row is None or row["used_by"] not in (None, digest(join.token.encode())):
        raise UnknownCallerError("that code is unknown, or was used; ask for a new invitation")
    if row["used_by"] is None and row["expires"] < time.time():
        raise UnknownCallerError("that code has expired; ask for a new invitation")
    return row


def admit(database: sqlite3.Connection, join: Join) -> str:
    """Gives the device's name. A name stays with the board or the log that had it."""
    invitation, caller = require_invitation(database, join), join.caller
    if invitation["used_by"]:
        return identify(database, join.token, caller)[1]
    token, log = digest(join.token.encode()), device_id(caller.secret)
    database.execute("UPDATE invitations SET used_by = ? WHERE digest = ?", [token, invitation[0]])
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
        note_wiped(database, name, invitation["wearer"] or order[0])  # reset, and passed on
    elif invitation["wearer"]:
        assign_from_now(database, name, invitation["wearer"])
    register_log(database, log, name)
    return name


def add_device(database: sqlite3.Connection, name: str) -> str:
    """Under that name, or if it is taken, with a number after it."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    query = "INSERT OR IGNORE INTO devices (name, board, hold_s) VALUES (?, '', 0)"
    return next(free for free in names if database.execute(query, [free]).rowcount)


def require_token(database: sqlite3.Connection, token: str) -> list[sqlite3.Row]:
    query = "SELECT * FROM devices WHERE token = ? ORDER BY rowid"
    if rows := database.execute(query, [digest(token.encode())]).fetchall():
        return rows
    raise UnknownCallerError(
        "this device is unknown or revoked; pair it again, with a new invitation"
    )


def identify(database: sqlite3.Connection, token: str, caller: Caller) -> tuple[str, str]:
    """The caller's log and device. A known token on a new board is a new device, with no wearer."""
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


def register_log(database: sqlite3.Connection, log: str, device: str) -> None:
    database.execute(
        "INSERT OR IGNORE INTO logs SELECT ?, name, wiped, NULL FROM devices WHERE name = ?",
        [log, device],
    )


def revoke(database: sqlite3.Connection, device: str) -> list[str]:
    """Gives the devices that had its token."""
    rows = database.execute(
        """UPDATE devices SET token = NULL
        WHERE token = (SELECT token FROM devices WHERE name = ?) RETURNING name""",
        [device],
    )
    return sorted(row[0] for row in rows)


def take_report(database: sqlite3.Connection, device: str, report: Report) -> None:
    """A loss stays on record."""
    status = msgspec.json.encode(report.status).decode()
    database.execute(
        """INSERT INTO reports VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        time = excluded.time, status = excluded.status, held = excluded.held,
        lost = max(lost, excluded.lost), waiting = excluded.waiting""",
        [device, time.time(), status, report.held, report.lost, report.waiting],
    )


def known_device(database: sqlite3.Connection, name: str) -> str:
    """The name as the hub spells it."""
    if row := database.execute("SELECT name FROM devices WHERE name = ?", [name]).fetchone():
        return str(row[0])
    raise EgologError(f"no device is called {name!r}; see `egolog hub devices`")
