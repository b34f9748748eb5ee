"""Turn SVM scores into log-odds, by logistic regression on held-out scores.

An SVM for a label with few examples has a short weight vector, and scores close to its prior. So
one curve serves all labels, with a slope that depends on the length of the weights, and each label
shifts it only a little. That also calibrates a label which was never held out, because only one
group has it.

Exclusive labels compete, so their intercept also depends on how common they are. That of other
labels does not: how much an object was filmed says little of how much it will be handled.
"""

import numpy as np
from scipy.optimize import minimize

from egolog.numeric import Floats
from egolog.recognition.head import probabilities
from egolog.schema.training import Calibration
from egolog_trainer.learning.held_out import HeldOut
from egolog_trainer.learning.svm import FoldSvms

_MIN_FREQUENCY = 1e-4


def calibrate(
    held: HeldOut, svms: FoldSvms, exclusive: bool, sample_weight: Floats, prior: Calibration
) -> tuple[Floats, Floats]:
    """Return (M, outputs) slopes and intercepts that turn each SVM's scores into log-odds.

    The log-odds are slope × score + intercept. `sample_weight` is (V,), and gives the share of an
    independent example that each held-out step counts for.
    """
    priors = np.clip(svms.priors, _MIN_FREQUENCY, 1 - _MIN_FREQUENCY)
    frequency = np.log(priors) * exclusive
    length = np.log(np.maximum(svms.norms, 0.05))
    folds, targets = held.folds[held.label_mask], held.targets[held.label_mask].astype(float)
    centred = held.scores[held.label_mask] - priors[folds]
    # Leave out the steps of a label that the fold's SVM had no example of.
    valid = held.taught[held.label_mask]
    if exclusive:
        targets /= targets.sum(axis=1, keepdims=True)
        valid = (valid | (targets == 0)).all(axis=1, keepdims=True)
    sample_weight = valid * sample_weight[held.label_mask, None]
    prior_mean = np.append(
        prior.exclusive if exclusive else prior.independent, np.zeros(targets.shape[1])
    )
    prior_strength = np.append(prior.strength, np.full(targets.shape[1], prior.label_strength))

    def curves(x: Floats) -> tuple[Floats, Floats]:
        return np.exp(x[0] + x[1] * length), x[2] + x[3] * frequency + x[4:]

    def loss(x: Floats) -> tuple[float, Floats]:
        slopes, intercepts = curves(x)
        scaled = slopes[folds] * centred
        p = np.clip(probabilities(scaled + intercepts[folds], exclusive), 1e-12, 1 - 1e-12)
        log_likelihood = targets * np.log(p) + (0 if exclusive else (1 - targets) * np.log1p(-p))
        error = sample_weight * (p - targets)
        shared = [scaled, scaled * length[folds], 1, frequency[folds]]
        gradient = np.append([np.sum(error * term) for term in shared], error.sum(axis=0))
        prior_gradient = prior_strength * (x - prior_mean)
        return prior_gradient @ (x - prior_mean) / 2 - np.sum(
            sample_weight * log_likelihood
        ), gradient + prior_gradient

    bounds = [(0, 5), (-1.5, 0.5), *[(None, None)] * (len(prior_mean) - 2)]
    slopes, intercepts = curves(
        minimize(loss, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds).x
    )
    return slopes, intercepts - slopes * priors
