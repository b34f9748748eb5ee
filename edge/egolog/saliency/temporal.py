"""The temporal cue: what moves against the background."""

import cv2
import numpy as np

from egolog.motion.flow import Motion
from egolog.numeric import Float32, Floats, floats, kernel

_EVIDENCE_BLUR = 0.016  # lengths
_FULL_EVIDENCE = 0.03  # a gain in fit of this share of the mean brightness is fully believed


def temporal_cue(motion: Motion, full_speed: float, verify: bool) -> Floats:
    """Return the (H, W) residual speed as a share (0..1) of `full_speed`, in lengths a second.

    `verify` departs from the paper. Flow on a blank table is a guess that follows the nearest
    edge, so it is believed only where it explains the pictures better than the camera does.
    """
    return _speeds(motion.residual, np.float32(full_speed), _evidence(motion) if verify else None)


def _evidence(motion: Motion) -> Floats:
    """Return how much better the flow fits than the camera's motion, as (H, W); 1 is conclusive."""
    now, before = floats(motion.now), floats(motion.before)

    def warp_error(origin: Floats) -> np.ndarray:
        """Return the (H, W) warping error, which is NaN for pixels that just came into view."""
        warped = cv2.remap(before, origin, None, cv2.INTER_LINEAR, borderValue=np.nan)
        return cv2.absdiff(warped, now)

    gain = cv2.patchNaNs(warp_error(motion.camera_origin) - warp_error(motion.origin), 0)
    gain = cv2.GaussianBlur(gain, (0, 0), _EVIDENCE_BLUR * max(now.shape))
    return floats(gain / (_FULL_EVIDENCE * cv2.mean(motion.now)[0] + 1e-3))


@kernel
def _speeds(residual: Floats, full_speed: Float32, evidence: Floats | None) -> Floats:
    cue, one = np.empty(residual.shape[:2], np.float32), np.float32(1)
    source, target = residual.reshape(-1), cue.reshape(-1)
    for k in range(len(target)):
        x, y = source[2 * k], source[2 * k + 1]
        target[k] = min(np.sqrt(x * x + y * y) / full_speed, one)
    if evidence is not None:
        belief = evidence.reshape(-1)
        for k in range(len(target)):
            target[k] *= max(min(belief[k], one), np.float32(0))
    return cue
