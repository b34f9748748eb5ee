"""The records that a recogniser reports. Times are seconds on the clock of its frames."""

from typing import Literal, get_args

from msgspec import Struct

Kind = Literal["object", "activity"]
KINDS: tuple[Kind, ...] = get_args(Kind)

Visibility = Literal["watching", "dark", "blurred"]  # whether a single frame is usable
CoverageState = Literal[Visibility, "unfamiliar", "paused", "stalled", "off"]


class Event(Struct, frozen=True):
    """An object that was handled, or an activity that was done, from `start` to `end`."""

    kind: Kind
    label: str
    start: float
    end: float
    confidence: float
    objects: tuple[str, ...] = ()  # for an activity, the objects handled during it


class Coverage(Struct, frozen=True):
    """A stretch of time in which the camera was watching, or the reason why it was not."""

    state: CoverageState
    start: float
    end: float
