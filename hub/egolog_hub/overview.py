"""How each device is doing, as the hub last heard."""

import sqlite3
from typing import NamedTuple

import msgspec

from egolog.schema.requests import Status
from egolog.util.wording import counted, spoken_duration
from egolog_hub.wearers import present_wearer

_LITTLE_ROOM_GB = 0.5


class DeviceState(NamedTuple):
    name: str
    wearer: str | None
    last_sync: float | None
    status: Status | None
    problems: list[str]
    notes: list[str]


def device_states(database: sqlite3.Connection) -> list[DeviceState]:
    rows = database.execute(
        """SELECT devices.*, time, status, held, lost, waiting, outcome,
            deployments.id AS deployment, handovers.id AS handover, handovers.wearer AS next_wearer
        FROM devices LEFT JOIN reports ON reports.device = name
        LEFT JOIN deployments ON deployments.device = name
        LEFT JOIN handovers ON handovers.device = name ORDER BY name"""
    )
    return [_state(row, present_wearer(database, row["name"])) for row in rows.fetchall()]


def _state(row: sqlite3.Row, wearer: str | None) -> DeviceState:
    status = msgspec.json.decode(row["status"], type=Status) if row["status"] else None
    problems = [
        *(status.problems if status else ()),
        status and status.undervoltage and "its power supply is too weak",
        status and status.disk_free_gb < _LITTLE_ROOM_GB and "its disk is nearly full",
        row["lost"] and f"{counted(row['lost'], 'record')} lost since the restored backup",
        row["handover"] and row["waiting"],
        not wearer and "no wearer is assigned",
    ]
    notes = [
        not row["token"] and "not paired",
        row["hold_s"] and f"holds events for {spoken_duration(row['hold_s'])}",
        row["handover"] and f"handover to {row['next_wearer'] or 'nobody'} at its next sync",
        row["deployment"] and (row["outcome"] or "a model waits for its next sync"),
    ]
    told = ([text for text in texts if isinstance(text, str)] for texts in (problems, notes))
    return DeviceState(row["name"], wearer, row["time"], status, *told)
