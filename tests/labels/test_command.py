import itertools
import random

import pytest

import toys
from egolog.recognition.model_file import load_model
from egolog_trainer.labels import read_labels
from egolog_trainer.labels.recording import Recording, Span
from egolog_trainer.labels.summary import Summary

TABLE = """file,start,end,kind,label,group
a.mp4,0,4,activity,tea,ann
a.mp4,3,5,activity,[red]wash,ann
a.mp4,6,8,activity,tea,ann
gone/b.mp4,1,3.5,activity,Tea,bob
gone/c.mp4,1,2,object,mug,
"""


@pytest.fixture
def table(study):
    study.video("a.mp4", 10)
    return study.write("l.csv", TABLE)


def test_the_summary(table):
    lines = [" ".join(line.split()) for line in toys.succeed("labels", table).splitlines()]
    assert [line for line in lines if line] == [
        "3 files in 3 groups, 10 s of video",
        "kind label examples seconds files groups advice",
        "activity [red]wash 1 2.0 1 1 too thin to learn",
        "activity tea 3 8.5 2 2",
        "object mug 1 1.0 1 1 too thin to learn",
        "group files classes video (s) objects (s) activities (s)",
        "ann 1 2 10.0 0.0 7.0",
        "bob 1 1 0.0 2.5",
        "(each its own) 1 1 1.0 0.0",
        "kind label overlaps seconds",
        "activity [red]wash tea 1.0",
        "Missing: 2 files (see --media)",
        str(table.parent / "gone/b.mp4"),
        str(table.parent / "gone/c.mp4"),
    ]
    rows = toys.rows_of("labels", table)
    assert [(r["group"], r["seconds"]) for r in rows if r["label"] == "tea"] == [
        ("ann", 6),
        ("bob", 2.5),
    ]


def test_a_table_converted_without_its_videos_works_with_them(table, study):
    output = study.path("out/t.csv")
    toys.succeed("labels", table, "-o", output, "--merge", "*wash=wash", "--group", "c.*=cy")
    assert output.read_text().splitlines()[2:] == [
        "../a.mp4,3.0,5.0,activity,wash,ann",
        "../a.mp4,6.0,8.0,activity,tea,ann",
        "../gone/b.mp4,1.0,3.5,activity,tea,bob",
        "../gone/c.mp4,1.0,2.0,object,mug,cy",
    ]
    line = toys.refusal("train", output, "-o", study.path("m.safetensors"))
    assert "b.mp4: no such file, nor 1 more, which `egolog labels` lists" in line
    study.video("gone/b.mp4", 5)
    study.video("gone/c.mp4", 5)
    assert [recording.group for recording in read_labels([output])] == ["ann", "bob", "cy"]


def test_no_file_is_replaced_unasked(table, study):
    other = study.write("other.csv", "work")
    assert "--force" in toys.refusal("labels", table, "-o", other)
    assert "one of the inputs" in toys.refusal("labels", table, "-o", table, "--force")
    assert ".csv" in toys.refusal("labels", table, "-o", study.path("a.mp4"), "--force")
    assert (other.read_text(), table.read_text()) == ("work", TABLE)
    toys.succeed("labels", table, "-o", other, "--force")
    assert other.read_text().startswith("file,")


def test_each_files_mistake_is_listed_and_no_table_written(table, study):
    study.write("l.csv", TABLE + "a.mp4,9,20,object,mug,\ngone/b.mp4,4,4,object,mug,\n")
    done = toys.cli("labels", table, "-o", study.path("t.csv"))
    past, point = toys.complaints(done)
    assert "row 7: 9 to 20 s runs past the end" in past
    assert "row 8: it starts and ends at 4 s" in point
    assert not study.path("t.csv").exists()


@pytest.mark.parametrize("command", [["train", "-o", "unwritten.safetensors"], ["evaluate"]])
def test_train_and_evaluate_take_the_same_options(table, command):
    line = toys.refusal(*command, table, "--tier", "hands=thing")
    assert "--tier hands=thing: write" in line


@pytest.mark.parametrize("seed", range(10))
def test_overlaps_match_a_count_of_seconds(seed, tmp_path):
    rng = random.Random(seed)
    spans = [Span("object", rng.choice("abc"), *sorted(rng.sample(range(30), 2))) for _ in range(9)]
    expected = {}
    for time in range(30):
        active = [span.label for span in spans if span.start <= time < span.end]
        pairs = [*itertools.combinations(sorted(set(active)), 2)]
        pairs += [(label, label) for label in set(active) for _ in range(active.count(label) - 1)]
        for pair in pairs:
            expected[pair] = expected.get(pair, 0) + 1
    recording = Recording(tmp_path, "", 30, tuple(spans), frozenset({"object"}))
    assert {(a, b): seconds for _, a, b, seconds in Summary([recording]).overlaps()} == expected


def test_training_learns_the_classes_that_the_options_leave(toy, tmp_path):
    activities = {label for *_, kind, label in toy.rows if kind == "activity"}
    options = [word for label in activities for word in ("--drop", label)]
    model = tmp_path / "model.safetensors"
    toys.succeed(
        "train", toy.labels, "-o", model, "--preset", toy.recipe, "--merge", "red=ruby", *options
    )
    objects = {label for *_, kind, label in toy.rows if kind == "object"}
    learnt = {(figures.kind, figures.label) for figures in load_model(model).figures}
    assert learnt == {("object", label) for label in objects - {"red"} | {"ruby"}}
