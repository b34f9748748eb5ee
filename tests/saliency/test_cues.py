import colorsys
import itertools
import math

import numpy as np
import pytest

from egolog.saliency.spatial import spatial_cue
from recognition import rig

ALL_CUES = ["spatial", "temporal", "geometric"]


def plain_spatial(bgr):
    height, width = bgr.shape[:2]

    def pixel(y, x):
        colour = bgr[min(max(y, 0), height - 1), min(max(x, 0), width - 1), ::-1] / 255
        hue, saturation, value = colorsys.rgb_to_hsv(*colour)
        return hue, saturation, value, not 70 <= 360 * hue < 340

    cue = np.zeros((height, width))
    for y, x in np.ndindex(height, width):
        hue, saturation, value, warm = pixel(y, x)
        chroma, contrasts = saturation * value, []
        for down, across in set(itertools.product((-1, 0, 1), repeat=2)) - {(0, 0)}:
            h, s, v, w = pixel(y + down, x + across)
            apart = math.acos(math.cos(2 * math.pi * (hue - h))) / math.pi
            tint = apart * min(chroma, s * v)
            contrasts.append(
                [
                    abs(saturation - s),
                    abs(value - v),
                    tint,
                    tint * (apart > 2 / 3),
                    tint * (warm != w),
                ]
            )
        cue[y, x] = np.mean([*np.mean(contrasts, axis=0), chroma * warm, chroma])
    return cue / cue.max()


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (23, 14)])
def test_spatial_cue_matches_its_definition(size):
    image = rig.noise(*size, seed=1)  # no hue lies on a threshold, where rounding would decide
    np.testing.assert_allclose(spatial_cue(image), plain_spatial(image), atol=1e-5)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_plain_grey_is_not_salient(level):
    assert not spatial_cue(np.full((8, 8, 3), level, np.uint8)).any()


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("pan", [(0.2, 0), (-0.1, 0.13)])
def test_only_what_moves_against_a_pan_is_salient(pan, verify):
    def cue(patch):
        frames = rig.film([0, 0.2], pan, patch)
        return rig.saliencies(frames, ["temporal"], {"verify_motion": verify})[-1]

    assert cue(None).mean() < 0.05
    for patch in [(0, -0.15), pan]:  # the second keeps its place in the picture, like a held mug
        moved = cue(patch)
        assert moved[24:36, 34:46].mean() > 0.9
        assert moved[:, np.r_[:15, 65:80]].mean() < 0.1


def test_a_place_stays_salient_for_the_memory_time():
    frames = list(rig.film([0, 0.2], patch=(0.15, 0)))
    frames.append((0.6, frames[-1][1]))
    _, moving, still = rig.saliencies(frames, ["temporal"], {"motion_memory_s": 0.4})
    assert moving.max() > 0.9
    np.testing.assert_allclose(still, moving / math.e, atol=1e-3)


def test_geometric_cue_is_a_gaussian_at_the_resting_point():
    settings = {"rest": (0.25, 0.6), "sigma_deg": 10, "field_of_view_deg": 100}
    (cue,) = rig.saliencies(rig.film([0]), ["geometric"], settings)
    down, across = np.indices((60, 80)) + 0.5
    expected = np.exp(-((across - 20) ** 2 + (down - 36) ** 2) / (2 * 8**2))
    np.testing.assert_allclose(cue, expected, atol=1e-5)


@pytest.mark.parametrize("pan", [(0.2, 0), (-0.2, 0), (0, 0.2), (0.1, -0.15)])
def test_geometric_cue_leads_the_pan(pan):
    cue = rig.saliencies(rig.film([0, 0.2], pan), ["geometric"], {"lead_s": 0.5})[-1]
    down, across = np.unravel_index(cue.argmax(), cue.shape)
    np.testing.assert_allclose([across - 39.5, down - 29.5], np.multiply(pan, 0.5 * 80), atol=1)


@pytest.mark.parametrize("floor", [0, 0.2])
def test_fusions_match_their_formulas(floor):
    frames = list(rig.film([0, 0.2], (0.1, 0), (-0.1, 0)))
    s, t, g = (floor + (1 - floor) * rig.saliencies(frames, [cue])[-1] for cue in ALL_CUES)
    formulas = {"mult": s * t * g, "square": s * t * g + (s**2 + t**2 + g**2) / 3}
    for fusion, expected in formulas.items():
        fused = rig.saliencies(frames, ALL_CUES, fusion=fusion, floor=floor)[-1]
        np.testing.assert_allclose(fused, expected, atol=1e-6)


def test_motion_drops_out_of_a_stills_saliency():
    still = list(rig.film([0]))
    np.testing.assert_array_equal(
        rig.saliencies(still, ["temporal", "geometric"], fusion="mult"),
        rig.saliencies(still, ["geometric"]),
    )
    np.testing.assert_array_equal(rig.saliencies(still, ["temporal"]), 1)
