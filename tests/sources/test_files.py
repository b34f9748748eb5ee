import struct
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from egolog.errors import EgologError
from egolog.sources.arrays import ArrayFrame
from egolog.sources.files import duration, is_still, media_files, read_frames
from egolog.sources.writer import VideoWriter

RED = (30, 40, 200)
KR_KB = {601: (0.299, 0.114), 709: (0.2126, 0.0722)}


def texture(seed, size=(96, 64)):
    coarse = np.random.default_rng(seed).integers(30, 225, (8, 12, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_LINEAR)


def encode(path, images, codec="libx264", stamps=None, prepare=None, options=None, muxer=None):
    """Write synthetic pictures at 10 fps, without the writer under test."""
    frames = [
        image if isinstance(image, av.VideoFrame) else av.VideoFrame.from_ndarray(image, "bgr24")
        for image in images
    ]
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, rate=10, options=options)
        stream.codec_context.width, stream.codec_context.height = frames[0].width, frames[0].height
        stream.codec_context.thread_count = 1
        if prepare:
            prepare(stream)
        for frame, stamp in zip(frames, stamps or range(len(frames)), strict=True):
            frame.pts, frame.time_base = stamp, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def fading(count):
    return [np.full((64, 96, 3), 40 + 5 * index, np.uint8) for index in range(count)]


def times(path):
    return [frame.time for frame in read_frames(path)]


def difference(a, b):
    return np.abs(a.astype(int) - b)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "h264", "flv"])
def test_reordered_frames_get_their_true_times(tmp_path, suffix, caplog):
    path = encode(tmp_path / f"a.{suffix}", fading(20), options={"bf": "3", "b_strategy": "0"})
    frames = list(read_frames(path))  # pixels must outlive the file
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 10)
    assert [f.bgr((8, 8)).mean() for f in frames] == pytest.approx(40 + 5 * np.arange(20), abs=2.4)
    assert duration(path) == pytest.approx(2.0)
    assert not caplog.records


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp4", "mpeg4"), ("mkv", "libx264"), ("ts", "libx264")]
)
def test_uneven_times_count_from_the_first_frame(tmp_path, suffix, codec):
    stamps = [50, 51, 52, 60, 61, 90, 91, 92]
    path = encode(tmp_path / f"a.{suffix}", fading(8), codec, stamps)
    assert times(path) == pytest.approx((np.array(stamps) - 50) / 10)
    assert duration(path) == pytest.approx(4.3)


def test_dropped_frames_in_an_avi_keep_their_gap(tmp_path):
    path = encode(tmp_path / "a.avi", fading(4), "mpeg4", [0, 1, 7, 8])
    assert times(path) == pytest.approx([0, 0.1, 0.7, 0.8])
    assert duration(path) == pytest.approx(0.9)


def test_time_runs_on_when_the_clock_restarts(tmp_path):
    path = encode(tmp_path / "a.ts", fading(30))
    path.write_bytes(path.read_bytes() * 2)
    assert times(path) == pytest.approx(np.arange(60) / 10)
    assert duration(path) == pytest.approx(6.0)


@pytest.mark.parametrize("turns", range(4))
def test_rotated_video_is_upright(tmp_path, turns):
    image = texture(0)
    path = encode(tmp_path / "a.mp4", [image], prepare=lambda s: s.set_display_rotation(90 * turns))
    upright = ArrayFrame(np.ascontiguousarray(np.rot90(image, turns)), 0)
    (frame,) = read_frames(path)
    assert frame.size == upright.size
    picture = frame.bgr((30, 20))
    assert picture.flags.c_contiguous
    assert difference(picture, upright.bgr((30, 20))).mean() < 6


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    (frame,) = read_frames(encode(tmp_path / "a.mp4", [texture(0)], prepare=widen))
    assert frame.size == (128, 64)


@pytest.mark.parametrize(
    ("matrix", "tag", "full", "width"),
    [
        (601, 6, False, 64),
        (601, 6, True, 64),
        (709, 1, False, 64),
        (709, 1, True, 64),
        (601, 6, False, 1280),
        (601, 2, False, 64),
        (709, 2, False, 1280),
    ],
)
def test_colours_follow_the_range_and_matrix(tmp_path, matrix, tag, full, width):
    (kr, kb), (b, g, r) = KR_KB[matrix], np.array(RED) / 255
    y = kr * r + (1 - kr - kb) * g + kb * b
    chroma = 128 + np.array([(b - y) / (1 - kb), (r - y) / (1 - kr)]) * (127.5 if full else 112)
    values = np.round([255 * y if full else 16 + 219 * y, *chroma])
    planes = np.repeat(values, [width * 32, width * 8, width * 8]).astype(np.uint8)
    picture = av.VideoFrame.from_ndarray(planes.reshape(48, width), "yuv420p")

    def describe(stream):
        stream.codec_context.colorspace = picture.colorspace = tag
        stream.codec_context.color_range = picture.color_range = 2 if full else 1

    path = encode(tmp_path / "a.mp4", [picture], prepare=describe, options={"qp": "0"})
    (frame,) = read_frames(path)
    assert difference(frame.bgr((16, 8)), RED).max() <= 1


@pytest.mark.parametrize("seed", range(4))
def test_scaling_is_free_of_aliasing(tmp_path, seed):
    """Even on white noise, the result is on average within 3 levels of area scaling."""
    random = np.random.default_rng(seed)
    noise = np.repeat(random.integers(0, 256, (360, 640, 1), np.uint8), 3, axis=2)
    (frame,) = read_frames(encode(tmp_path / "a.mp4", [noise], options={"qp": "0"}))
    size = int(random.integers(60, 330)), int(random.integers(40, 190))
    expected = ArrayFrame(noise, 0).bgr(size)
    assert difference(frame.bgr(size), expected).mean() < 3
    assert difference(cv2.resize(noise, size), expected).mean() > 10  # what aliasing looks like


def test_interlaced_fields_are_blended(tmp_path):
    comb = np.full((64, 96, 3), 50, np.uint8)
    comb[::2] = 200
    path = encode(tmp_path / "a.ts", [comb] * 3, options={"x264-params": "tff=1"})
    assert difference(next(read_frames(path)).bgr((24, 16)), 125).max() <= 4


@pytest.mark.parametrize(
    ("name", "size", "count", "last"),
    [
        ("camera/canon_mjpeg.avi", (640, 480), 78, 2.567),
        ("camera/fuji_blank_datetime.jpg", (121, 81), 1, 0),
        ("camera/iphone_hlg10_editlist_vfr.mp4", (1080, 1920), 77, 2.535),
        ("camera/pixel_vfr_rot90_two_tracks.mp4", (768, 1024), 58, 2.101),
        ("camera/sony_a7m3_interlaced.mts", (1920, 1080), 13, 0.48),
        ("camera/vp8.webm", (480, 270), 901, 30.0),
        ("gtea/S2_Cheese_C1.mp4", (720, 405), 634, 42.2),
    ],
)
def test_files_from_real_cameras(shared_data, caplog, name, size, count, last):
    found = []
    for frame in read_frames(shared_data / name):
        found.append(frame.time)
    assert (frame.size, len(found), found[0]) == (size, count, 0)
    assert (np.diff(found) > 0).all()
    assert found[-1] == pytest.approx(last, abs=0.001)
    assert -0.001 < duration(shared_data / name) - found[-1] < 0.07
    small = (size[0] * 2 // 7, size[1] * 2 // 7)
    error = difference(frame.bgr(small), ArrayFrame(frame.bgr(size), 0).bgr(small))
    assert error.mean() < 1.5
    assert np.percentile(error, 99) <= (10 if "hlg" in name else 5)  # it is mapped after scaling
    assert not caplog.records


def test_tags_in_another_encoding_do_not_matter(tmp_path):
    path = encode(tmp_path / "a.avi", fading(2), prepare=lambda s: s.metadata.update(title="cafe"))
    assert b"cafe" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert times(path) == [0, 0.1]


def test_a_still_is_one_upright_frame(tmp_path):
    image = texture(1)
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    path = tmp_path / "чашка é.JPG"
    path.write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    (frame,) = read_frames(path)
    assert (is_still(path), frame.time, duration(path)) == (True, 0, 0)
    assert difference(frame.bgr(frame.size), np.rot90(image, -1)).mean() < 6


def test_stills_do_not_load_ffmpeg(tmp_path):
    cv2.imencode(".png", texture(0))[1].tofile(tmp_path / "a.png")
    code = (
        "import sys, pathlib; from egolog.sources.files import read_frames;"
        "list(read_frames(pathlib.Path('a.png'))); print('av' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"False"


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_cut_file_gives_what_decodes_and_says_so(tmp_path, caplog, suffix):
    muxer = {"movflags": "faststart"} if suffix == "mp4" else None
    images = [texture(seed) for seed in range(60)]
    path = encode(tmp_path / f"cut.{suffix}", images, "mpeg4", muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    found = times(path)
    assert 20 < len(found) < 45
    assert duration(path) == pytest.approx(found[-1] + 0.1, abs=0.11)
    (record,) = caplog.records
    assert (record.name, record.levelname) == ("egolog", "WARNING")
    assert f"cut.{suffix}: cut off" in record.message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", None, "no such file"),
        ("a.mp4", b"", "empty"),
        ("a.jpg", b"", "empty"),
        ("a.mp4", b"not a video", "cannot be decoded"),
        ("a.h264", b"not a video", "decoded"),
        ("a.jpg", b"not a picture", "damaged"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(EgologError, match=f"{name}: .*{cause}"):
        times(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile a.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_is_not_followed(tmp_path, name, text):
    encode(tmp_path / "a.ts", fading(10))
    (tmp_path / name).write_text(text)
    with av.open(str(tmp_path / name)) as followed:
        assert next(followed.decode(video=0)).width == 96
    with pytest.raises(EgologError, match="cannot be decoded"):
        times(tmp_path / name)


@pytest.mark.parametrize("name", ["кухня 台所 %03d #1?.mp4", "concat:a.mp4"])
def test_any_name_is_just_a_file(tmp_path, monkeypatch, name):
    if sys.platform == "win32" and ":" in name:
        pytest.skip("Windows has no colons in file names")
    monkeypatch.chdir(tmp_path)
    path = Path(name.replace("?", "") if sys.platform == "win32" else name)
    with VideoWriter(path, size=(96, 64), rate=10) as out:
        out.write(texture(0), 0)
    assert times(path) == [0]


def test_folders_expand_and_what_is_missing_stays_to_be_reported(tmp_path):
    for name in ["d/b.MP4", "d/a/c.jpg", "d/._b.mp4", "d/.cache/x.mp4", "d/n.txt", "e/n.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = media_files([tmp_path / name for name in ["gone.mp4", "d", "d/b.MP4", "e"]])
    assert found == [tmp_path / name for name in ["gone.mp4", "d/a/c.jpg", "d/b.MP4", "e"]]
    with pytest.raises(EgologError, match="no videos or pictures"):
        times(found[-1])


def test_the_writer_keeps_times_and_colours(tmp_path):
    stamps = [0, 0.05, 0.3, 0.31, 2.0]
    with VideoWriter(tmp_path / "a.mp4", size=(95, 63), rate=15) as out:
        for time in stamps:
            out.write(np.full((63, 95, 3), RED, np.uint8), time)
        with pytest.raises(ValueError, match="must increase"):
            out.write(texture(0), 1.0)
    frames = list(read_frames(tmp_path / "a.mp4"))
    assert [frame.time for frame in frames] == pytest.approx(stamps)
    assert frames[-1].size == (96, 64)
    assert difference(frames[-1].bgr((8, 8)), RED).max() <= 3


def test_the_writer_names_a_place_it_cannot_write(tmp_path):
    with pytest.raises(EgologError, match=r"a\.mp4: cannot be written"):
        VideoWriter(tmp_path / "absent" / "a.mp4", size=(96, 64), rate=15)


def test_proxies_and_litter_are_skipped_even_when_named(tmp_path):
    names = ["._GH010001.MP4", "GH010001.MP4", "GH010001.THM", "GL010001.LRV"]
    paths = [tmp_path / name for name in names]
    for path in paths:
        path.touch()
    assert media_files(paths) == media_files([tmp_path]) == [paths[1]]
    with pytest.raises(EgologError, match=r"GL010001\.LRV: only a proxy"):
        media_files(paths[2:])


def with_sps(path, columns, rows):
    """Make a raw stream whose header states this many macroblocks and, like raspivid's, no rate."""
    encode(path, fading(6), options={"profile": "baseline"})
    stream = path.read_bytes()
    sizes = "".join(f"{n:0{2 * n.bit_length() - 1}b}" for n in (columns, rows))
    bits = f"11011001000{sizes}11001"  # the fields around the size, as x264 sets them
    padded = bits + "0" * (-len(bits) % 8)
    header = stream[:8] + int(padded, 2).to_bytes(len(padded) // 8)
    path.write_bytes(header + stream[stream.index(b"\0\0\0\1", 4) :])
    return path


def test_a_raw_stream_without_a_rate_is_timed_as_a_pi_records_and_says_so(tmp_path, caplog):
    path = with_sps(tmp_path / "a.h264", 6, 4)
    assert times(path) == pytest.approx(np.arange(6) / 30)
    assert duration(path) == pytest.approx(0.2)
    assert caplog.messages == [f"{path}: states no frame rate; timed at 30 frames a second"]


@pytest.mark.parametrize("size", [(3840, 2160), (2160, 3840)])
def test_4k_lying_and_standing(tmp_path, size):
    path = encode(tmp_path / "a.mp4", [texture(0, size)], options={"preset": "ultrafast"})
    (frame,) = read_frames(path)
    assert frame.size == size
    assert difference(frame.bgr((96, 64)), texture(0)).mean() < 6


def test_a_video_of_huge_frames_is_refused_by_its_header(tmp_path):
    with pytest.raises(EgologError, match=r"a\.h264: .*8000×8000 are over the limit of 40 mega"):
        times(with_sps(tmp_path / "a.h264", 500, 500))


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_still_is_refused_by_its_header(tmp_path, side, recwarn):
    jpeg = cv2.imencode(".jpg", texture(0))[1].tobytes()
    path = tmp_path / "a.jpg"
    path.write_bytes(jpeg.replace(struct.pack(">HH", 64, 96), struct.pack(">HH", side, side), 1))
    with pytest.raises(EgologError, match=r"a\.jpg: .* over the limit of 120 megapixels"):
        times(path)
    assert not recwarn
