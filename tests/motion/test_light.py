import cv2
import numpy as np
import pytest

from egolog.motion import light
from egolog.motion.light import WhiteBalancer, inspect
from recognition import rig


def room(size=(320, 240)):
    """Return an image of flat surfaces in many colours, with sharp edges between them."""
    return cv2.resize(rig.noise(16, 12), size, interpolation=cv2.INTER_NEAREST)


def lit(image, gains, noise=0):
    grain = np.random.default_rng(0).normal(0, noise, image.shape)
    return np.rint(image * np.array(gains) + grain).clip(0, 255).astype(np.uint8)


def balanced(images):
    """Run the images through as a stream of five frames a second."""
    balancer = WhiteBalancer()
    return [
        light.balanced(im, balancer.gains(inspect(im)[1], k / 5)) for k, im in enumerate(images)
    ]


SIGHTS = {
    "black": (lambda image: 0 * image, "dark"),
    "covered, with noise": (lambda image: lit(0 * image + 25, 1, noise=3), "dark"),
    "under a finger": (lambda image: lit(0 * image + 1, (10, 20, 60), noise=3), "dark"),
    "too dim": (lambda image: lit(image, 0.05, noise=2), "dark"),
    "blurred": (lambda image: cv2.blur(cv2.blur(image, k := (len(image) // 8,) * 2), k), "blurred"),
    "white": (lambda image: 0 * image + 255, "blurred"),
    "ordinary": (lambda image: lit(image, 1, noise=3), "watching"),
    "dim but usable": (lambda image: lit(image, 0.2, noise=2), "watching"),
}


@pytest.mark.parametrize("size", [(320, 240), (160, 120), (270, 480)])
@pytest.mark.parametrize("case", SIGHTS)
def test_what_a_frame_shows(case, size):
    change, visibility = SIGHTS[case]
    assert inspect(change(room(size)))[0] == visibility


def test_a_covered_lens_at_high_gain_is_dark():
    assert inspect(lit(np.full((240, 320, 3), 25), 1, noise=8))[0] == "dark"


def test_white_is_each_channels_98th_percentile():
    image = lit(rig.noise(80, 60), (0.5, 0.7, 0.9))
    expected = np.percentile(image, 98, axis=(0, 1), method="inverted_cdf")
    np.testing.assert_array_equal(inspect(image)[1], expected)


@pytest.mark.parametrize("gains", [0.7, 0.3, (0.6, 0.8, 1), (0.9, 0.5, 0.4)])
def test_gain_and_colour_cast_are_undone(gains):
    (plain,), (changed,) = balanced([room()]), balanced([lit(room(), gains)])
    np.testing.assert_allclose(inspect(changed)[1], 200, atol=1)
    np.testing.assert_allclose(changed.astype(int), plain, atol=3)  # rounding, amplified


def test_a_scene_of_one_colour_keeps_it():
    (image,) = balanced([lit(room(), (0.1, 0.1, 1))])
    np.testing.assert_allclose(inspect(image)[1], (60, 60, 200), atol=3)


def test_a_dip_in_light_is_mostly_undone_at_once_and_wholly_in_time():
    images = balanced([room((80, 60))] * 50 + [lit(room((80, 60)), 0.4)] * 400)
    np.testing.assert_allclose(inspect(images[50])[1], 200 / 1.25, atol=2)
    np.testing.assert_allclose(inspect(images[-1])[1], 200, atol=2)


def test_a_bright_object_that_comes_into_view_leaves_the_colours_steady():
    empty = lit(room(), 0.6)
    held = empty.copy()
    held[:80, :80] = 0, 0, 1.2 * inspect(empty)[1][2]  # within the band that memory spans
    *_, before, after = balanced([empty] * 50 + [held])
    np.testing.assert_allclose(after[80:].astype(int), before[80:], atol=4)


@pytest.mark.parametrize("balance", [True, False])
def test_views_are_balanced_if_the_recipe_says_so(balance):
    image = lit(room(), 0.5)
    view = rig.last_view(rig.recipe(analysis={"balance": balance}), [(0, image)])
    expected = balanced([image])[0] if balance else image
    np.testing.assert_array_equal(view.bgr, expected)
    np.testing.assert_allclose(view.grey, cv2.cvtColor(expected, cv2.COLOR_BGR2GRAY), atol=2)


@pytest.mark.parametrize("gain", [1, 0.25, 0.1])
def test_edges_are_counted_as_plain_code_would(gain):
    image = lit(room((80, 60)), gain, noise=2)
    bends = cv2.Laplacian(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.CV_16S)
    white, share = light._white_and_edges(image, bends)
    noise = 5 * np.percentile(abs(bends), 50, method="inverted_cdf") * (np.median(white) < 80)
    assert share == np.mean(abs(bends) > max(0.18 * max(np.median(white), 80), noise)) > 0
