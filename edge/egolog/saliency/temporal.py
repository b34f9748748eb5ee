"""The temporal cue: what moves against the background."""

import numpy as np

from egolog.motion.flow import Motion
from egolog.numeric import Float32, Floats, kernel


def temporal_cue(motion: Motion, full_speed: float, verify: bool) -> Floats:
    """Return the (H, W) residual speed as a share (0..1) of `full_speed`, in lengths a second.

    `verify` departs from the paper. Flow on a blank table is a guess that follows the nearest
    edge, so it is believed only where it explains the pictures better than the camera does.
    """
    return _speeds(motion.residual, np.float32(full_speed), motion.evidence if verify else None)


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
