import numpy as np
import pytest

from egolog.numeric import floats
from egolog.saliency.pruning import select_patches
from recognition import rig

GRID = rig.grid((320, 240), 4, 4)


def hill(across, down, sigma=14):
    y, x = np.indices((60, 80))
    return floats(0.03 + np.exp(-((x - across) ** 2 + (y - down) ** 2) / (2 * sigma**2)))


def plain_weights(size, spacing, span, maps):
    """Return each map's value at the centre of every patch in the frame, keyed by its corner."""
    (width, height), side, weights = size, span * spacing, {}
    for top in range(0, height - side + 1, spacing):
        for left in range(0, width - side + 1, spacing):
            at = int((top + side / 2) * 60 // height), int((left + side / 2) * 80 // width)
            weights[left // spacing, top // spacing] = np.array([level[at] for level in maps])
    return weights


def by_corner(patches):
    return dict(zip(map(tuple, patches.corners.tolist()), patches.weights.T, strict=True))


@pytest.mark.parametrize("shape", [((320, 240), 4, 4), ((203, 131), 7, 3), ((40, 40), 5, 8)])
def test_a_budget_of_zero_keeps_every_patch_at_its_saliency(shape):
    maps = floats(np.random.default_rng(0).normal(size=(2, 60, 80)).clip(0))
    patches, expected = select_patches(rig.grid(*shape), maps, 0), plain_weights(*shape, maps)
    assert patches.corners.tolist() == [list(corner) for corner in expected]
    np.testing.assert_array_equal(patches.weights.T, list(expected.values()))


def test_kept_patches_match_an_ordered_dither():
    def threshold(x, y):  # Bayer's matrix: the bits of x xor y and of y, interleaved and reversed
        digits = [2 * ((x ^ y) >> bit & 1) + (y >> bit & 1) for bit in range(4)]
        return (np.polyval(digits, 4) + 0.5) / 256

    maps = [hill(20, 25, sigma=5), 3 * hill(60, 35)]
    full = plain_weights((320, 240), 4, 4, maps)
    totals = np.sum(list(full.values()), axis=0, dtype=float)
    chances = {corner: min(max(500 * weight / totals), 1) for corner, weight in full.items()}
    expected = {at: full[at] / chance for at, chance in chances.items() if chance > threshold(*at)}
    kept = by_corner(select_patches(GRID, maps, 500))
    assert list(kept) == list(expected)
    np.testing.assert_allclose(list(kept.values()), list(expected.values()), rtol=1e-4)


@pytest.mark.parametrize("budget", [100, 400, 1200])
@pytest.mark.parametrize("level", [hill(40, 30), hill(10, 50, sigma=20), floats(np.ones((60, 80)))])
def test_about_the_budget_is_kept(level, budget):
    assert len(select_patches(GRID, [level], budget).corners) == pytest.approx(budget, rel=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_a_pruned_histogram_estimates_the_full_one(seed):
    random = np.random.default_rng(seed)
    words = random.integers(0, 8, (12, 16)).repeat(5, axis=0).repeat(5, axis=1)
    maps = [hill(*random.uniform(10, 50, 2)) for _ in range(2)]

    def histograms(budget):
        patches = select_patches(GRID, maps, budget)
        found = words[patches.corners[:, 1], patches.corners[:, 0]]
        return np.array([np.bincount(found, weights, 8) for weights in patches.weights])

    full = histograms(0)
    assert (abs(histograms(600) - full).sum(axis=1) < 0.08 * full.sum(axis=1)).all()


def test_nothing_salient_keeps_nothing():
    assert select_patches(GRID, [floats(np.zeros((60, 80)))], 100).weights.shape == (1, 0)
