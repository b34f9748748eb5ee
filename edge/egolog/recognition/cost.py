"""What a model costs on the machine at hand."""

import time

import numpy as np

from egolog.recognition.model import Model
from egolog.recognition.recogniser import Recogniser
from egolog.sources.frame import resized

_STEPS = 20


def cpu_share(model: Model) -> float:
    """CPU seconds for each second of a synthetic 640×360 pan over a busy scene."""
    noise = np.random.default_rng(0).integers(0, 256, (45, 160, 3), np.uint8)
    scene, analysis = resized(noise, (1280, 360)), model.recipe.analysis
    recogniser, seconds = Recogniser(model), _STEPS * analysis.step_s
    for _ in range(2):  # the first round loads the kernels
        started = time.process_time()
        for moment in np.arange(0, seconds, 1 / analysis.rate):
            left = round(30 * moment)
            recogniser.push(scene[:, left : left + 640], moment)
        recogniser.flush()
    return (time.process_time() - started) / seconds
