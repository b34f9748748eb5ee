"""An index of what the recogniser found in a whole file, for lookup by time."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable

from egolog.recognition.findings import Findings
from egolog.recognition.model import Model
from egolog.schema.events import Coverage, CoverageState, Event, Kind

TOP_SCORES = 4


class ResultIndex:
    """Holds a file's events, its gaps in coverage, and the top scores of each step.

    The scores take 72 bytes a step for each kind of label.
    """

    def __init__(self, model: Model, stream: Iterable[Findings]) -> None:
        self.labels = model.labels
        self.events: list[Event] = []
        self.lapses: list[Coverage] = []  # when the camera was not watching
        self._times = {kind: array("d") for kind in self.labels}
        self._best = {kind: array("q") for kind in self.labels}
        self._scores = {kind: array("d") for kind in self.labels}
        for findings in stream:
            self.events += findings.events
            self.lapses += [span for span in findings.coverage if span.state != "watching"]
            for step in findings.scores:
                values = [step.by_label[label] for label in self.labels[step.kind]]
                best = sorted(range(len(values)), key=values.__getitem__, reverse=True)[:TOP_SCORES]
                self._times[step.kind].append(step.time)
                self._best[step.kind].extend(best)
                self._scores[step.kind].extend(values[number] for number in best)
        self.events.sort(key=lambda event: event.start)

    def top_scores(self, kind: Kind, step_time: float) -> list[tuple[str, float]]:
        """Return a step's best labels with their scores, best first; empty if it was not scored."""
        times, labels = self._times[kind], self.labels[kind]
        step, count = bisect_left(times, step_time), min(TOP_SCORES, len(labels))
        if step == len(times) or times[step] != step_time:
            return []
        rows = range(step * count, (step + 1) * count)
        return [(labels[self._best[kind][row]], self._scores[kind][row]) for row in rows]

    def events_at(self, time: float) -> list[Event]:
        """Return the events in progress at `time`.

        An event includes its end, since a still's has no length, unless a gap in coverage starts
        there.
        """
        watching = self.state_at(time) == "watching"
        return [e for e in self.events if e.start <= time < e.end or (e.end == time and watching)]

    def state_at(self, time: float) -> CoverageState:
        """Return the coverage state at `time`."""
        for lapse in self.lapses:
            if lapse.start <= time < lapse.end or lapse.start == time:
                return lapse.state
        return "watching"
