"""Learning the colours of the wearer's arms from video, without annotation."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter

from egolog.motion.view import View
from egolog.numeric import Floats, Indices, floats
from egolog.recognition.model_file import as_stored
from egolog.saliency.compacting import compact
from egolog.saliency.hand import ARM_THRESHOLD, COLOUR_BINS, colour_bins, find_arms
from egolog.saliency.temporal import temporal_cue
from egolog.schema.recipe import Cues

_ROUNDS = 3
_MIN_MOTION_RATIO = 1.5  # an arm's colours move at least this many times as much as the average
_PSEUDO_COUNT = 3.0  # pixels of evidence against every colour, so that rare ones are ruled out
_SMOOTHING = 0.5  # bins
_SETTINGS = Cues()


class ArmFinder:
    """Finds the arms in one video, so that each wearer, sleeve or glove is found by itself.

    It starts from the colours that move against the background. Then it keeps the regions of
    those colours that reach in from the border, learns their colours, and repeats.
    """

    def __init__(self) -> None:
        self._moments: dict[int, tuple[Indices, Floats]] = {}  # each pixel's colour and motion

    def add(self, moment: int, view: View) -> None:
        """Keep the view's colours and motion, in place of any earlier view of the same `moment`."""
        if view.motion is not None:
            moving = compact(temporal_cue(view.motion, _SETTINGS.full_speed, True), _SETTINGS)
            self._moments[moment] = colour_bins(view.small), moving

    def counts(self) -> Floats | None:
        """Return (2, *COLOUR_BINS) counts of arm pixels and of all pixels, or None without arms."""
        if not self._moments:
            return None
        colours, motions = zip(*self._moments.values(), strict=True)
        bins, motion = (np.concatenate([m.ravel() for m in maps]) for maps in (colours, motions))

        def count(weights: np.ndarray | None) -> Floats:
            return floats(np.bincount(bins, weights, np.prod(COLOUR_BINS)).reshape(COLOUR_BINS))

        everything, weights, threshold = (
            count(None),
            motion,
            _MIN_MOTION_RATIO * float(motion.mean()),
        )
        for _ in range(_ROUNDS):
            probability = _arm_probability(count(weights), everything)
            arms = [find_arms(probability.take(frame), threshold).ravel() > 0 for frame in colours]
            weights, threshold = np.concatenate(arms), ARM_THRESHOLD
        if (
            not weights.any()
            or motion[weights].mean() <= _MIN_MOTION_RATIO * motion[~weights].mean()
        ):
            return None
        return np.stack([count(weights), everything])


def arm_colours(counts: Iterable[Floats]) -> Floats | None:
    """Return the probability that a pixel of each colour is on an arm, shaped as COLOUR_BINS.

    `counts` has the result of `ArmFinder.counts` for each video. Return None if there is none.
    """
    total = sum(counts, np.zeros((2, *COLOUR_BINS), np.float32))
    return as_stored(_arm_probability(*total)) if total.any() else None


def _arm_probability(on_arms: Floats, everything: Floats) -> Floats:
    return floats(
        gaussian_filter(on_arms, _SMOOTHING)
        / (gaussian_filter(everything, _SMOOTHING) + _PSEUDO_COUNT)
    )
