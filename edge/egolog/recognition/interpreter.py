"""From histograms to scores, events and coverage: the second half of the recogniser."""

import math
from collections import Counter
from collections.abc import Iterable

from egolog.recognition.context import LONGEST_GAP_S
from egolog.recognition.continuous_run import ContinuousRun
from egolog.recognition.findings import Findings, Scores
from egolog.recognition.histograms import Step
from egolog.recognition.model import Model
from egolog.recognition.scorer import DecisionFunctions
from egolog.schema.events import Coverage, Visibility


class Interpreter:
    """Turns a stream of steps into findings, bridging up to two seconds without a usable step.

    A longer gap ends all events, and is reported as coverage: dark or blurred, or stalled if no
    frames came at all.
    """

    def __init__(self, model: Model, decision_functions: DecisionFunctions | None = None) -> None:
        self._model, self._decision_functions = model, decision_functions or {}
        self._run: ContinuousRun | None = None
        self._last_usable = self._latest = math.nan  # the times of the last usable step, and of any
        self._gap: Counter[Visibility] = Counter()  # the unusable steps since then
        self._unscored: list[float] = []

    def push(self, steps: Iterable[Step]) -> Findings:
        """Add steps in order of time, and return the findings that have become final."""
        findings = Findings()
        for step in steps:
            if step.time - self._latest > LONGEST_GAP_S:
                stall = Coverage("stalled", self._latest, step.time)
                findings.extend(self.flush())
                findings.coverage.append(stall)
            if math.isnan(self._latest):
                self._last_usable = step.time
            if step.time - self._last_usable > LONGEST_GAP_S:
                findings.extend(self._end_run())
            self._latest = step.time
            findings.extend(
                self._push_usable(step)
                if step.visibility == "watching"
                else self._push_unusable(step)
            )
        return findings

    def ongoing(self) -> Findings:
        """Return the events and coverage that have begun and not ended."""
        return self._run.ongoing() if self._run else Findings(coverage=self._gap_so_far())

    def flush(self) -> Findings:
        """Return all remaining findings. Open events end at the last usable step."""
        findings = self._end_run()
        findings.coverage += self._end_gap()
        self._last_usable = self._latest = math.nan
        return findings

    def _push_usable(self, step: Step) -> Findings:
        gap = self._end_gap()
        findings = Findings(coverage=[] if self._run else gap)
        self._run = self._run or ContinuousRun(self._model, self._decision_functions)
        self._last_usable, self._unscored = step.time, []
        findings.extend(self._run.push([step], step.time))
        return findings

    def _push_unusable(self, step: Step) -> Findings:
        self._gap[step.visibility] += 1
        self._unscored.append(step.time)
        return self._run.bridge(step.time) if self._run else self._end_run()

    def _end_run(self) -> Findings:
        """End the current run, and give its trailing unusable steps scores of 0."""
        findings = self._run.push([], math.inf) if self._run else Findings()
        findings.scores += [
            Scores(time, kind, dict.fromkeys(labels, 0.0))
            for time in self._unscored
            for kind, labels in self._model.labels.items()
        ]
        self._run, self._unscored = None, []
        return findings

    def _end_gap(self) -> list[Coverage]:
        spans = self._gap_so_far()
        self._gap.clear()
        return spans

    def _gap_so_far(self) -> list[Coverage]:
        """Return the current gap, if any, as one span in its most common state."""
        return [Coverage(s, self._last_usable, self._latest) for s, _ in self._gap.most_common(1)]
