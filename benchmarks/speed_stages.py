"""Measure how the recogniser's time divides among its stages."""

from collections import Counter
from contextlib import ExitStack, contextmanager
from time import thread_time
from unittest.mock import patch

from egolog.channels.describer import Describer
from egolog.channels.network import Network
from egolog.motion import view
from egolog.motion.flow import MotionEstimator
from egolog.recognition.histograms import Aligner
from egolog.recognition.interpreter import Interpreter
from egolog.saliency.estimator import SaliencyEstimator
from egolog.sources.arrays import ArrayFrame
from egolog.sources.decoded import DecodedFrame

STAGES = {
    "frames": [
        (view.FrameSampler, "push"),
        *((kind, name) for kind in (DecodedFrame, ArrayFrame) for name in ("bgr", "grey")),
    ],
    "flow": [(MotionEstimator, "measure"), (view, "flows_between")],
    "saliency": [(SaliencyEstimator, "look"), (SaliencyEstimator, "_fused")],
    "descriptors": [(Describer, "push")],
    "network": [(Network, "maps")],
    "words": [(Aligner, "push")],
    "scores": [(Interpreter, "push")],
}


@contextmanager
def stages_timed():
    """Collect the seconds spent in each stage, less those in any stage that it calls."""
    seconds, callers = Counter(), ["outside"]

    def timed(stage, function):
        def wrapper(*arguments):
            callers.append(stage)
            started = thread_time()
            result = function(*arguments)
            spent = thread_time() - started
            seconds[callers.pop()] += spent
            seconds[callers[-1]] -= spent
            return result

        return wrapper

    with ExitStack() as stack:
        for stage, places in STAGES.items():
            for owner, name in places:
                stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        yield seconds
    del seconds["outside"]
