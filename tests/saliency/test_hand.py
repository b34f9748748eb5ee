import heapq
import itertools
import math

import cv2
import numpy as np
import pytest
from scipy.ndimage import label

from egolog.numeric import floats
from egolog.saliency.hand import COLOUR_BINS, _reach, _weigh_tips, colour_bins, hand_cue
from recognition import rig

GLOVE = (200, 90, 20)
ARMS = {  # from the border to the hand, as x, y in an 80×60 frame
    "bottom": [(50, 59), (40, 25)],
    "left": [(0, 45), (35, 30)],
    "right": [(79, 30), (45, 40)],
    "bent over": [(15, 59), (15, 15), (45, 15), (45, 38)],
}


def scene(*arms, colour=GLOVE):
    image = rig.noise(80, 60)[..., :1].repeat(3, axis=2)
    return cv2.polylines(image, [np.array(arm) for arm in arms], False, colour, 7)


def knowing(colour):
    table = np.zeros(COLOUR_BINS, np.float32)
    table.flat[colour_bins(np.uint8([[colour]]))] = 1
    return table


def peak(cue):
    return np.unravel_index(cue.argmax(), cue.shape)[::-1]


def plain_reach(regions):
    """Compute shortest paths by Dijkstra's algorithm. A diagonal step costs 1.4."""
    height, width = regions.shape
    reach = np.full(regions.shape, np.inf)
    queue = [
        (0, y, x)
        for y, x in np.argwhere(regions).tolist()
        if y == height - 1 or (x in (0, width - 1) and y > height / 3 - 1e-9)
    ]
    while queue:
        far, y, x = heapq.heappop(queue)
        if 0 <= y < height and 0 <= x < width and regions[y, x] and far < reach[y, x]:
            reach[y, x] = far
            for down, across in itertools.product((-1, 0, 1), repeat=2):
                heapq.heappush(queue, (far + (1.4 if down and across else 1), y + down, x + across))
    return reach


def limbs(seed):
    """Return labelled regions: an arm that enters from below, a stub, a speck and an island."""
    random, mask = np.random.default_rng(seed), np.zeros((40, 50), np.uint8)
    start = [(int(random.integers(10, 35)), 39), (0, int(random.integers(15, 35)))][seed % 2]
    cv2.polylines(mask, [np.array([start, *random.integers(10, 32, (2, 2))])], False, 1, 4)
    mask[35:, 42:47] = mask[20:22, 48:] = mask[1:5, 40:] = 1
    return label(mask)


def test_colour_bins():
    image = rig.noise(40, 30)
    image[0, :8] = list(itertools.product((0, 255), repeat=3))
    places = np.floor(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb) / 256 * COLOUR_BINS).astype(int)
    expected = np.ravel_multi_index(tuple(np.moveaxis(places, 2, 0)), COLOUR_BINS)
    np.testing.assert_array_equal(colour_bins(image), expected)


@pytest.mark.parametrize("seed", range(8))
def test_reach_is_the_shortest_walk_from_the_border(seed):
    regions, _ = limbs(seed)
    np.testing.assert_allclose(_reach(regions), plain_reach(regions), atol=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_tip_weights_match_their_definition(seed):
    regions, count = limbs(seed)
    reach, expected = plain_reach(regions), np.zeros(regions.shape)
    for region in range(1, count + 1):
        walks = reach[regions == region]
        if np.isfinite(walks).all() and len(walks) >= 0.006 * regions.size:
            heap = np.exp((walks - walks.max()) / (0.045 * 50))
            expected[regions == region] = heap / heap.sum() * min((walks.max() + 1) / 8, 1)
    assert expected.sum() == pytest.approx(1 + 5 / 8)  # the arm and the stub
    np.testing.assert_allclose(_weigh_tips(regions, count + 1), expected, atol=1e-6)


@pytest.mark.parametrize("colour", [GLOVE, (40, 60, 100), (170, 190, 240)])
@pytest.mark.parametrize("arm", ARMS)
def test_the_cue_peaks_at_the_far_end_of_an_arm_of_any_colour(arm, colour):
    cue = hand_cue(scene(ARMS[arm], colour=colour), knowing(colour))
    assert cue.max() == 1
    assert math.dist(peak(cue), ARMS[arm][-1]) <= 3
    assert cue[ARMS[arm][0][::-1]] < 0.01


def test_both_hands_are_salient():
    cue = hand_cue(scene([(10, 59), (20, 20)], [(70, 59), (60, 35)]), knowing(GLOVE))
    assert min(cue[20, 20], cue[35, 60]) > 0.8
    assert cue[28, 40] < 0.05


@pytest.mark.parametrize(
    "image",
    [
        scene(),
        scene(ARMS["bottom"], colour=(20, 200, 20)),
        scene([(30, 30), (50, 30)]),
        scene([(40, 0), (40, 30)]),
        scene([(0, 8), (40, 8)]),
        np.full((60, 80, 3), GLOVE, np.uint8),
        scene(*([(0, y), (79, y)] for y in range(30, 60, 5))),
    ],
    ids=["none", "other colour", "island", "from above", "high up", "flooded", "table"],
)
def test_there_is_no_cue_without_an_arm(image):
    assert hand_cue(image, knowing(GLOVE)) is None


def test_the_cue_drops_out_of_the_fusion_without_an_arm_or_its_colours():
    arm, empty = (
        [(0, image.repeat(4, axis=0).repeat(4, axis=1))] for image in (scene(ARMS["left"]), scene())
    )
    colours = knowing(rig.last_view(rig.recipe(), arm).small[30, 35])  # as balanced

    def fused(frames, table):
        return rig.saliencies(frames, ["hand", "geometric"], None, table, fusion="mult")[0]

    (geometric,) = rig.saliencies(empty, ["geometric"])
    np.testing.assert_array_equal(fused(empty, colours), geometric)
    np.testing.assert_array_equal(fused(arm, None), geometric)
    hand = hand_cue(scene(ARMS["left"]), knowing(GLOVE))
    np.testing.assert_allclose(fused(arm, colours), floats(hand * geometric), atol=1e-6)
