"""A head: the linear classifiers of a set of labels, and how their scores become events."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from egolog.numeric import Floats, kernel
from egolog.recognition.chi2 import Chi2Product
from egolog.schema.description import HeadName, HeadSettings


@dataclass(frozen=True)
class Decoding:
    """The parameters with which a head's log-odds are decoded into events.

    Evidence is measured in log-odds × seconds, so that it does not depend on the length of a step.
    """

    offsets: Floats  # (outputs,): added to the log-odds; these are the thresholds
    switch_costs: Floats  # (from, to) between outputs if exclusive, else between off and on
    lag_s: float = 1.4  # how far the decoder looks ahead before it decides a step
    max_evidence: float = 6.0  # log-odds; one wild step cannot outvote its neighbours
    min_peak: float = 0.0  # the probability that an event must reach at some step


@dataclass(frozen=True)
class Head:
    """The linear classifiers for the objects, the short activities or the long ones.

    All scaling, channel weights and calibration are folded into `weights` and `bias`.
    """

    settings: HeadSettings
    weights: Floats  # (outputs, 3 × the bins of its inputs)
    bias: Floats  # (outputs,)
    decoding: Decoding
    needs_motion: tuple[int, ...] = ()  # the outputs that cannot go on in a still scene

    @cached_property
    def product(self) -> Chi2Product:
        return Chi2Product(self.weights)


def lookahead(heads: Iterable[Head]) -> float:
    """Return the seconds by which all scores are delayed, so that the heads report together."""
    return max(end for head in heads for _, end in head.settings.windows)


def label_counts(heads: Iterable[HeadSettings]) -> dict[HeadName, int]:
    """Return the number of labels of each head, by its name."""
    return {settings.name: len(settings.labels) for settings in heads}


def label_probabilities(log_odds: Floats, settings: HeadSettings) -> Floats:
    """Convert a head's (T, outputs) log-odds to (T, labels) probabilities, without "none"."""
    return np.ascontiguousarray(
        probabilities(log_odds, settings.exclusive)[:, : len(settings.labels)]
    )


@kernel
def probabilities(log_odds: Floats, exclusive: bool) -> Floats:
    """Convert (T, outputs) log-odds to probabilities, by softmax if `exclusive`, else sigmoid."""
    chances = np.empty(log_odds.shape)
    for step in range(len(log_odds)):
        if exclusive:
            odds = np.exp(log_odds[step] - np.float64(log_odds[step].max()))
            chances[step] = odds / odds.sum()
        else:
            chances[step] = 1 / (1 + np.exp(-np.float64(1) * log_odds[step]))
    return chances
