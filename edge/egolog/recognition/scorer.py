"""From the histograms of an unbroken run of steps to each head's log-odds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from egolog.numeric import Flags, Floats, Times, floats
from egolog.recognition.context import Context
from egolog.recognition.familiarity import Familiarity, shortfall
from egolog.recognition.head import Head, label_counts, label_probabilities, lookahead
from egolog.recognition.histograms import Step, layout
from egolog.recognition.inputs import Inputs
from egolog.recognition.model import Model
from egolog.recognition.stillness import Stillness
from egolog.schema.description import HeadName

# Functions from a step's inputs to its responses, by which evaluation substitutes exact kernels.
DecisionFunctions = Mapping[HeadName, Callable[[Floats], Floats]]

_ROUNDING = 1e-6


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
    """Computes each head's log-odds, and lowers them where the training footage gives no support.

    The less a scene resembles those in which an object was taught, the more evidence that object
    needs. An activity without any object needs more too. A novel scene in which no object has that
    evidence is unfamiliar, and nothing is found in it. So a known object still counts in a new
    room, and so does what is done with it. A still scene rules out activities that need motion.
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
        self._settings = model.recipe.inference
        self._stillness = Stillness(self._settings, self.lookahead)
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
        still = self._stillness.push(times, [step.motion for step in steps], now)
        if still.any():
            for name, head in self._heads.items():
                self._reject(log_odds[name], head, still, head.needs_motion)
        around = [
            (familiarity, context.push(times, histograms[:, bins], now)[1][:, 0])
            for familiarity, bins, context in self._familiarity
        ]
        unfamiliar = self._penalise_novelty(log_odds, around) if around else np.zeros_like(still)
        return ScoredSteps(scored, log_odds, unfamiliar)

    def _penalise_novelty(
        self, log_odds: dict[HeadName, Floats], around: Sequence[tuple[Familiarity, Floats]]
    ) -> Flags:
        """Lower `log_odds` in place, and return a (T,) mask of the unfamiliar steps.

        `around` has each detector of novelty with its (T, bins) histograms.
        """
        similarity = reduce(np.maximum, [own.similarity(means) for own, means in around])
        unfamiliar = similarity < 1 - _ROUNDING
        if (objects := log_odds.get("object")) is not None:
            if lost := [own.objects.penalties(means) for own, means in around if own.objects]:
                objects -= reduce(np.minimum, lost)
            no_object = objects.max(axis=1) < 0
            unfamiliar &= no_object
            doubt = no_object * shortfall(similarity, self._settings.activity_similarity)
            for name in log_odds.keys() - {"object"}:
                labels = len(self._heads[name].settings.labels)
                log_odds[name][:, :labels] -= self._settings.activity_penalty * doubt[:, None]
        if unfamiliar.any():
            for name, head in self._heads.items():
                self._reject(log_odds[name], head, unfamiliar, range(len(head.settings.labels)))
        return np.asarray(unfamiliar)

    def _reject(self, log_odds: Floats, head: Head, steps: Flags, outputs: Sequence[int]) -> None:
        """Put some of (T, outputs) log-odds well below "none" at the (T,) `steps`, in place."""
        if outputs:
            cells = np.ix_(steps, np.array(outputs))
            none = log_odds[steps, -1:] if head.settings.exclusive else 0
            lead = np.maximum(log_odds[cells].max(axis=1, keepdims=True) - none, 0)
            log_odds[cells] -= self._settings.rejection_margin + lead
