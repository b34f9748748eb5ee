import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

import toys
from egolog import Recogniser, load_model
from egolog.channels import tracks
from egolog.channels.base import Assets
from egolog.channels.describer import Describer
from egolog.channels.directions import STILL, add_to_tiles, integrate
from egolog.motion import farneback
from egolog.motion.view import FrameSampler
from egolog.numeric import floats
from egolog.sources.arrays import ArrayFrame
from egolog.sources.files import read_frames
from egolog_trainer.features.sampling import _runs_of_frames
from recognition import rig

SIZE = (128, 96)
RANDOM = np.random.default_rng(0)
SCENE = cv2.GaussianBlur(RANDOM.random((200, 300)), (0, 0), 1.5)
SCENE = cv2.normalize(SCENE, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def film(pan=(0, 0), square=None, count=20):
    """Film a texture that moves by `pan` pixels a frame, and a square that moves separately."""
    for number in range(count):
        x, y = 100 - pan[0] * number, 60 - pan[1] * number
        grey = SCENE[y : y + SIZE[1], x : x + SIZE[0]].copy()
        if square:
            grey[30:60, 20 + square * number :][:, :30] = SCENE[:30, :30]
        yield number / 15, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def described(kind, frames, flow="farneback", **channel):
    """Return all descriptors and their centres, for each type of descriptor."""
    recipe = rig.recipe(
        [kind], channel, analysis={"pixels": SIZE[0] * SIZE[1], "balance": False, "flow": flow}
    )
    describer = rig.describer(recipe)
    blocks = [block for view in rig.views(recipe, frames) for block in describer.push(view)]
    return {
        name.partition("-")[2]: [
            np.vstack([getattr(b, field) for b in blocks if b.name == name])
            for field in ("descriptors", "centres")
        ]
        for name in {block.name for block in blocks}
    }


def plain_bins(x, y, bins, turn=360, still=-1):
    """Return (H, W, bins + 1) orientation bins, of which the last is for no motion."""
    length, place = np.hypot(x, y), np.degrees(np.arctan2(y, x)) % turn * bins / turn
    apart = np.abs((place[..., None] - np.arange(bins) + bins / 2) % bins - bins / 2)
    moves = (length > still)[..., None]
    return np.dstack([np.maximum(1 - apart, 0) * length[..., None] * moves, ~moves])


def test_one_level_of_flow_is_opencvs():
    before, now = (image[..., 0].copy() for _, image in film((1, -1), square=2, count=2))
    options = 0.5, 0, 10, 2, 7, 1.5, cv2.OPTFLOW_FARNEBACK_GAUSSIAN
    expected = cv2.calcOpticalFlowFarneback(before, now, None, *options)
    smooth = (cv2.GaussianBlur(floats(grey), (3, 3), 0) for grey in (before, now))
    flow = farneback.refine(*map(farneback.expand, smooth), np.zeros_like(expected))
    assert np.percentile(np.abs(flow - expected), 99.9) < 1e-2


def test_sums_by_direction_are_those_of_plain_arctangents():
    fields = floats(RANDOM.normal(0, 1, (2, 14, 20)) * (RANDOM.random((2, 14, 20)) > 0.2))
    for bins, wraps, still, side in ((4, 2, -1.0, 3), (4, 1, STILL, 3), (8, 1, STILL, 1)):
        rows, columns = 14 // side, 20 // side
        tiles = np.zeros((rows, columns, bins + 3), np.float32)
        add_to_tiles(*fields, bins, wraps, still, side, tiles, 2)
        pixels = plain_bins(*fields, bins, 360 / wraps, still)[: rows * side, : columns * side]
        expected = pixels.reshape(rows, side, columns, side, -1).sum((1, 3))
        np.testing.assert_allclose(tiles, np.pad(expected, [(0, 0), (0, 0), (2, 0)]), atol=0.01)
        integrate(tiles)
        np.testing.assert_allclose(tiles[..., 2:], expected.cumsum(0).cumsum(1), atol=0.02)


@pytest.mark.parametrize(("tile", "shrink"), [(1, 1), (4, 2)])
def test_a_track_is_described_as_a_plain_loop_would(tile, shrink):
    followed, place, expected = tracks.PointTracker((60, 80), 1.0, 1), np.array([12.0, 12.0]), []
    followed.begin(floats([place]), floats([[1]]), np.array([True]))
    for _ in range(15):
        tiles = RANDOM.random((60 // tile, 80 // tile, 33)) / 100
        flow = floats(RANDOM.normal(1.5, 1, (2, 60 // shrink, 80 // shrink)))
        found = followed.advance(flow, floats(tiles.cumsum(0).cumsum(1)), tile)
        (x, y), side = np.rint(place).astype(int), 16 // tile
        left, top = (np.clip([x - 16, y - 16], 0, [48, 28]) / tile + 0.5).astype(int)
        patch = tiles[top : top + 2 * side, left : left + 2 * side]
        cells = patch.reshape(2, side, 2, side, 33).sum((1, 3)) + 0.05
        parts = np.split(cells.swapaxes(0, 1), np.cumsum(tracks.BINS)[:-1], axis=2)
        expected.append(np.dstack([np.sqrt(part / part.sum()) for part in parts]))
        place = place + flow[:, y // shrink, x // shrink]
    means = np.reshape(expected, (3, 5, 4, 33)).mean(axis=1)
    np.testing.assert_allclose(found.histograms, means.reshape(1, 12, 33), atol=1e-4)
    np.testing.assert_allclose(found.points[0, -1], place, atol=1e-3)


@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ([0.3] * 15, 0),
        ([0.5] * 15, 1),
        ([12] * 15, 0),
        ([0.1] * 14 + [25], 0),
        ([1] * 14 + [25], 1),
    ],
)
def test_tracks_that_stand_stray_or_jump_are_dropped(steps, kept):
    followed = tracks.PointTracker((40, 300), 1.0, 1)
    followed.begin(floats([[20, 20]]), floats([[1]]), np.array([True]))
    for step in steps:
        found = followed.advance(
            floats(np.multiply.outer([step, 0], np.ones((40, 300)))),
            floats(np.zeros((40, 300, 33))),
            1,
        )
    assert len(found.points) == kept


@pytest.mark.parametrize("flow", ["farneback", "half-farneback", "lucas-kanade"])
def test_a_pan_shows_in_shape_and_hof_and_mbh_ignores_it(flow):
    def inner(found):
        return {
            part: rows[(np.abs(centres - np.divide(SIZE, 2)) < 14).all(axis=1)]
            for part, (rows, centres) in found.items()
        }

    def unevenness(mbh):
        """Give 0 where the bins hold nothing but the constant that is added to each."""
        return np.median(mbh.std(axis=1))

    panned, crossed = (
        inner(described("trajectories", film((0, 1), square), flow)) for square in (None, 3)
    )
    assert {part: rows.shape[1] for part, rows in panned.items()} == {
        "shape": 30,
        "hog": 96,
        "hof": 108,
        "mbhx": 96,
        "mbhy": 96,
    }
    np.testing.assert_allclose(np.median(panned["shape"], axis=0), [0, 1 / 15] * 15, atol=0.003)
    assert np.median(panned["hof"].reshape(-1, 9), axis=0).argmax() == 2
    # At half size the pan is half a pixel, and its flow is noisier.
    most = {"farneback": 0.25, "half-farneback": 0.6, "lucas-kanade": 0.5}[flow]
    assert unevenness(panned["mbhx"]) < most * unevenness(crossed["mbhx"])
    assert described("trajectories", film(), flow) == {}


@pytest.mark.parametrize("flow", ["farneback", "half-farneback", "lucas-kanade"])
def test_cuboids_lie_on_their_grid_and_tell_direction_and_stillness(flow):
    found = described("cuboids", film((-2, 0), count=11), flow)
    across = [
        (round(128 / 2 ** (k / 2)) // 9 - 1) * (round(96 / 2 ** (k / 2)) // 9 - 1) for k in range(5)
    ]
    assert [rows.shape for rows in (found["hog"][0], found["hof"][0])] == [
        (sum(across), 72),
        (sum(across), 90),
    ]
    assert found["hof"][1][:2].tolist() == [[9, 9], [18, 9]]
    np.testing.assert_allclose(np.linalg.norm(found["hog"][0], axis=1), 1, atol=1e-5)
    assert found["hof"][0].reshape(-1, 5).sum(axis=0).argmax() == 2
    assert len(described("cuboids", film(count=15))["hof"][0]) == 2 * sum(across)
    assert described("cuboids", film(count=11))["hof"][0].reshape(-1, 5).sum(axis=0).argmax() == 4


@pytest.mark.parametrize("kind", ["trajectories", "cuboids"])
def test_pruning_first_gives_a_subset_of_the_same_descriptors(kind):
    everything, some = (
        described(kind, film((1, 0), 2), keep=keep, pruning="random")["hof"][0] for keep in (1, 0.3)
    )
    assert len(some) / len(everything) == pytest.approx(0.3, abs=0.06)
    assert {row.tobytes() for row in some} <= {row.tobytes() for row in everything}


def test_it_trains_runs_and_explains_like_any_other_recipe(toy, tmp_path):
    changes = ["analysis.pixels=12288", "training.starts=1", "training.descriptors=2000"]
    changes += ["channels.tracks.words=[4,4]", "channels.tracks.keep=0.5"]
    changes += ["channels.dense={kind=cuboids,pools=[tensor],keep=0.4,words=[4,4]}"]
    changes += ["channels.colour={kind=colour,pools=[tensor],keep=0.3,words=[4,4]}"]
    path, options = tmp_path / "m", [word for change in changes for word in ("--set", change)]
    toys.succeed("train", toy.labels, "-o", path, "--preset", "paper-actions", *options)
    model = load_model(path)
    events = toys.push_all(Recogniser(model), toys.frames(seed=9)).events
    toys.assert_events(events, toys.spans(toys.SCRIPT), slack=1.3)
    toys.succeed("explain", path, toy.video, "-o", tmp_path / "out.mp4")

    def counts(recipe, assets):
        viewer, describer = FrameSampler(recipe.analysis), Describer(recipe, assets)
        blocks = [
            b
            for view in filter(None, map(viewer.push, read_frames(toy.video)))
            for b in describer.push(view)
        ]
        return np.array(
            [
                sum(len(b.centres) for b in blocks if b.name == n)
                for n in ("tracks-hof", "dense-hof", "colour")
            ]
        )

    unpruned = {name: replace(channel, keep=1) for name, channel in model.recipe.channels.items()}
    shares = counts(model.recipe, model.assets) / counts(
        replace(model.recipe, channels=unpruned), Assets()
    )
    assert shares == pytest.approx([0.5, 0.4, 0.3], abs=0.1)


def test_the_tracks_are_those_of_the_authors_program(shared_data):
    compare = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "reference_tracks.py"))[
        "compare"
    ]
    ours, theirs, matched, cosines = compare(
        *(next((shared_data / "kth").glob(f"*.{e}")) for e in ("avi", "gz"))
    )
    assert ours == pytest.approx(theirs, rel=0.15)
    assert matched > theirs / 2
    assert min(cosines.values()) >= 0.95


def test_a_long_slow_recording_is_sampled_in_runs_that_hold_whole_tracks():
    recipe = rig.recipe(["trajectories"], analysis={"pixels": 96 * 96, "rate": 30})
    frames = (ArrayFrame(toys.picture(), number / 10) for number in range(200))
    views = [(round(v.time, 1), v.before is None) for v in _runs_of_frames(frames, recipe, 7)]
    assert [time for time, is_first in views if is_first] == [0, 7, 14]
    assert len(views) == 180
