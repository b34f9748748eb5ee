"""Choosing the decoder's thresholds and switching costs."""

import numpy as np

from egolog.numeric import Floats, floats
from egolog.recognition.head import Decoding, HeadSettings
from egolog_trainer.learning.held_out import HeldOut


def choose_decoding(settings: HeadSettings, held: HeldOut, step_s: float) -> Decoding:
    if not settings.exclusive:
        return Decoding(floats(np.full(settings.outputs, 0.7)), floats(0.5 * (1 - np.eye(2))))
    return Decoding(floats(np.zeros(settings.outputs)), floats(0.2 * _surprise(held)))


def _surprise(held: HeldOut) -> Floats:
    """(outputs, outputs): how much less likely each change of label is than staying, in nats."""
    counts = np.full((held.wanted.shape[1],) * 2, 0.5)
    for piece in held.pieces:
        states = held.wanted[piece].argmax(axis=1)[held.known[piece]]
        np.add.at(counts, (states[:-1], states[1:]), 1)
    return floats(np.maximum(np.log(np.diag(counts)[:, None] / counts), 0))
