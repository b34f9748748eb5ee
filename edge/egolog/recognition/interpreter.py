"""From histograms to scores, events and coverage: the second half of the recogniser."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from egolog.numeric import Floats
from egolog.recognition.chi2 import chi2_responses
from egolog.recognition.context import LONGEST_GAP_S, Context
from egolog.recognition.decoder import Decoder
from egolog.recognition.head import Head, probabilities, sum_over_windows
from egolog.recognition.histograms import Step
from egolog.recognition.model import Model
from egolog.schema.events import Coverage, Event, Kind

# From histograms and weights to responses. Evaluation swaps in exact kernels here.
Respond = Callable[[Floats, Floats], Floats]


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


class Interpreter:
    """A gap of over two seconds between steps ends all events, and is reported as a stall."""

    def __init__(self, model: Model, respond: Respond = chi2_responses) -> None:
        self._model, self._respond = model, respond
        self._stretch: _Stretch | None = None

    def push(self, steps: Iterable[Step]) -> Findings:
        findings = Findings()
        for step in steps:
            if self._stretch and step.time - self._stretch.latest > LONGEST_GAP_S:
                stall = Coverage("stalled", self._stretch.latest, step.time)
                findings.extend(self.flush())
                findings.coverage.append(stall)
            self._stretch = self._stretch or _Stretch(self._model, self._respond, step.time)
            findings.extend(self._stretch.push([step]))
        return findings

    def flush(self) -> Findings:
        """Decide all that is held back. Events that are still open end at the last step."""
        if self._stretch is None:
            return Findings()
        stretch, self._stretch = self._stretch, None
        findings = stretch.push([], last=True)
        findings.coverage.append(Coverage("watching", stretch.start, stretch.latest))
        return findings


class _Stretch:
    """Steps that follow each other without a gap."""

    def __init__(self, model: Model, respond: Respond, start: float) -> None:
        self.start = self.latest = start
        self._heads = [
            _HeadStream(head, respond, model.recipe.analysis.step_s) for head in model.heads
        ]

    def push(self, steps: Sequence[Step], last: bool = False) -> Findings:
        self.latest = steps[-1].time if steps else self.latest
        findings = Findings()
        for head in self._heads:
            findings.extend(head.push(steps, last))
        return findings


class _HeadStream:
    def __init__(self, head: Head, respond: Respond, step_s: float) -> None:
        self._head, self._respond = head, respond
        windows = head.settings.windows
        self._context = Context(windows, max(end for _, end in windows), head.weights.shape[1])
        self._decoder = Decoder(head.settings, head.decoding, step_s)

    def push(self, steps: Sequence[Step], last: bool) -> Findings:
        head, settings = self._head, self._head.settings
        # The mean of the responses is the response to the mean, and far cheaper.
        responses = np.reshape(
            [self._respond(step.histograms, head.weights) for step in steps],
            (len(steps), head.weights.shape[1]),
        )
        times = np.array([step.time for step in steps])
        times, means = self._context.push(times, responses, last)
        log_odds = sum_over_windows(means) + head.bias
        rows = probabilities(log_odds, settings.exclusive).tolist()
        scores = [
            Scores(time, settings.kind, dict(zip(settings.labels, row, strict=False)))
            for time, row in zip(times.tolist(), rows, strict=True)
        ]
        return Findings(self._decoder.push(times, log_odds, last), scores)
