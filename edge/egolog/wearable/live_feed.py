"""Keep the recogniser's latest findings in memory for `egolog watch`."""

from collections import deque

from egolog.recognition.findings import Findings
from egolog.schema.events import Event, Kind

_MAX_ENDED = 100


class LiveFeed:
    """Holds each label's latest score, and the events that ended most recently.

    Reading it changes nothing, so any number of clients can share it.
    """

    def __init__(self) -> None:
        self.scores: dict[tuple[Kind, str], float] = {}
        self.ended: deque[Event] = deque(maxlen=_MAX_ENDED)

    def add(self, findings: Findings) -> None:
        """Take in findings that have become final."""
        self.ended += findings.events
        for step in findings.scores:
            self.scores |= {(step.kind, label): score for label, score in step.by_label.items()}
