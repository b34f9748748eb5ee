import numpy as np
import pytest

from recognition import rig

POOLS = {"all": {}, "cues": {"cues": ["spatial", "temporal", "geometric"]}}
DIMENSIONS = {"surf": 64, "colour": 12, "hog": 36, "hof": 40, "mbh": 96}


def blocks_by_frame(images, channel, **analysis):
    recipe = rig.recipe(list(DIMENSIONS), channel, POOLS, analysis=analysis)
    describer = rig.describer(recipe)
    frames = [(k / 5, image) for k, image in enumerate(images)]
    return [describer.push(view) for view in rig.views(recipe, frames)]


@pytest.mark.parametrize("analysis", [{}, {"pixels": 96 * 96, "cue_shrink": 6}])
@pytest.mark.parametrize(
    "sizes",
    [
        [(1, 1)] * 2,
        [(90, 160)] * 2,
        [(2000, 100)] * 2,
        [(1, 500)] * 2,
        [(64, 48), (64, 48), (48, 64), (48, 64), (1, 1), (333, 77), (666, 154)],
    ],
)
def test_odd_frames_give_sound_blocks(sizes, analysis, monkeypatch):
    # Some of these have no edges, and would not be described at all.
    monkeypatch.setattr("egolog.motion.view.inspect", lambda _: ("watching", np.full(3, 200.0)))
    images = [rig.noise(*size, seed) for seed, size in enumerate(sizes)]
    found = blocks_by_frame(images, {"patches": 200}, **analysis)
    assert [block.name for block in found[0]] == ["surf", "colour", "hog"]
    assert [block.name for block in found[-1]] == list(DIMENSIONS)
    for block in (block for blocks in found for block in blocks):
        count = len(block.centres)
        assert count > 0
        assert block.descriptors.shape == (count, DIMENSIONS[block.name])
        assert block.weights.shape == (2, count)
        assert np.isfinite(block.descriptors).all() and np.isfinite(block.weights).all()


def test_a_patch_larger_than_the_frame_gives_no_block():
    found = blocks_by_frame([rig.noise(64, 48)] * 2, {"spacing": 32, "scales": [8]})
    assert found == [[], []]


def test_scales_give_what_each_would_alone_with_its_share_of_the_patches():
    images = [image for _, image in rig.film([0, 0.2], patch=(0.1, 0))]
    both, small, large = (
        blocks_by_frame(images, {"scales": scales, "patches": 100 * len(scales)})[-1]
        for scales in ([1, 3], [1], [3])
    )
    assert len(both) == 2 * len(DIMENSIONS)
    for shared, alone in zip(both[::2] + both[1::2], small + large, strict=True):
        assert (shared.name, shared.radius) == (alone.name, alone.radius)
        np.testing.assert_array_equal(shared.centres, alone.centres)
        np.testing.assert_allclose(shared.descriptors, alone.descriptors, atol=1e-6)


def test_pruning_changes_no_descriptor_that_it_keeps():
    images = [image for _, image in rig.film([0, 0.2], patch=(0.1, 0))]
    full, pruned = (blocks_by_frame(images, {"patches": budget})[-1] for budget in (0, 200))
    assert len(pruned) == len(DIMENSIONS)
    for every, some in zip(full, pruned, strict=True):
        rows = {tuple(centre): row for row, centre in enumerate(every.centres.tolist())}
        kept = [rows[tuple(centre)] for centre in some.centres.tolist()]
        assert 0 < len(kept) < len(rows) / 5
        np.testing.assert_allclose(some.descriptors, every.descriptors[kept], atol=1e-6)


def test_within_its_period_a_channel_repeats_its_histograms_but_not_across_a_gap():
    recipe, times = (
        rig.recipe(["colour"], {"period_s": 0.6}),
        [0, 0.2, 0.4, 0.6, 0.8, 1, 1.2, 1.4, 1.6, 1.8],
    )
    words = np.random.default_rng(0).normal(0, 0.3, (1, 20, 12))
    describer = rig.describer(recipe)
    aligner = rig.aligner(recipe, {"colour": rig.vocabulary(words[:, 0], words)}, 0)
    frames = [(time, rig.noise(64, 48, seed) * (seed != 4)) for seed, time in enumerate(times)]
    steps = [s for v in rig.views(recipe, frames) for s in aligner.push(v, describer.push(v))]
    kinds = [step.histograms.tobytes() for step in steps]
    assert [kinds.index(kind) for kind in kinds] == [0, 0, 0, 0, 4, 5, 5, 5, 5, 9]
