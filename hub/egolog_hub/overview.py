"""How each device is doing, as the hub last heard."""

from typing import NamedTuple

from egolog.log.database import Database
from egolog.log.queries import Scope
from egolog.schema.requests import Status
from egolog.util.wording import counted, spoken_duration
from egolog_hub.store.devices import StoredDevice, list_devices

_LITTLE_ROOM_GB = 0.5


class DeviceState(NamedTuple):
    name: str
    wearer: str | None
    last_sync: float | None
    status: Status | None
    problems: list[str]
    notes: list[str]


def device_states(database: Database, scope: Scope) -> list[DeviceState]:
    return list(map(_state, list_devices(database, scope)))


def _state(device: StoredDevice) -> DeviceState:
    status = device.status
    problems = [
        *(status.problems if status else ()),
        status and status.undervoltage and "its power supply is too weak",
        status and status.disk_free_gb < _LITTLE_ROOM_GB and "its disk is nearly full",
        device.lost and f"{counted(device.lost, 'record')} lost since the restored backup",
        device.rejected and f"{counted(device.rejected, 'malformed row')} left out",
        device.claimed
        and f"it gave {counted(device.claimed, 'record')} to a wearer who was never assigned it",
        device.has_handover and device.waiting,
        not device.wearer and "no wearer is assigned",
    ]
    notes = [
        not device.is_paired and "not paired",
        device.hold_s and f"holds events for {spoken_duration(device.hold_s)}",
        device.has_handover and f"handover to {device.next_wearer or 'nobody'} at its next sync",
        device.has_deployment and (device.outcome or "a model waits for its next sync"),
    ]
    told = ([text for text in texts if isinstance(text, str)] for texts in (problems, notes))
    return DeviceState(device.name, device.wearer, device.last_sync, status, *told)
