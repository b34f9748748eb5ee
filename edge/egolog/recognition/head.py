"""A head: the linear classifiers of one kind of label, and how their scores become events."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from egolog.numeric import Floats
from egolog.recognition.context import Window
from egolog.schema.events import Kind


class HeadSettings(Struct, frozen=True):
    kind: Kind
    labels: tuple[str, ...]
    exclusive: bool  # one label at a time; "none" is then an output too, after the labels
    windows: tuple[Window, ...]
    history_s: tuple[float, ...] = ()  # the lengths of time over which it sees the objects handled

    @property
    def outputs(self) -> int:
        return len(self.labels) + self.exclusive


@dataclass(frozen=True)
class Decoding:
    """Evidence is measured in log-odds × seconds, so it does not depend on the step."""

    offsets: Floats  # (outputs,): added to the log-odds; these are the thresholds
    switch_costs: Floats  # (from, to) between outputs if exclusive, else between off and on


@dataclass(frozen=True)
class Head:
    """All scaling, channel weights and calibration are folded into `weights` and `bias`."""

    settings: HeadSettings
    weights: Floats  # (outputs, 3 × the bins of its inputs)
    bias: Floats  # (outputs,)
    decoding: Decoding


def lookahead(heads: Iterable[Head]) -> float:
    """Seconds by which all scores wait, so that the heads give theirs together."""
    return max(end for head in heads for _, end in head.settings.windows)


def probabilities(log_odds: Floats, exclusive: bool) -> Floats:
    """(T, outputs) in 0..1: a softmax over exclusive outputs, or else a sigmoid of each."""
    rivals = (
        np.logaddexp.reduce(log_odds, axis=1)[:, None] if exclusive else np.logaddexp(0, log_odds)
    )
    return np.asarray(np.exp(log_odds - rivals))
