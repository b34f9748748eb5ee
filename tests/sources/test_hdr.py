import math

import av
import numpy as np
import pytest

from egolog.sources.files import read_frames
from egolog.sources.hdr import HLG, PQ, tone_mapped
from sources.test_files import encode

BT2020 = [(0.708, 0.292), (0.170, 0.797), (0.131, 0.046)]
BT709 = [(0.64, 0.33), (0.30, 0.60), (0.15, 0.06)]


def xyz(x, y):
    return np.array([x / y, 1, (1 - x - y) / y])


def to_xyz(primaries):
    columns = np.transpose([xyz(*primary) for primary in primaries])
    return columns * np.linalg.solve(columns, xyz(0.3127, 0.3290))


def signal_of(rgb, transfer):
    """Return the BT.2100 signal for BT.709 light, in which a white card is 1."""
    nits = 203 * np.linalg.solve(to_xyz(BT2020), to_xyz(BT709) @ rgb)
    if transfer == PQ:
        power = (nits / 10_000) ** (2610 / 16384)
        return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    scene = nits / 1000 * (to_xyz(BT2020)[1] @ nits / 1000) ** (-0.2 / 1.2)
    a = 0.17883277
    b, c = 1 - 4 * a, 0.5 - a * math.log(4 * a)
    return np.array([a * math.log(12 * e - b) + c if e > 1 / 12 else (3 * e) ** 0.5 for e in scene])


def shown(rgb, transfer):
    levels = np.round(255 * signal_of(rgb, transfer)).astype(np.uint8)
    return tone_mapped(levels[None, None, ::-1].copy(), transfer)[0, 0, ::-1].astype(int)


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_ordinary_light_comes_out_as_from_an_ordinary_camera(transfer):
    """The tolerance of 6 levels allows for the rounding of a deep colour's weakest channel."""
    for rgb in np.random.default_rng(0).uniform(0.03, 0.5, (200, 3)):
        assert shown(rgb, transfer) == pytest.approx(255 * rgb ** (1 / 2.4), abs=6)


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_highlights_keep_their_order_and_their_hue(transfer):
    greys = [shown(np.full(3, light), transfer)[0] for light in (1e-9, 0.5, 1, 2, 4)]
    assert greys == pytest.approx([0, 191, 226, 241, 248], abs=2)
    orange = (shown(np.array([3, 1.5, 0.6]), transfer) / 255) ** 2.4
    assert orange / orange[0] == pytest.approx([1, 0.5, 0.2], abs=0.03)


def test_a_ten_bit_hlg_video_is_mapped(tmp_path):
    light = np.array([0.45, 0.1, 0.05])
    r, g, b = signal_of(light, HLG)
    y = 0.2627 * r + 0.678 * g + 0.0593 * b
    values = np.round([64 + 876 * y, 512 + 896 * (b - y) / 1.8814, 512 + 896 * (r - y) / 1.4746])
    picture = av.VideoFrame(64, 32, "yuv420p10le")
    for plane, value in zip(picture.planes, values, strict=True):
        plane.update(np.full(plane.buffer_size // 2, value, "<u2").tobytes())

    def describe(stream):
        codec = stream.codec_context
        codec.pix_fmt = "yuv420p10le"
        for tagged in (codec, picture):
            tagged.colorspace, tagged.color_primaries, tagged.color_trc = 9, 9, HLG

    path = encode(tmp_path / "a.mp4", [picture], prepare=describe, options={"qp": "0"})
    (frame,) = read_frames(path)
    assert frame.bgr((16, 8))[4, 8, ::-1] == pytest.approx(255 * light ** (1 / 2.4), abs=3)
