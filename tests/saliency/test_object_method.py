"""Checks each setting of the object paper against a plain reference implementation."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.optimize import least_squares

from egolog.numeric import floats
from egolog.saliency.compacting import fit_gaussian
from egolog.saliency.geometric import box_cue
from egolog.saliency.pruning import select_patches
from egolog.saliency.spatial import spatial_cue
from recognition import rig

CUES = ["spatial", "temporal", "geometric"]
FUSIONS = {
    "mult": lambda s, t, g: s * t * g,
    "mean": lambda s, t, g: (s + t + g) / 3,
    "square": lambda s, t, g: s * t * g + (s**2 + t**2 + g**2) / 3,
    "max": lambda s, t, g: np.maximum(s, np.maximum(t, g)),
    "log": lambda s, t, g: (np.log(1 + s) + np.log(1 + t) + np.log(1 + g)) / 3,
}
GAUSSIANS = [(0.8, 30, 20, 6, 9), (0.3, 70.5, 8.2, 12, 3), (1, 2, 57, 5, 5), (0.6, 41, 33, 40, 25)]


def gaussian(amplitude, x, y, across, down, shape=(60, 80)):
    rows, columns = np.indices(shape)
    return amplitude * np.exp(-(((columns - x) / across) ** 2 + ((rows - y) / down) ** 2) / 2)


def fitted(cue):
    return np.hstack(fit_gaussian(floats(cue)))


@pytest.fixture(scope="module")
def frames():
    return list(rig.film([0, 0.2], (0.1, 0), (-0.1, 0)))


@pytest.mark.parametrize("truth", GAUSSIANS)
def test_fgs_recovers_a_gaussian(truth):
    np.testing.assert_allclose(fitted(gaussian(*truth)), truth, rtol=2e-3, atol=5e-3)


@pytest.mark.parametrize("truth", GAUSSIANS)
@pytest.mark.parametrize("seed", range(3))
def test_fgs_sees_through_noise_as_scipy_does(truth, seed):
    noise = np.random.default_rng(seed).normal(0, 0.05 * truth[0], (60, 80))
    cue = np.clip(gaussian(*truth) + noise, 0, 1)
    best = least_squares(lambda x: (gaussian(*x) - cue).ravel(), truth).x
    np.testing.assert_allclose(fitted(cue), best, rtol=0.01, atol=0.02)
    np.testing.assert_allclose(gaussian(*fitted(cue)), gaussian(*truth), atol=0.05 * truth[0])


def test_fgs_of_blank_flat_and_single_pixel_maps():
    speck = np.zeros((60, 80))
    assert fitted(speck)[0] == 0
    np.testing.assert_allclose(gaussian(*fitted(speck + 0.5)), 0.5, atol=0.02)
    speck[7, 11] = 1
    np.testing.assert_allclose(fitted(speck)[1:3], (11, 7), atol=0.01)


def test_compacting_blurs_a_cue_or_fits_a_gaussian_to_it(frames):
    def cue(name, **settings):
        return rig.saliencies(frames, [name], settings)[-1]

    small = rig.last_view(rig.recipe(), frames).small
    np.testing.assert_array_equal(cue("spatial", blur=0), spatial_cue(small))
    for name in CUES[:2]:
        raw = cue(name, blur=0)
        blurred = gaussian_filter(raw, 0.05 * 80, mode="mirror")
        np.testing.assert_allclose(cue(name, blur=0.05), blurred, atol=1e-3)
        surface = np.minimum(gaussian(*fitted(raw)), 1)
        np.testing.assert_allclose(cue(name, compacting="fgs"), surface, atol=1e-5)


@pytest.mark.parametrize("fusion", FUSIONS)
def test_each_fusion_and_each_cue_alone(fusion, frames):
    alone = [rig.saliencies(frames, [cue])[-1] for cue in CUES]
    fused = rig.saliencies(frames, CUES, fusion=fusion)[-1]
    np.testing.assert_allclose(fused, FUSIONS[fusion](*alone), atol=1e-6)
    for cue, expected in zip(CUES, alone, strict=True):
        np.testing.assert_array_equal(rig.saliencies(frames, [cue], fusion=fusion)[-1], expected)
    np.testing.assert_array_equal(rig.saliencies(frames, [], fusion=fusion), 1)


@pytest.mark.parametrize("size", [(320, 240), (240, 320), (1280, 960)])
@pytest.mark.parametrize(("degrees", "field", "pixels"), [(5, 50, 8), (5, 100, 4), (30, 120, 20)])
def test_sigma_is_in_degrees_of_the_longer_side(degrees, field, pixels, size):
    settings = {"sigma_deg": degrees, "field_of_view_deg": field, "rest": (0.4, 0.75)}
    (cue,) = rig.saliencies(rig.film([0], size=size), ["geometric"], settings)
    x, y = 0.4 * cue.shape[1] - 0.5, 0.75 * cue.shape[0] - 0.5
    np.testing.assert_allclose(cue, gaussian(1, x, y, pixels, pixels, cue.shape), atol=1e-5)


@pytest.mark.parametrize(
    ("spacing", "span", "shrink"), [(3, 8, 1), (3, 3, 1), (4, 8, 4), (5, 4, 2)]
)
def test_a_patch_weighs_the_maximum_under_its_circle(spacing, span, shrink):
    saliency = floats(np.random.default_rng(0).random((48 // shrink, 64 // shrink)))
    patches = select_patches(rig.grid((64, 48), spacing, span), [saliency], 0, maximum=True)
    rows, columns = np.indices(saliency.shape)
    radius, expected = spacing * span / 2, []
    for x, y in (patches.corners * spacing + radius) // shrink:
        expected.append(saliency[np.hypot(columns - x, rows - y) <= radius / shrink].max())
    assert len(expected) == (64 // spacing - span + 1) * (48 // spacing - span + 1)
    np.testing.assert_array_equal(patches.weights[0], expected)


def test_the_box_cue_is_the_union_of_the_pixels_touched():
    expected = np.zeros((10, 20))
    expected[1:5, 2:7] = expected[4:, 5:] = 1
    boxes = [(0.11, 0.15, 0.31, 0.5), (0.25, 0.45, 1, 1)]
    np.testing.assert_array_equal(box_cue((20, 10), boxes), expected)


@pytest.mark.parametrize("pan", [(0.2, 0), (-0.1, 0.13)])
def test_with_farneback_flow_only_what_moves_against_a_pan_is_salient(pan):
    analysis = {"flow": "farneback", "rate": 15, "cue_shrink": 1}
    cues = {"verify_motion": False, "full_speed": 0.15}
    recipe = rig.recipe(pools={"only": {"cues": ["temporal"]}}, analysis=analysis, cues=cues)

    def cue(patch):
        view = rig.last_view(recipe, rig.film(np.arange(4) / 15, pan, patch))
        np.testing.assert_allclose(view.motion.pan, pan, atol=0.02)
        return rig.SaliencyEstimator(recipe).look(view)["only"]

    assert cue(None).mean() < 0.05
    moved = cue((0, -0.15))
    assert moved[96:144, 136:184].mean() > 0.9
    assert moved[:, np.r_[:60, 260:320]].mean() < 0.05
