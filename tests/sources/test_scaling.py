import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

from egolog.sources.arrays import ArrayFrame
from egolog.sources.decoded import DecodedFrame
from egolog.sources.files import read_frames
from egolog.sources.scaling import resized
from recognition import rig


def plain_area(image, width, height):
    rows = image.repeat(height, axis=0).reshape(height, len(image), *image.shape[1:]).mean(axis=1)
    return rows.repeat(width, axis=1).reshape(height, width, *image.shape[1:]).mean(axis=2)


@pytest.mark.parametrize("seed", range(12))
def test_shrinking_averages_by_area(seed):
    random = np.random.default_rng(seed)
    width, height = random.integers(1, 120, 2).tolist()
    size = int(random.integers(1, width + 1)), int(random.integers(1, height + 1))
    padded = rig.noise(width + 5, height, seed)
    for image in (padded[:, :width], padded[:, :width, 0], padded[::-1, :width, ::-1]):
        np.testing.assert_allclose(resized(image, size), plain_area(image, *size), atol=2.5)


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("size", [(1, 1), (7, 3), (300, 2), (2000, 5), (1000, 900)])
def test_a_plain_picture_stays_plain_at_any_size(size, level):
    scaled = resized(np.full((900, 1000, 3), level, np.uint8), size)
    assert scaled.shape == (size[1], size[0], 3) and (scaled == level).all()


def test_the_result_is_never_the_callers_own_array():
    image = rig.noise(8, 6)
    assert not np.shares_memory(resized(image, (8, 6)), image)


@pytest.mark.parametrize(
    "layout", ["yuv420p", "yuvj420p", "yuv444p", "yuyv422", "nv12", "yuv420p10le", "rgb24", "gray"]
)
@pytest.mark.parametrize("size", [(20, 15), (100, 75)])
@pytest.mark.parametrize("matrix", ["ITU601", "ITU709"])
def test_a_decoded_frame_of_any_layout_gives_the_arrays_pixels(layout, size, matrix):
    image = cv2.resize(rig.noise(4, 3) // 2 + 60, (200, 150))
    image = image[..., [0, 0, 0]].copy() if layout == "gray" else image
    full = "JPEG" if layout in ("yuvj420p", "rgb24", "gray") else "MPEG"
    picture = av.VideoFrame.from_ndarray(image, "bgr24")
    picture = picture.reformat(format=layout, dst_colorspace=matrix, dst_color_range=full)
    frame, plain = DecodedFrame(picture, 0, 1, VideoReformatter()), ArrayFrame(image, 0)
    np.testing.assert_allclose(frame.bgr(size), plain.bgr(size).astype(int), atol=5)
    np.testing.assert_allclose(frame.grey(size), plain.grey(size).astype(int), atol=3)


def test_a_large_jpeg_is_decoded_smaller_and_shows_the_same(tmp_path):
    image = cv2.resize(rig.noise(8, 6), (2000, 1500))
    cv2.imwrite(str(tmp_path / "a.jpg"), image)
    (frame,) = read_frames(tmp_path / "a.jpg")
    assert frame.size == (1000, 750)
    assert abs(frame.bgr((320, 240)).astype(int) - resized(image, (320, 240))).mean() < 1.5
