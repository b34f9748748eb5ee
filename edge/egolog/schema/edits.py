"""What people say about events. `egolog.log.edits` applies it to what a model found."""

from typing import Literal

from msgspec import Struct

from egolog.schema.events import Kind

Action = Literal["confirm", "relabel", "retime", "add", "delete"]


class Claim(Struct, frozen=True):
    """An event as a person saw it or stated it. Times are seconds of a recording or a boot."""

    kind: Kind
    label: str
    start: float
    end: float

    @property
    def span(self) -> tuple[float, float]:
        return self.start, self.end


class Edit(Struct, frozen=True, kw_only=True):
    """One change to one event. It holds enough to stand alone if a rerun finds no such event."""

    id: str
    timeline: str  # the content or the boot whose seconds the claims count
    event_id: str
    position: int  # in the event's history
    action: Action
    before: Claim | None  # None for an event that was added
    after: Claim | None  # None for an event that was deleted
    exclusive: bool = False  # it was the only activity at its time, so reruns may add none
    model: str = ""  # the digest of the model that found the event
    revision: int = 0  # of the found event, when it was edited
    author: str = ""
    time: float | None = None  # Unix time; None for a correction that release 0.1.0 stored
    undone_by: str | None = None
    undone_at: float | None = None

    @property
    def claims(self) -> list[Claim]:
        return [claim for claim in (self.before, self.after) if claim]

    @property
    def is_undone(self) -> bool:
        return self.undone_at is not None


class EditRequest(Struct, frozen=True, kw_only=True):
    """A change that a person asks for. Fields that are None stay as they are."""

    action: Action
    timeline_id: str
    event_id: str | None = None  # None to add an event
    seen: str | None = None  # the `Entry.version` that the person was looking at
    kind: Kind | None = None
    label: str | None = None
    start: float | None = None
    end: float | None = None
    author: str
