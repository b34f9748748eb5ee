"""The results that a recogniser returns."""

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
    """The events, scores and coverage that have become final, in order of time for each label."""

    events: list[Event] = field(default_factory=list)
    scores: list[Scores] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)

    def extend(self, other: "Findings") -> None:
        """Append the results in `other` to these."""
        self.events += other.events
        self.scores += other.scores
        self.coverage += other.coverage
