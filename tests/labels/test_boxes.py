import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import toys
from egolog.errors import EgologError
from egolog_trainer.demo.take import RATE, Take
from egolog_trainer.evaluation.outcomes import cross_validate
from egolog_trainer.labels import read_labels
from egolog_trainer.labels.recording import Recording, TimedBox
from egolog_trainer.recipes import load_recipe
from egolog_trainer.workers import no_progress

HEADER = "file,start,end,kind,label,group,box\n"
LABELS = "a.mp4,1,2,object,mug,p01,\nb.png,,,object,mug,,\n"
BOXED = "pools.focus.cues=[boxes]"


@pytest.fixture
def read(tmp_path):
    toys.write_video(tmp_path / "a.mp4", toys.frames(seconds=3))
    toys.write_still(tmp_path / "b.png", toys.picture())

    def read(*texts):
        tables = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for table, text in zip(tables, texts, strict=True):
            table.write_text(HEADER + text)
        return read_labels(tables)

    return read


def test_boxes_are_read_and_change_nothing_else(read, caplog):
    boxes = (
        'a.mp4,2,3.5,Box,MUG,p02,"0,25  0 1 0,5"\n'
        "a.mp4,0,2.5,box,MUG,,0.1 0.2 0.3 0.4\n"
        "b.png,,,box,kettle,p03,0 0 1 1\n"
    )
    video, still = boxed = read(LABELS + boxes)
    assert video.boxes == (
        TimedBox(0, 2.5, (0.1, 0.2, 0.3, 0.4)),
        TimedBox(2, 3, (0.25, 0, 1, 0.5)),
    )
    assert still.boxes == (TimedBox(0, math.inf, (0, 0, 1, 1)),)
    assert [replace(recording, boxes=()) for recording in boxed] == read(LABELS)
    assert read(boxes, LABELS, boxes) == boxed
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0,1,box,,,", "column named box"),
        ("0,1,box,,,0.1 0.2 0.3", "left, top, right and bottom"),
        ('0,1,box,,,"0.1,0.2,0.3,0.4"', "spaces between"),
        ("0,1,box,,,10 20 300 400", "not pixels"),
        ("0,1,box,,,-0.1 0 1 1", "leaves the frame"),
        ("0,1,box,,,nan 0 1 1", "leaves the frame"),
        ("0,1,box,,,0.5 0.5 0.2 0.2", "not a size"),
        ("0,1,object,mug,,0 0 1 1", "row of its own"),
        ("1,1,box,,,0 0 1 1", "give it a length"),
        ("8,9,box,,,0 0 1 1", "past the end"),
    ],
)
def test_a_bad_box_is_refused_with_its_row(row, cause, read):
    with pytest.raises(EgologError, match=rf"^.*0\.csv, row 4: .*{cause}.*$"):
        read(f"{LABELS}a.mp4,{row}\n")


def test_boxes_bring_in_no_file(read, caplog):
    box = "absent.mp4,0,1,box,,,0 0 1 1\n"
    assert read(LABELS, box) == read(LABELS)
    assert "absent.mp4 has no labels, so its boxes are ignored" in caplog.text
    with pytest.raises(EgologError, match="only boxes"):
        read(box)


def test_boxes_at_matches_a_plain_search_of_100_000(tmp_path):
    random = np.random.default_rng(0)
    times = np.cumsum(random.integers(1, [3000, 4], (100_000, 2)), axis=1).tolist()
    boxes = tuple(TimedBox(*span, (n, 0, 1, 1)) for n, span in enumerate(times))
    recording = Recording(tmp_path, "", 3000, (), frozenset(), boxes=boxes)
    for time in (0, 1, 77, 77.5, 3001, 4000):
        assert recording.boxes_at(time) == [b.edges for b in boxes if b.start <= time < b.end]


def test_the_demo_writes_its_true_boxes(demo):
    boxed = read_labels([demo.folder / "labels.csv", demo.folder / "boxes.csv"])
    assert all(recording.boxes for recording in boxed)
    take = Take(1)
    for time in np.arange(round(take.duration * RATE)) / RATE:
        truth = take.box(time)
        np.testing.assert_allclose(boxed[0].boxes_at(time), [truth] if truth else [], atol=1e-4)


def test_true_boxes_beat_no_weighting(toy, tmp_path):
    """Each picture shows both squares, and only its box says which one is handled."""
    rows = []
    for number in range(24):
        order = ["red", "green"][:: 1 if number // 2 % 2 else -1]
        image = np.hstack([toys.picture(colour, number) for colour in order])
        toys.write_still(tmp_path / f"{number}.png", image)
        side = number % 2
        rows.append(f"{number}.png,,,object,{order[side]},{number // 8},\n")
        rows.append(f"{number}.png,,,box,,,{0.17 + side / 2} 0.29 {0.33 + side / 2} 0.71\n")
    (tmp_path / "labels.csv").write_text(HEADER + "".join(rows))
    recipes = [load_recipe(str(toy.recipe), [cues]) for cues in (BOXED, "pools.focus.cues=[]")]
    results = cross_validate(read_labels([tmp_path / "labels.csv"]), recipes, 3, "map", no_progress)
    boxed, plain = (
        average_precision_score(
            [outcome.recording.spans[0].label == "green" for outcome in outcomes],
            [outcome.scores["object"].scores[0, 0] for outcome in outcomes],
        )
        for outcomes in results
    )
    assert boxed > 0.95
    assert plain < 0.75


def test_the_cue_is_refused_in_training_and_without_boxes(toy, tmp_path):
    words = "-o", tmp_path / "model.safetensors", "--preset", toy.recipe, "--set", BOXED
    assert "a camera has no boxes" in toys.refusal("train", toy.labels, *words)
    assert not (tmp_path / "model.safetensors").exists()
    recipe = load_recipe(str(toy.recipe), [BOXED])
    with pytest.raises(EgologError, match="needs rows of kind box"):
        cross_validate(read_labels([toy.labels]), [recipe], 2, "map", no_progress)
