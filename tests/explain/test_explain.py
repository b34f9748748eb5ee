import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import pytest

import toys
from egolog import Findings, load_model, recognise_file
from egolog.explain.drawing import BRIGHT, WARNING, TextRenderer, label_colours
from egolog.explain.event_strip import EventStrip
from egolog.explain.result_index import ResultIndex
from egolog.explain.saliency_overlay import SaliencyOverlay
from egolog.recognition.histograms import Aligner
from egolog.recognition.recogniser import recognise
from egolog.schema.events import Coverage, Event
from egolog.sources.files import read_frames
from toys import refusal, succeed

GREEK_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


@pytest.fixture(scope="module")
def model(toy):
    return load_model(toy.model)


def shows(image, colour, least=200):
    return np.count_nonzero(abs(image.astype(int) - colour).max(axis=2) < 14) >= least


def pages(toy, video):
    succeed("explain", toy.model, video, "-o", video.with_name("out.mp4"))
    return {round(f.time, 2): f.bgr(f.size) for f in read_frames(video.with_name("out.mp4"))}


def test_the_story_holds_the_recognisers_scores_and_events(toy, model):
    stream = list(recognise_file(model, toy.video))
    results = ResultIndex(model, stream)
    for step in (step for findings in stream for step in findings.scores):
        best = sorted(step.by_label.items(), key=lambda item: -item[1])
        assert results.top_scores(step.kind, step.time) == best
    assert results.top_scores("object", 0.01) == results.top_scores("object", 99) == []
    labels = [{event.label for event in results.events_at(time)} for time in (3, 6, 9)]
    assert labels == [{"red", "sliding"}, set(), {"green", "lifting"}]


def test_an_event_that_a_stall_ends_is_not_shown_through_it(model):
    cut, still = Event("object", "red", 1, 5, 1), Event("object", "red", 9, 9, 1)
    results = ResultIndex(model, [Findings([cut, still], [], [Coverage("stalled", 5, 9)])])
    assert [results.events_at(time) for time in (4.9, 5, 9)] == [[cut], [], [still]]


@pytest.mark.parametrize(
    ("pool", "names"), [("focus", {"surf", "colour"}), ("moving", {"hog", "hof", "mbh"})]
)
def test_the_dots_are_the_patches_that_the_recogniser_counts(pool, names, demo, monkeypatch):
    """`moving` weights channels of three scales, and the layout, which has no patches."""
    model, frames = load_model(demo.model), list(islice(read_frames(demo.video), 30))
    counted, push = {}, Aligner.push

    def spy(self, view, blocks):
        counted[view.time] = {
            name: np.vstack([block.centres / view.size for block in blocks if block.name == name])
            for name in names & {block.name for block in blocks}
        }
        return push(self, view, blocks)

    monkeypatch.setattr(Aligner, "push", spy)
    list(recognise(model, frames))
    overlay = SaliencyOverlay(model, pool)
    for frame in frames:
        overlay.push(frame)
        np.testing.assert_equal(overlay.patches, counted[overlay.step_time])
    assert overlay.patches.keys() == names
    shaded = overlay.shade(np.zeros((480, 640, 3), np.uint8))
    across, down = (np.vstack([*overlay.patches.values()]) * (640, 480)).astype(int).T
    assert len(across) > 100
    assert (shaded[down, across, 0] == 255).all()
    assert np.count_nonzero(shaded[..., 0] == 255) <= 4 * len(across)


def test_each_pool_glows_where_it_is_salient(demo):
    model, frame = load_model(demo.model), next(read_frames(demo.video))
    assert SaliencyOverlay(model).pool == "focus"
    maps = []
    for pool in ("focus", "scene"):
        overlay = SaliencyOverlay(model, pool)
        overlay.push(frame)
        red = cv2.medianBlur(overlay.shade(np.zeros((540, 960, 3), np.uint8))[..., 2], 7)
        maps.append(cv2.resize(overlay.saliency, (960, 540)).ravel())
        assert np.corrcoef(red.ravel(), maps[-1])[0, 1] > 0.98
    assert np.corrcoef(maps)[0, 1] < 0.98


def test_a_video_shows_its_events_and_a_stall_at_their_times(toy, model, tmp_path, egolog_home):
    script = [(1, 3, "red", "sliding")]
    pairs = [(image, time + 3 * (time > 4.45)) for image, time in toys.frames(script, seconds=5)]
    drawn = pages(toy, toys.write_video(tmp_path / "in.mp4", pairs))
    assert list(drawn) == [round(time, 2) for _, time in pairs]
    colours = label_colours(ResultIndex(model, []).labels)
    wanted = {"red": colours["object", "red"], "green": colours["object", "green"]}
    wanted["stalled"] = WARNING
    badges = {
        time: [name for name, colour in wanted.items() if shows(drawn[time][:50, :60], colour)]
        for time in (0, 2, 4.4, 7.9)
    }
    assert badges == {0: [], 2: ["red"], 4.4: ["stalled"], 7.9: []}
    assert not egolog_home.exists()


def test_dark_frames_have_a_badge_and_neither_glow_nor_dots(toy, tmp_path):
    pairs = [(image * (3 <= time < 4), time) for image, time in toys.frames(seconds=7)]
    drawn = pages(toy, toys.write_video(tmp_path / "in.mp4", pairs))
    for time, dark in {0: True, 3.6: False, 6: True}.items():
        assert shows(drawn[time][:50, :60], WARNING) == dark
        assert (drawn[time][100:600, 100:-100].max() < 20) == dark


@pytest.mark.parametrize("size", [(96, 170), (1922, 1081), (800, 20), (16, 300)])
def test_any_shape_of_video_fits(size, toy, tmp_path):
    video = toys.write_video(tmp_path / "in.mp4", toys.frames(seconds=0.2), size)
    height, width, _ = pages(toy, video)[0.1].shape
    assert 640 <= width <= 960
    assert height <= 960


def test_a_still_gives_a_png_with_the_base_install_alone(toy, model, tmp_path):
    still, out = toys.write_still(tmp_path / "é.jpg", toys.picture("green")), tmp_path / "é.png"
    extras = "egolog_trainer", "sklearn", "scipy", "joblib", "matplotlib"
    code = f"import sys; sys.modules |= dict.fromkeys({extras}); import egolog.__main__"
    code += "; from egolog.commands.main import main; main()"
    subprocess.run([sys.executable, "-c", code, "explain", toy.model, still, "-o", out], check=True)
    assert out.read_bytes().startswith(b"\x89PNG")
    page = cv2.imdecode(np.fromfile(out, np.uint8), cv2.IMREAD_COLOR)
    green = label_colours(ResultIndex(model, []).labels)["object", "green"]
    assert shows(page[640:], green, least=1500)  # most of a score's bar


def test_the_timeline_places_events_lapses_and_the_cursor(model):
    events = [Event("object", "red", 10, 50, 1), Event("object", "green", 40, 40.001, 1)]
    results = ResultIndex(model, [Findings(events, [], [Coverage("dark", 80, 100)])])
    timeline = EventStrip(results, 100, 565, TextRenderer())  # 5 pixels a second, from 64
    strip = np.zeros((timeline.height, 565, 3), np.uint8)
    timeline.draw(strip, 60)
    colours = label_colours(results.labels)

    def extent(colour):
        across = np.nonzero((strip == colour).all(axis=2).sum(axis=0) > 15)[0]
        return (np.array([across.min(), across.max()]) - 64) / 5

    np.testing.assert_allclose(extent(colours["object", "red"]), [10, 50], atol=0.5)
    np.testing.assert_allclose(extent(colours["object", "green"]), [40, 40], atol=0.5)
    np.testing.assert_allclose(extent(WARNING), [80, 100], atol=0.5)
    np.testing.assert_allclose(extent(BRIGHT), [60, 60], atol=0.5)


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        *((label, label) for label in ("Łyżka?", "чайник", "إبريق", "قهوة", "קומקום")),
        ("cafe\u0301", "café"),
        ("水壶", "ShuiHu"),
        ("τσάι", "tsai"),
        ("ấm trà", "am tra"),
        ("a\nb\x00\udc80", "a b"),
    ],
)
def test_labels_stay_legible(label, shown):
    assert TextRenderer().legible(label) == shown


def test_a_font_keeps_its_script():
    assert TextRenderer(GREEK_FONT).legible("τσάι") == "τσάι"


@pytest.mark.parametrize("text", ["making a very large pot of tea " * 9, "إبريق الشاي الكبير جدا"])
def test_long_text_keeps_to_its_room(text):
    image = np.zeros((30, 400, 3), np.uint8)
    TextRenderer().write(image, text, (100, 20), 16, (255, 255, 255), 80)
    across = np.nonzero(image)[1]
    assert 99 <= across.min() < 110
    assert 150 < across.max() <= 181


def test_mistakes_get_one_line_and_nothing_is_lost(toy, tmp_path):
    video, out = Path(shutil.copy(toy.video, tmp_path / "in.mp4")), tmp_path / "out.mp4"
    model, bad = shutil.copy(toy.model, tmp_path / "model.mp4"), tmp_path / "bad.jpg"
    (tmp_path / "link.mp4").hardlink_to(video)
    for path in (out, bad, tmp_path / "out.png"):
        path.write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for words, cause in [
        ([video, "-o", video], "one of the inputs"),
        ([video, "-o", tmp_path / "link.mp4"], "one of the inputs"),
        ([video, "-o", model], "one of the inputs"),
        ([video, "-o", tmp_path / "out.png"], "in a .mp4 file"),
        ([video, "-o", tmp_path / "absent" / "out.mp4"], "cannot be written"),
        ([video, "-o", out, "--pool", "hands"], "no pool 'hands'; it has focus"),
        ([video, "-o", out, "--font", bad], "not a TrueType"),
        ([tmp_path, "-o", out], "a folder"),
        ([tmp_path / "absent.mp4", "-o", out], "no such file"),
        ([bad, "-o", tmp_path / "out.png"], "damaged"),
    ]:
        assert cause in refusal("explain", model, *words)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_damage_is_reported_once(toy, tmp_path, caplog):
    data = bytearray(toys.write_video(tmp_path / "in.mp4", toys.frames(seconds=2)).read_bytes())
    middle = (data.index(b"mdat") + data.index(b"moov")) * 3 // 4
    data[middle : middle + 400] = b"\xff" * 400
    (tmp_path / "in.mp4").write_bytes(data)
    assert pages(toy, tmp_path / "in.mp4")
    assert caplog.text.count("cut off or damaged") == 1
