"""The temporal cue: what moves against the background."""

import cv2
import numpy as np

from egolog.motion.flow import Motion
from egolog.numeric import Floats, floats

_EVIDENCE_BLUR = 0.016  # lengths
_FULL_EVIDENCE = 0.03  # a gain in fit of this share of the mean brightness is fully believed


def temporal_cue(motion: Motion, full_speed: float, verify: bool) -> Floats:
    """(H, W) in 0..1: residual speed, as a share of `full_speed` in lengths a second.

    `verify` departs from the paper. Flow on a blank table is a guess that follows the nearest
    edge, so it is believed only where it explains the pictures better than the camera does.
    """
    # Not cv2.magnitude: its rounding depends on the arrays' addresses, so runs would differ.
    squares = np.square(motion.residual)
    cue = np.minimum(np.sqrt(squares[..., 0] + squares[..., 1]) / full_speed, 1)
    return floats(cue * _evidence(motion) if verify else cue)


def _evidence(motion: Motion) -> Floats:
    now, before = floats(motion.now), floats(motion.before)

    def misfit(origin: Floats) -> Floats:
        """NaN for pixels that have just come into view."""
        warped = cv2.remap(before, origin, None, cv2.INTER_LINEAR, borderValue=np.nan)
        return floats(cv2.absdiff(warped, now))

    gain = cv2.patchNaNs(misfit(motion.camera_origin) - misfit(motion.origin), 0)
    gain = cv2.GaussianBlur(gain, (0, 0), _EVIDENCE_BLUR * max(now.shape))
    return floats(np.clip(gain / (_FULL_EVIDENCE * cv2.mean(now)[0] + 1e-3), 0, 1))
