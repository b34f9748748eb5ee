import numpy as np
import pytest

from egolog.motion.flow import MotionMeter
from recognition import rig


@pytest.mark.parametrize("size", [(320, 240), (640, 480)])
@pytest.mark.parametrize(("fps", "rate"), [(10, 5), (30, 5), (10, 10), (30, 30)])
def test_speeds_are_true_at_any_frame_rate_and_resolution(fps, rate, size):
    pan, patch = (0.15, -0.05), (-0.1, 0.08)
    frames = rig.film(np.arange(fps // 5 + 1) / fps, pan, patch, size)
    motion = rig.last_view(rig.recipe(analysis={"rate": rate}), frames).motion
    np.testing.assert_allclose(motion.pan, pan, atol=0.02)
    np.testing.assert_allclose(motion.residual[25:35, 35:45].mean(axis=(0, 1)), patch, atol=0.02)


def test_a_blank_wall_does_not_move():
    wall = np.full((60, 80), 90, np.uint8)
    motion = MotionMeter("dis").measure(wall, wall, 0.2, 0.2)
    assert abs(motion.pan).max() < 1e-4
    assert abs(motion.residual).max() < 1e-4
