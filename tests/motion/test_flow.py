import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from egolog.motion import camera, lucas_kanade
from egolog.motion.flow import MotionEstimator
from egolog.numeric import floats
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
    motion = MotionEstimator("lucas-kanade").measure(wall, wall, 0.2, 0.2)
    assert abs(motion.pan).max() < 1e-4
    assert abs(motion.residual).max() < 1e-4


def plain_level(first, second, guess, stiffness):
    """Solve for a shift and a change of brightness in each 5×5 window, in two iterations."""
    (height, width), flow = first.shape, guess.astype(float)
    dy, dx = np.gradient(first.astype(float))
    dx[:, [0, -1]] = dy[[0, -1]] = 0
    for _ in range(2):
        ends = np.reshape(first.shape, (2, 1, 1)) - 1.001
        seen = map_coordinates(
            second, np.clip(np.indices(first.shape) + flow[::-1], 0, ends), order=1
        )
        change = first - seen + dx * flow[0] + dy * flow[1]
        for y, x in np.ndindex(height, width):
            top, left = np.clip([y - 2, x - 2], 0, [height - 5, width - 5])
            a, b, c = (plane[top : top + 5, left : left + 5].ravel() for plane in (dx, dy, change))
            pull = np.sqrt(25 * stiffness)
            system = np.vstack([np.column_stack([a, b, np.ones(25)]), pull * np.eye(2, 3)])
            flow[:, y, x] = np.linalg.lstsq(system, [*c, *pull * guess[:, y, x]])[0][:2]
    return flow


@pytest.mark.parametrize("size", [(5, 5), (21, 13)])
def test_a_level_of_flow_is_plain_least_squares(size):
    first, second = (floats(im[..., 0]) for _, im in rig.film([0, 0.2], (0.1, 0), size=(160, 90)))
    first, second = (floats(image[: size[1], : size[0]]) for image in (first, second))
    guess = floats(np.random.default_rng(0).normal(0, 1, (2, *first.shape)))
    lucas_kanade._refine(first, second, (flow := guess.copy()).reshape(2, -1), np.float32(2))
    np.testing.assert_allclose(flow, plain_level(first, second, guess, 2), atol=2e-3)


def test_a_change_of_exposure_is_no_motion():
    grey = next(rig.film([0], size=(80, 60)))[1][..., 0] // 2
    assert abs(lucas_kanade.dense_flow(grey, grey + 30)).max() < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_the_camera_is_the_least_squares_fit_to_the_background(seed):
    random = np.random.default_rng(seed)
    affine, places = np.eye(2, 3) + random.normal(0, 0.05, (2, 3)), random.uniform(0, 80, (2, 150))
    known = np.vstack([places, np.ones(150)])
    origins = affine @ known + random.uniform(-0.02, 0.02, (2, 150))
    origins[:, :60] += random.choice([-1, 1], (2, 60)) * random.uniform(2, 9, (2, 60))
    found = camera._ransac(floats([*places, *origins]), camera._DRAWS, 0.5)
    np.testing.assert_allclose(found.T, np.linalg.lstsq(known.T[60:], origins.T[60:])[0], atol=1e-4)


def test_the_best_textured_points_vote():
    grey, points = rig.noise(80, 60)[..., 0].copy(), camera._grid_points((60, 80))
    slopes = np.gradient(grey.astype(float))
    near = [[s[y - 1 : y + 2, x - 1 : x + 2].ravel() for s in slopes] for x, y in points]
    texture = np.array([np.linalg.eigvalsh(np.inner(own, own))[0] for own in near])
    best = np.sort(np.argsort(-texture)[: int(np.ceil(0.4 * len(points)))])
    chosen = camera._textured(grey, floats(np.dstack([grey, grey])), points)
    np.testing.assert_array_equal(chosen[:2].T, points[best])
    np.testing.assert_array_equal(chosen[3], grey[points[best, 1], points[best, 0]])
