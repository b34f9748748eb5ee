"""Checks each descriptor against its definition, computed patch by patch from the pixels."""

import math

import numpy as np
import pytest

from egolog.motion.flow import Motion, directions
from egolog.numeric import floats
from recognition import rig

GRIDS = [(4, 1), (4, 3), (1, 5), (2, 2), (5, 2), (7, 1), (8, 2)]  # spacing, cell


def described(kind, spacing, cell, frames, shrink=4):
    """Return the last view (124×92, or 123×92 unshrunk), its blocks, and some patches' places."""
    analysis = {"pixels": 123 * 92, "cue_shrink": shrink}
    recipe = rig.recipe([kind], {"spacing": spacing, "scales": [cell]}, analysis=analysis)
    view, blocks = rig.last_view(recipe, frames), rig.describe(recipe, rig.views(recipe, frames))
    corners = (blocks[0].centres - blocks[0].radius).astype(int)
    spare = view.size - corners.max(axis=0) - 2 * blocks[0].radius
    assert not corners.min(axis=0).any() and spare.min() >= 0 and spare.max() < spacing
    picks = [0, len(corners) - 1, *np.random.default_rng(0).integers(len(corners), size=12)]
    return view, blocks, [(k, *corners[k]) for k in picks]


def cell_means(picture, left, top, side, cells):
    """Reduce an (H, W, F) array to (cells, cells, F)."""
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
    view, (block,), patches = described("colour", spacing, cell, list(rig.film([0])))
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


def plain_orientations(gradient):
    bins = plain_directions(gradient)
    return bins[:4] + bins[4:]


def plain_hof(flow, tile):
    return np.apply_along_axis(plain_directions, 2, flow).clip(0)


def plain_mbh(flow, tile):
    """Compute the expected features, for tiles whose side is `tile` lengths."""
    down, across = np.gradient(flow, tile, axis=(0, 1))
    down[[0, -1]] = across[:, [0, -1]] = 0  # the border is mirrored
    return np.dstack([across, down, -across, -down]).clip(0)


def assert_oriented(descriptor, cells, mirrored, floor):
    """A descriptor is of the cells or their mirror image, whichever has its mass earlier."""
    places = np.arange(cells.size)
    lean = (mirrored.ravel() - cells.ravel()) @ places
    tied = abs(lean) < 1e-4 * cells.sum()
    choices = [cells, mirrored] if tied else [cells if lean > 0 else mirrored]
    errors = [abs(descriptor - np.sqrt(c.ravel() / (c.sum() + floor))).max() for c in choices]
    assert min(errors) < 1e-3


@pytest.mark.parametrize(("spacing", "cell"), [(4, 1), (4, 3), (2, 2), (6, 2)])
def test_hog(spacing, cell):
    view, (block,), patches = described("hog", spacing, cell, [(0, rig.noise(124, 92))])
    half = np.floor(plain_tiles(view.grey, 2)[..., 0] + 0.5)
    gradient = np.dstack(np.gradient(2 * half)[::-1])
    gradient[[0, -1]] = gradient[:, [0, -1]] = 0
    bins, turned = (
        np.apply_along_axis(plain_orientations, 2, gradient * [sign, 1]).clip(0) for sign in (1, -1)
    )
    for k, left, top in patches:
        place = left // 2, top // 2, spacing * cell // 2, 3
        mirrored = cell_means(turned, *place)[:, ::-1]
        assert_oriented(block.descriptors[k], cell_means(bins, *place), mirrored, 10)


@pytest.mark.parametrize(
    ("kind", "plain", "cells", "depth", "floor"),
    [("hof", plain_hof, 1, 5, 0.05), ("mbh", plain_mbh, 2, 3, 7)],
)
@pytest.mark.parametrize(
    ("spacing", "cell", "shrink", "steps"),
    [(4, 1, 4, 1), (4, 3, 4, 7), (8, 2, 4, 2), (5, 2, 1, 1), (7, 1, 1, 4), (6, 2, 2, 5)],
)
def test_hof_and_mbh(spacing, cell, shrink, steps, kind, plain, cells, depth, floor):
    frames = list(rig.film(np.arange(steps + 1) / 5, (0.1, 0), (-0.1, 0.15)))
    view, (block,), patches = described(kind, spacing, cell, frames, shrink)
    recipe = rig.recipe(analysis={"pixels": 123 * 92, "cue_shrink": shrink})
    flows = [v.motion.residual for v in rig.views(recipe, frames) if v.motion]
    recent = (flows[::-1] + flows[:1] * depth)[:depth]  # the first stands in for any before it
    tiles, tile = (
        [plain_tiles(flow, spacing // shrink) for flow in recent],
        spacing / max(view.size),
    )
    bins = [plain(flow, tile) for flow in tiles]
    turned = [plain(flow[:, ::-1] * [-1, 1], tile)[:, ::-1] for flow in tiles]
    assert block.descriptors.max() > 0.2
    for k, left, top in patches:
        own, mirrored = (
            np.array([cell_means(b, left // spacing, top // spacing, cell, cells) for b in history])
            for history in (bins, turned)
        )
        assert_oriented(block.descriptors[k], own, mirrored[:, :, ::-1], floor)


@pytest.mark.parametrize("kind", ["hof", "mbh"])
def test_motion_from_before_a_gap_is_forgotten(kind):
    recipe = rig.recipe([kind], analysis={"balance": False})
    earlier, later = (list(rig.film([t, t + 0.2], patch=(v, 0))) for t, v in [(0, 0.2), (5, -0.1)])
    (after,), (alone,) = (
        rig.describe(recipe, rig.views(recipe, frames)) for frames in (earlier + later, later)
    )
    np.testing.assert_allclose(after.descriptors, alone.descriptors, atol=1e-6)


@pytest.mark.parametrize("kind", ["hog", "hof", "mbh"])
@pytest.mark.parametrize("cell", [1, 3])
def test_a_patch_and_its_mirror_image_have_one_descriptor(kind, cell):
    recipe = rig.recipe([kind], {"scales": [cell]}, analysis={"pixels": 96 * 96})

    def views(sign):
        """The flow is given, as its estimate is not quite the same in a mirror."""
        frames = [(k / 5, rig.noise(96, 96, k)[:, ::sign].copy()) for k in range(6)]
        for k, view in enumerate(rig.views(recipe, frames)):
            flow = np.random.default_rng(k).normal(size=(24, 24, 2))[:, ::sign] * [sign, 1]
            origin = floats(np.dstack(np.indices((24, 24))[::-1]) - flow)
            view.motion = Motion(view.small_grey, view.small_grey, 0.2, origin, np.eye(2, 3))
            yield view

    (block,), (mirrored,) = (rig.describe(recipe, views(sign)) for sign in (1, -1))
    side = math.isqrt(len(block.descriptors))
    ours, theirs = (b.descriptors.reshape(side, side, -1) ** 2 for b in (block, mirrored))
    assert abs(ours - theirs).max() > 0.01  # patches do differ from place to place
    np.testing.assert_allclose(ours, theirs[:, ::-1], atol=1e-5)
