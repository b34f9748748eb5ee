import csv
from itertools import islice, pairwise

import av
import cv2
import numpy as np
import pytest

from egolog.errors import EgologError
from egolog_trainer.demo.canvas import placement
from egolog_trainer.demo.footage import write_labels, write_take
from egolog_trainer.demo.room import CAFE
from egolog_trainer.demo.script import GESTURES
from egolog_trainer.demo.sprites import object_sprite
from egolog_trainer.demo.take import BLUE_GLOVE, OBJECTS, RATE, SIZE, SPARE_OBJECT, Take


def spans_of(take, kind):
    return [span for span in take.spans if span.kind == kind]


def picture_at(take, time):
    return next(islice(take.frames(), round(time * RATE), None)).image


def glove_mask(picture):
    return cv2.inRange(cv2.cvtColor(picture, cv2.COLOR_BGR2HSV), (98, 125, 120), (110, 170, 255))


def test_drawing_a_part_equals_blending_the_whole_picture():
    rng = np.random.default_rng(0)
    sprite = object_sprite("mug")
    for _ in range(20):
        picture = rng.integers(256, size=(120, 160, 3), dtype=np.uint8)
        place = placement(rng.uniform(-80, 220, 2), rng.uniform(0, 6), rng.uniform(1, 1.4))
        whole = place @ placement(np.negative(sprite.origin))
        layer = cv2.warpAffine(sprite.pixels, whole[:2], (160, 120)).astype(float)
        expected = picture * (1 - layer[..., 3:] / 255) + layer[..., :3]
        sprite.draw(picture, place)
        assert np.abs(picture - expected.clip(0, 255)).max() <= 3


def test_the_arguments_alone_decide_the_picture():
    picture = picture_at(Take(1), 4)
    assert np.array_equal(picture, picture_at(Take(1), 4))
    for other in (Take(2), Take(1, room=CAFE), Take(1, hand=BLUE_GLOVE)):
        assert (cv2.absdiff(picture, picture_at(other, 4)).max(axis=2) > 20).mean() > 0.03


@pytest.mark.parametrize("seed", range(10))
def test_each_object_is_handled_once_with_a_gesture_near_the_centre(seed):
    take = Take(seed)
    objects, activities = spans_of(take, "object"), spans_of(take, "activity")
    assert sorted(span.label for span in objects) == sorted(OBJECTS)
    assert {span.label for span in activities} == set(GESTURES)
    for held, gesture in zip(objects, activities, strict=True):
        assert 0 < held.start < gesture.start < gesture.end < held.end < take.duration
        assert 2 <= gesture.end - gesture.start <= 4
        for time in np.linspace(gesture.start, gesture.end, 9):
            centre = np.reshape(take.box(time), (2, 2)).mean(axis=0)
            assert np.abs(centre - 0.5).max() < 0.3
    for earlier, later in pairwise(objects):
        assert later.start - earlier.end > 2
        assert take.box(earlier.end + 1) is None


def test_any_object_goes_with_any_gesture():
    takes = [Take(seed) for seed in range(20)]
    pairs = {
        (held.label, gesture.label)
        for take in takes
        for held, gesture in zip(spans_of(take, "object"), spans_of(take, "activity"), strict=True)
    }
    assert len(pairs) == len(OBJECTS) * len(GESTURES)


def test_the_box_follows_the_object_in_the_picture():
    take = Take(3, objects=["apple"], room=CAFE, hand=BLUE_GLOVE)
    (held,) = spans_of(take, "object")
    for frame in (frame for frame in take.frames() if held.start <= frame.time <= held.end):
        blue, green, red = cv2.split(frame.image.astype(np.int16))
        y, x = np.nonzero((red > 120) & (red > 3 * green) & (red > 3 * blue))
        left, top, right, bottom = np.multiply(take.box(frame.time), SIZE * 2)
        inside = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
        assert inside.mean() > 0.95
        assert inside.sum() > 0.4 * (right - left) * (bottom - top)


def test_without_objects_the_hand_comes_and_goes_empty():
    take = Take(4, objects=[], hand=BLUE_GLOVE)
    shown = [glove_mask(frame.image).mean() / 255 for frame in take.frames()]
    assert take.spans == ()
    assert take.box(take.duration / 2) is None
    assert shown[0] < 0.005 < 0.03 < max(shown)


def test_the_spare_object_is_handled_on_request_and_unknown_ones_are_refused():
    assert SPARE_OBJECT not in OBJECTS
    assert spans_of(Take(0, objects=[SPARE_OBJECT]), "object")[0].label == SPARE_OBJECT
    with pytest.raises(EgologError, match="no 'kettle'; it has mug"):
        Take(0, objects=["kettle"])


def test_a_written_take_decodes_to_its_frames(tmp_path):
    take = Take(5, objects=["book"])
    write_take(take, tmp_path / "take.mp4")
    with av.open(tmp_path / "take.mp4") as video:
        for decoded, frame in zip(video.decode(video=0), take.frames(), strict=True):
            assert decoded.time == pytest.approx(frame.time, abs=0.002)
            assert cv2.absdiff(decoded.to_ndarray(format="bgr24"), frame.image).mean() < 6


def test_the_label_table_has_relative_paths_and_one_group_a_take(tmp_path):
    takes = {tmp_path / "a" / "1.mp4": Take(1), tmp_path / "b" / "1.mp4": Take(2, objects=[])}
    write_labels(takes, tmp_path / "labels.csv")
    with (tmp_path / "labels.csv").open(newline="") as file:
        *rows, empty = csv.DictReader(file)
    for row, span in zip(rows, Take(1).spans, strict=True):
        assert (row["file"], row["group"]) == ("a/1.mp4", "a/1")
        assert (row["kind"], row["label"]) == (span.kind, span.label)
        times = float(row["start"]), float(row["end"])
        assert times == pytest.approx((span.start, span.end), abs=0.006)
    assert (empty["file"], empty["kind"], empty["group"]) == ("b/1.mp4", "reviewed", "b/1")
