"""From the histograms of an unbroken run of steps to each head's log-odds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from egolog.numeric import Flags, Floats, Times, floats
from egolog.recognition.context import Context
from egolog.recognition.head import label_counts, label_probabilities, lookahead
from egolog.recognition.histograms import Step, layout
from egolog.recognition.inputs import Inputs
from egolog.recognition.model import Model
from egolog.schema.description import HeadName

# Functions from a step's inputs to its responses, by which evaluation substitutes exact kernels.
DecisionFunctions = Mapping[HeadName, Callable[[Floats], Floats]]

_NOVELTY_PENALTY = 20.0  # log-odds that an object loses in a completely novel scene
_UNFAMILIAR_MARGIN = (
    8.0  # log-odds by which every label trails "none" in an unfamiliar scene, at the least
)


@dataclass(frozen=True)
class ScoredSteps:
    """The log-odds of T steps for each head, and which of the steps are unfamiliar."""

    times: Times  # (T,)
    log_odds: dict[HeadName, Floats]  # (T, outputs)
    unfamiliar: Flags  # (T,)

    def without(self, times: Sequence[float]) -> "ScoredSteps":
        """Return a copy without the steps at these times."""
        kept = ~np.isin(self.times, times)
        log_odds = {name: rows[kept] for name, rows in self.log_odds.items()}
        return ScoredSteps(self.times[kept], log_odds, self.unfamiliar[kept])


class Scorer:
    """Computes each head's log-odds, and lowers them in scenes unlike the training footage.

    The more novel a scene is, the more evidence an object needs. A novel scene in which no object
    has that evidence is unfamiliar, and nothing is found in it. So a known object still counts in a
    new room, and so does what is done with it.
    """

    def __init__(self, model: Model, decision_functions: DecisionFunctions) -> None:
        self._decision_functions = decision_functions
        self._heads = {head.settings.name: head for head in model.heads}
        self.lookahead = lookahead(model.heads)
        parts = layout(model.recipe, model.vocabularies)
        counts = label_counts(head.settings for head in model.heads)
        self._inputs = {
            name: Inputs(head.settings, parts, counts, self.lookahead)
            for name, head in self._heads.items()
        }
        self._bins = parts[-1].bins.stop
        around = [(-self.lookahead, self.lookahead)]
        self._familiarity = [
            (model.familiarity[part.name], part.bins, Context(around, self.lookahead, part.size))
            for part in parts
            if part.name in model.familiarity
        ]

    def push(self, steps: Sequence[Step], now: float, alike: bool = False) -> ScoredSteps:
        """Add steps, and return those that can be scored if no other comes before `now`.

        If the steps are `alike`, only the last is classified, and the others copy its result.
        """
        times = np.array([step.time for step in steps])
        histograms = floats([step.histograms for step in steps]).reshape(len(steps), self._bins)
        log_odds: dict[HeadName, Floats] = {}
        for name, head in self._heads.items():
            chances = {
                source: label_probabilities(log_odds[source], self._heads[source].settings)
                for source in head.settings.sources
            }
            rows = self._inputs[name].push(times, histograms, now, chances)
            respond = self._decision_functions.get(name) or head.product
            own = log_odds[name] = np.empty((len(rows), len(head.bias)), np.float32)
            for step in reversed(range(len(rows))):
                repeats = alike and step < len(rows) - 1
                own[step] = own[-1] if repeats else respond(rows[step]) + head.bias
        scored = self._inputs[name].times
        novelty = np.full(len(scored), 1.0 if self._familiarity else 0.0)
        for familiarity, bins, around in self._familiarity:
            means = around.push(times, histograms[:, bins], now)[1]
            novelty = np.minimum(novelty, 1 - familiarity.similarity(means[:, 0]))
        return ScoredSteps(scored, log_odds, self._penalise_novelty(log_odds, novelty))

    def _penalise_novelty(self, log_odds: dict[HeadName, Floats], novelty: Floats) -> Flags:
        """Lower `log_odds` in place by (T,) novelty, and return a mask of the unfamiliar steps."""
        unfamiliar = novelty > 1e-6
        if not unfamiliar.any():
            return unfamiliar
        if "object" in log_odds:
            log_odds["object"] -= _NOVELTY_PENALTY * np.maximum(novelty, 0)[:, None]
            unfamiliar &= log_odds["object"].max(axis=1) < 0
        for name, head in self._heads.items():
            labels, rest = np.hsplit(log_odds[name], [len(head.settings.labels)])
            lead = labels.max(axis=1) - rest.sum(axis=1)  # over "none", where that is an output
            labels[unfamiliar] -= _UNFAMILIAR_MARGIN + np.maximum(lead[unfamiliar], 0)[:, None]
        return unfamiliar
