"""Turning SVM scores into log-odds, by logistic regression on held-out scores.

An SVM for a thinly covered label has short weights and timid scores. So one curve serves all
labels, with a slope that depends on the weights' length, and each label moves it only a little.
That also calibrates a label which was never held out, because one group alone has it.

Exclusive labels compete, so their level also follows how common they are. Other labels' does
not: how much an object was filmed says little of how much it will be handled.
"""

import numpy as np
from scipy.optimize import minimize

from egolog.numeric import Floats
from egolog.recognition.head import probabilities
from egolog_trainer.learning.held_out import HeldOut
from egolog_trainer.learning.svm import Machines

# log slope, its power of the weights' length, level, and its share of the label's log frequency
_EXPECTED = {True: [2.7, -0.5, 0.0, 1.0], False: [3.3, -1.0, -3.5, 0.0]}  # by exclusiveness
_FIRMNESS = np.array([1.0, 100.0, 0.3, 3.0])  # how many examples each expectation is worth
_OWN_LEVEL_FIRMNESS = 30.0
_TINY = 1e-4


def calibrate(
    held: HeldOut, machines: Machines, exclusive: bool, worth: Floats
) -> tuple[Floats, Floats]:
    """(M, outputs) slopes and levels: each machine's log-odds are slope × score + level.

    `worth` (V,) is the share of an independent example that each step counts for.
    """
    priors = np.clip(machines.priors, _TINY, 1 - _TINY)
    frequency = np.log(priors) * exclusive
    length = np.log(np.maximum(machines.norms, 0.05))
    folds, wanted = held.folds[held.known], held.wanted[held.known].astype(float)
    lift = held.scores[held.known] - priors[folds]
    # A fold's SVM cannot be blamed for a label that it has never seen.
    fair = held.taught[held.known]
    if exclusive:
        wanted /= wanted.sum(axis=1, keepdims=True)
        fair = (fair | (wanted == 0)).all(axis=1, keepdims=True)
    worth = fair * worth[held.known, None]
    expected = np.append(_EXPECTED[exclusive], np.zeros(wanted.shape[1]))
    firmness = np.append(_FIRMNESS, np.full(wanted.shape[1], _OWN_LEVEL_FIRMNESS))

    def curves(x: Floats) -> tuple[Floats, Floats]:
        return np.exp(x[0] + x[1] * length), x[2] + x[3] * frequency + x[4:]

    def loss(x: Floats) -> tuple[float, Floats]:
        slopes, levels = curves(x)
        scaled = slopes[folds] * lift
        p = np.clip(probabilities(scaled + levels[folds], exclusive), 1e-12, 1 - 1e-12)
        fit = wanted * np.log(p) + (0 if exclusive else (1 - wanted) * np.log1p(-p))
        error = worth * (p - wanted)
        shared = [scaled, scaled * length[folds], 1, frequency[folds]]
        gradient = np.append([np.sum(error * term) for term in shared], error.sum(axis=0))
        pull = firmness * (x - expected)
        return pull @ (x - expected) / 2 - np.sum(worth * fit), gradient + pull

    bounds = [(0, 5), (-1.5, 0.5), *[(None, None)] * (len(expected) - 2)]
    slopes, levels = curves(minimize(loss, expected, jac=True, method="L-BFGS-B", bounds=bounds).x)
    return slopes, levels - slopes * priors
