"""What a recogniser gives back."""

from dataclasses import dataclass, field

from egolog.schema.events import Coverage, Event, Kind


@dataclass(frozen=True)
class Scores:
    """Each label's probability at one time step."""

    time: float
    kind: Kind
    by_label: dict[str, float]


@dataclass
class Findings:
    """What has become final. Each list is in order of time for any one label."""

    events: list[Event] = field(default_factory=list)
    scores: list[Scores] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)

    def extend(self, other: "Findings") -> None:
        self.events += other.events
        self.scores += other.scores
        self.coverage += other.coverage
