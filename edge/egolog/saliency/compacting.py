"""Turning a ragged cue into a compact region."""

import cv2

from egolog.numeric import Floats, floats


def low_pass(cue: Floats, blur: float) -> Floats:
    """(H, W): a Gaussian blur with σ = `blur` lengths."""
    return floats(cv2.GaussianBlur(cue, (0, 0), blur * max(cue.shape))) if blur else cue
