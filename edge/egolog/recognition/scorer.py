"""From the histograms of an unbroken run of steps to each head's log-odds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from egolog.numeric import Flags, Floats, Times, floats
from egolog.recognition.chi2 import chi2_responses
from egolog.recognition.context import Context
from egolog.recognition.familiarity import Familiarity
from egolog.recognition.head import lookahead, probabilities
from egolog.recognition.histograms import Step, layout
from egolog.recognition.inputs import Inputs
from egolog.recognition.model import Model
from egolog.schema.events import Kind

# From histograms and weights to responses. Evaluation swaps in exact kernels here.
Responders = Mapping[Kind, Callable[[Floats, Floats], Floats]]

_DOUBT_COST = 20.0  # log-odds that an object loses in a scene with no likeness at all
_VETO = 8.0  # log-odds by which every label trails "none" in an unfamiliar scene, at the least


@dataclass(frozen=True)
class Scored:
    times: Times  # (T,)
    log_odds: dict[Kind, Floats]  # (T, outputs)
    unfamiliar: Flags  # (T,)


class Scorer:
    """The stranger a scene is, the more evidence an object needs.

    A strange scene in which no object has that evidence is unfamiliar, and nothing is found in it.
    So a known object still counts in a new room, and so does what is done with it.
    """

    def __init__(self, model: Model, responders: Responders) -> None:
        self._responders = responders
        self._heads = {head.settings.kind: head for head in model.heads}
        self.lookahead = lookahead(model.heads)
        parts, objects = layout(model.recipe, model.vocabularies), model.heads[0].settings.outputs
        self._inputs = {
            kind: Inputs(head.settings, parts, objects, self.lookahead)
            for kind, head in self._heads.items()
        }
        self._bins = parts[-1].bins.stop
        telling = [part for part in parts if part.name in model.familiarity]
        self._familiarity = [model.familiarity[part.name] for part in telling]
        self._telling_bins = np.r_[0:0, *(part.bins for part in telling)]
        self._telling_edges = np.cumsum([part.size for part in telling], dtype=int)
        around = [(-self.lookahead, self.lookahead)]
        self._around = Context(around, self.lookahead, len(self._telling_bins))

    def push(self, steps: Sequence[Step], now: float) -> Scored:
        """Give the steps that can be scored, as no other step will come before `now`."""
        times = np.array([step.time for step in steps])
        histograms = floats([step.histograms for step in steps]).reshape(len(steps), self._bins)
        log_odds: dict[Kind, Floats] = {}
        for kind, head in self._heads.items():
            chances = probabilities(log_odds["object"], False) if head.settings.history_s else None
            rows = self._inputs[kind].push(times, histograms, now, chances)
            respond = self._responders.get(kind, chi2_responses)
            responses = [respond(row, head.weights) for row in rows]
            log_odds[kind] = np.reshape(responses, (len(rows), len(head.bias))) + head.bias
        times, means = self._around.push(times, histograms[:, self._telling_bins], now)
        by_part = np.hsplit(means[:, 0], self._telling_edges)
        likeness = list(map(Familiarity.likeness, self._familiarity, by_part))
        best = np.max(likeness or [np.ones(len(times))], axis=0)
        return Scored(times, log_odds, self._apply_doubt(log_odds, 1 - best))

    def _apply_doubt(self, log_odds: dict[Kind, Floats], doubt: Floats) -> Flags:
        """Lower `log_odds` in place, and tell which steps are unfamiliar."""
        unfamiliar = doubt > 1e-6
        if "object" in log_odds:
            log_odds["object"] -= _DOUBT_COST * np.maximum(doubt, 0)[:, None]
            unfamiliar &= log_odds["object"].max(axis=1) < 0
        for kind, head in self._heads.items():
            labels, rest = np.hsplit(log_odds[kind], [len(head.settings.labels)])
            lead = labels.max(axis=1) - rest.sum(axis=1)  # over "none", where that is an output
            labels[unfamiliar] -= _VETO + np.maximum(lead[unfamiliar], 0)[:, None]
        return unfamiliar
