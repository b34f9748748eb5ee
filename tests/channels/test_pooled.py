"""Tests of the layout and neural channels, which need no vocabulary."""

import numpy as np
import pytest

from egolog.motion.flow import directions
from egolog.numeric import floats
from egolog.recognition.vocabulary import Pooling
from recognition import rig
from tiny_networks import tiny_maps, tiny_model

POOLS = {"a": {}, "b": {}}
SALIENCY = dict(zip(POOLS, floats(np.random.default_rng(0).random((2, 60, 80))), strict=True))


def plain_cells(values, across, down):
    """Return exact (down × across, F) area means of (H, W, F), wherever the cells' edges fall."""
    height, width = values.shape[:2]
    rows = values.repeat(down, axis=0).reshape(down, height, width, -1).mean(axis=1, dtype=float)
    return rows.repeat(across, axis=1).reshape(down * across, width, -1).mean(axis=1)


def layout_blocks(times, saliency):
    recipe = rig.recipe(["layout"], pools=POOLS)
    frames = list(rig.film(times, (0.1, 0), (-0.1, 0.15)))
    return rig.last_view(recipe, frames), rig.describe(recipe, rig.views(recipe, frames), saliency)


def test_layout_matches_its_definition():
    view, (place, drift) = layout_blocks([0, 0.2], SALIENCY)
    assert (place.name, drift.name) == ("layout-place", "layout-drift")
    places, drifts = (
        Pooling(block.descriptors.shape[1]).encode(block.descriptors, block.weights)
        for block in (place, drift)
    )
    for pool, level in enumerate(SALIENCY.values()):
        np.testing.assert_allclose(places[pool], plain_cells(level, 12, 8).ravel(), atol=1e-5)
        flow = plain_cells(directions(view.motion.residual) * level[..., None], 4, 3)
        np.testing.assert_allclose(drifts[pool, :96], flow.ravel() / 12 / level.mean(), atol=1e-6)
        np.testing.assert_allclose(drifts[pool, 96:], [0.1 / 4, *[0] * 7, 0.02], atol=0.002)


def test_layout_needs_motion_but_no_salient_place():
    assert layout_blocks([0], SALIENCY)[1] == []
    _, (place, drift) = layout_blocks([0, 0.2], {pool: 0 * SALIENCY[pool] for pool in POOLS})
    assert not place.descriptors.any() and not drift.descriptors[:, :96].any()


@pytest.mark.parametrize("shrink", [4, 2])
def test_neural_blocks_are_the_maps_with_the_saliency_under_each_cell(shrink):
    settings = {"network": "tiny", "outputs": ["fine", "coarse"], "zoom": 1 / shrink}
    recipe = rig.recipe(["neural"], settings, POOLS)
    view = rig.last_view(recipe, [(0, rig.noise(80, 60).repeat(4, axis=0).repeat(4, axis=1))])
    blocks = rig.describe(recipe, [view], SALIENCY, {"neural": tiny_model().SerializeToString()})
    assert [block.name for block in blocks] == ["neural-fine", "neural-coarse"]
    for block, features in zip(blocks, tiny_maps(view.bgr[::shrink, ::shrink]), strict=True):
        down, across, _ = features.shape
        side = 320 / across
        assert features.min() < 0 and block.radius == side / 2
        np.testing.assert_allclose(block.descriptors, features.reshape(-1, 5).clip(0), atol=1e-5)
        weights = [plain_cells(level, across, down).ravel() for level in SALIENCY.values()]
        np.testing.assert_allclose(block.weights, weights, atol=1e-5)
        centres = [((x + 0.5) * side, (y + 0.5) * side) for y, x in np.ndindex(down, across)]
        np.testing.assert_allclose(block.centres, centres)
