import math

import numpy as np
import pytest
from scipy import ndimage

from egolog.numeric import floats
from egolog.saliency import tensor
from egolog.saliency.weibull import SHAPE, Pruner, count_levels, solve_scale
from recognition import rig


def invariants_of(frames):
    stream, found = tensor.StructureTensor(), []
    for frame in frames:
        stream.push(frame)
        found.append(stream.invariants)
    return found


def test_an_edge_a_corner_and_a_blinking_corner_light_up_h_s_and_k_in_turn():
    frames = np.zeros((15, 160, 240), np.uint8)
    frames[:, :, :30] = 200
    frames[:, 80:, 100:150] = 200
    frames[np.arange(15) % 6 < 3, 80:, 200:] = 200
    maps = [tensor.tensor_cue(own, (240, 160)) for own in invariants_of(frames)[-1]]
    places = {"blank": (20, 120), "edge": (80, 30), "corner": (80, 100), "blinking": (80, 200)}
    lit = [[name for name, place in places.items() if cue[place] > 0.5] for cue in maps]
    assert lit == [["edge", "corner", "blinking"], ["corner", "blinking"], ["blinking"]]
    assert [cue.max() for cue in maps] == pytest.approx([1] * 3, abs=0.01)


def test_the_stream_gives_the_invariants_of_the_whole_video_seven_frames_late():
    small = np.random.default_rng(0).integers(0, 256, (22, 18, 24)).astype(np.uint8)
    found = invariants_of(small.repeat(2, axis=1).repeat(2, axis=2))
    video = small.astype(float)
    gradient = [ndimage.correlate1d(video, [-0.5, 0, 0.5], axis, mode="nearest") for axis in (2, 1)]
    gradient = np.stack([*gradient, np.diff(video, axis=0, prepend=video[:1])], axis=-1)
    products = gradient[..., :, None] * gradient[..., None, :]
    for axis in range(3):
        binomial = [math.comb(14, k) / 2**14 for k in range(15)]
        products = ndimage.correlate1d(products, binomial, axis, mode="nearest")
    a, b, c = np.moveaxis(np.linalg.eigvalsh(products), -1, 0)
    expected = np.stack([(a + b + c) / 3, a * b + b * c + a * c, a * b * c], axis=1)
    assert found[:14] == [None] * 14
    np.testing.assert_allclose(found[14:], expected[7:-7], rtol=1e-3)


def test_channels_get_each_frame_with_its_own_saliency_and_none_is_lost():
    recipe = rig.recipe(
        ["colour"],
        pools={"only": {"cues": ["tensor-k"]}},
        analysis={"pixels": 96 * 128, "balance": False},
    )
    wall = np.random.default_rng(0).integers(60, 200, (96, 128, 1), np.uint8).repeat(3, axis=2)
    frames = [(number / 15, wall.copy()) for number in range(45)]
    frames[21][1][20:40, 20:40] = 255
    describer = rig.describer(recipe)
    blocks = [block for view in rig.views(recipe, frames) for block in describer.push(view)]
    blocks += describer.flush()
    assert [block.end for block in blocks] == pytest.approx(np.arange(15) / 5)
    blank = [bool(np.isnan(block.saliency).all()) for block in blocks]
    assert blank == [True] * 3 + [False] * 10 + [True] * 2
    assert [n for n, block in enumerate(blocks) if np.nan_to_num(block.saliency).any()] == [
        5,
        6,
        7,
        8,
        9,
    ]
    assert blocks[7].centres[blocks[7].saliency.argmax()] == pytest.approx([30, 30], abs=12)


@pytest.mark.parametrize("keep", [0.05, 0.2, 0.45, 0.78, 0.99])
@pytest.mark.parametrize("spread", ["even", "heaped", "half blank", "half zero"])
def test_the_share_kept_is_the_share_asked_for(keep, spread):
    def draw(seed):
        values = np.random.default_rng(seed).random(40_000)
        values[::2] *= {"half blank": np.nan, "half zero": 0}.get(spread, 1)
        return floats(values**12 if spread == "heaped" else values)

    scale, saliency = solve_scale(count_levels(draw(0)), keep), draw(1)
    kept = Pruner(keep, scale).survivors(saliency)
    assert kept.mean() == pytest.approx(keep, abs=0.01)
    assert Pruner(keep).survivors(saliency).mean() == pytest.approx(keep, abs=0.01)
    assert kept[saliency > 1.1 * max(scale, 1e-6)].all()
    assert kept[(saliency < 0.8 * scale) & (saliency > 1e-6)].sum() <= 1


def test_the_chance_is_weibulls_and_random_pruning_ignores_saliency():
    for ratio in (0.97, 1, 1.02):
        kept = Pruner(0.3, 0.5).survivors(np.full(40_000, 0.5 * ratio))
        assert kept.mean() == pytest.approx(1 - math.exp(-(ratio**SHAPE)), abs=0.01)
    assert Pruner(0.3).survivors(np.zeros(40_000)).mean() == pytest.approx(0.3, abs=0.01)
    assert solve_scale(count_levels(floats([np.nan])), 0.5) is None
