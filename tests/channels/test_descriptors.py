"""Each descriptor against its definition, worked out patch by patch from the pixels."""

import math

import numpy as np
import pytest
from egolog.channels.flow import directions

from egolog.numeric import floats
from recognition import rig

GRIDS = [(4, 1), (4, 3), (1, 5), (2, 2), (5, 2), (7, 1), (8, 2)]  # spacing, cell


def described(kind, spacing, cell, frames, shrink=4):
    """A 124×92 view (123×92 unshrunk), its blocks, and some patches: index, left, top."""
    analysis = {"pixels": 123 * 92, "cue_shrink": shrink}
    recipe = rig.recipe([kind], {"spacing": spacing, "cell": cell}, analysis=analysis)
    view = rig.last_view(recipe, frames)
    blocks = rig.describe(recipe, view)
    corners = (blocks[0].centres - blocks[0].radius).astype(int)
    spare = view.size - corners.max(axis=0) - 2 * blocks[0].radius
    assert not corners.min(axis=0).any() and spare.min() >= 0 and spare.max() < spacing
    picks = [0, len(corners) - 1, *np.random.default_rng(0).integers(len(corners), size=12)]
    return view, blocks, [(k, *corners[k]) for k in picks]


def cell_means(picture, left, top, side, cells):
    """(cells, cells, F) from (H, W, F)."""
    rows, columns = (
        [slice(at + k * side, at + (k + 1) * side) for k in range(cells)] for at in (top, left)
    )
    return np.array([[picture[y, x].mean(axis=(0, 1)) for x in columns] for y in rows])


def plain_surf(grey, left, top, side):
    height, width = grey.shape
    cells = np.zeros((4, 4, 4))
    for down, across in np.ndindex(4 * side, 4 * side):
        y, x = top + down, left + across
        if x < width - 1:
            (a, b), (c, d) = grey[[y, min(y + 1, height - 1)], x : x + 2].tolist()
            dx, dy = (b + d) - (a + c), (c + d) - (a + b)
            cells[down // side, across // side] += dx, dy, abs(dx), abs(dy)
    for row, column in np.ndindex(4, 4):
        gaussian = math.exp(-((row - 1.5) ** 2 + (column - 1.5) ** 2) / (2 * 1.5**2))
        cells[row, column] *= gaussian / side**2
    return cells.ravel() / (np.linalg.norm(cells) + 4)


def plain_lab(bgr):
    rgb = bgr[::-1] / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = np.array(
        [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    )
    xyz = to_xyz @ linear / to_xyz.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def plain_directions(vector):
    first = math.floor(math.atan2(vector[1], vector[0]) / (math.pi / 4))
    nearest = np.array([first, first + 1])
    angles, bins = nearest * math.pi / 4, np.zeros(8)
    bins[nearest % 8] = np.linalg.solve([np.cos(angles), np.sin(angles)], vector)
    return bins


def plain_tiles(picture, spacing):
    rows, columns = (side // spacing for side in picture.shape[:2])
    whole = picture[: rows * spacing, : columns * spacing]
    return whole.reshape(rows, spacing, columns, spacing, -1).mean(axis=(1, 3), dtype=float)


@pytest.mark.parametrize("shrink", [1, 4])
@pytest.mark.parametrize(("spacing", "cell"), GRIDS)
def test_surf(spacing, cell, shrink):
    view, (block,), patches = described("surf", spacing, cell, [(0, rig.noise(123, 92))], shrink)
    for k, left, top in patches:
        expected = plain_surf(view.grey, left, top, spacing * cell)
        np.testing.assert_allclose(block.descriptors[k], expected, atol=1e-5)


@pytest.mark.parametrize(("spacing", "cell"), GRIDS)
def test_colour(spacing, cell):
    view, (block,), patches = described("colour", spacing, cell, rig.film([0]))
    tiles = plain_tiles(view.bgr, spacing)
    for k, left, top in patches:
        under = tiles[top // spacing :, left // spacing :][: 2 * cell, : 2 * cell]
        lab = cell_means(np.apply_along_axis(plain_lab, 2, under), 0, 0, cell, 2)
        found = block.descriptors[k].reshape(2, 2, 3) * 32
        found[..., 0] = (2 * found[..., 0] + 128) / 2.55
        np.testing.assert_allclose(found, lab, atol=1.5)  # Lab units; the work is done in 8 bits


def test_directions():
    edges = np.moveaxis(np.indices((3, 3)) - 1, 0, 2).reshape(1, 9, 2)
    vectors = floats(np.vstack([edges, np.random.default_rng(0).normal(size=(30, 9, 2))]))
    expected = np.apply_along_axis(plain_directions, 2, vectors)
    np.testing.assert_allclose(directions(vectors), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("spacing", "cell", "shrink"),
    [(4, 1, 4), (4, 3, 4), (8, 2, 4), (5, 2, 1), (7, 1, 1), (6, 2, 2)],
)
def test_hof_and_mbh(spacing, cell, shrink):
    frames = rig.film([0, 0.2], (0.1, 0), (-0.1, 0.15))
    view, (hof, mbh), patches = described("flow", spacing, cell, frames, shrink)
    flow = plain_tiles(view.motion.residual, spacing // shrink)
    down, across = np.gradient(flow, spacing / max(view.size), axis=(0, 1))
    down[[0, -1]] = across[:, [0, -1]] = 0  # the border is mirrored
    boundaries = np.dstack([across, down, -across, -down]).clip(0)
    moves = np.apply_along_axis(plain_directions, 2, flow).clip(0)
    for block, bins, floor in [(hof, moves, 0.1), (mbh, boundaries, 2.3)]:
        assert block.descriptors.max() > 0.3
        for k, left, top in patches:
            cells = cell_means(bins, left // spacing, top // spacing, cell, 2).ravel()
            expected = np.sqrt(cells / (cells.sum() + floor))
            np.testing.assert_allclose(block.descriptors[k], expected, atol=1e-3)
