"""`egolog evaluate` on synthetic footage."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

import toys
from toys import refusal, succeed, write_table

# The real command, except that `train` hands over the model that is already trained.
ALREADY_TRAINED = """
import shutil, sys
from egolog.commands.main import main
model = sys.argv.pop(1)
shutil.copy(model, sys.argv[-1]) if sys.argv[1] == "train" else main()
"""


def evaluate(*words):
    return json.loads(succeed("evaluate", *words, "--json"))


def grouped(path, rows):
    """Write a label table from rows whose last cell is their group."""
    write_table(path, rows)
    path.write_text(path.read_text("utf-8").replace("label", "label,group", 1), "utf-8")
    return path


def test_a_model_on_new_footage(toy, tmp_path):
    rows = [(toy.video, a, b, kind, x.upper(), "p9") for a, b, kind, x in toys.spans(toys.SCRIPT)]
    found = evaluate(grouped(tmp_path / "new.csv", rows), "--model", toy.model)
    [variant] = found["variants"]
    assert found["cautions"] == []
    assert variant["figures"]["object_map"] > 0.9
    assert variant["figures"]["object_f1@50"] == variant["figures"]["activity_f1@50"] == 1
    assert variant["groups"] == {"p9": variant["figures"]}


def test_all_three_outputs_give_the_cautions(toy, tmp_path):
    words, report = (toy.labels, "--model", toy.model), tmp_path / "report.html"
    printed = succeed("evaluate", *words, "--report", report)
    for text in (printed, report.read_text("utf-8"), " ".join(evaluate(*words)["cautions"])):
        assert "were trained on, so the figures are too good: 4 of 4" in text
        assert "grouped only by recording are optimistic" in text


def test_a_sweep_has_a_row_for_each_variant_and_a_copy_is_noticed(toy, tmp_path):
    folder = toys.write_classes(tmp_path / "stills", red=8, green=8)
    shutil.copy(folder / "red" / "0.png", folder / "red" / "1.png")
    rows = [(p, "", "", "object", p.parent.name, int(p.stem) % 2) for p in folder.glob("*/*")]
    words = grouped(tmp_path / "stills.csv", rows), "--preset", toy.recipe
    words += "--sweep", "training.regularisation=0.5,2", "--kernel", "map", "--kernel", "additive"
    printed = succeed("evaluate", *words)
    lines = [line.split() for line in printed.split("\n\n")[1].splitlines()]
    assert lines[0] == ["training.regularisation", "kernel", "object_top1", "object_map"]
    assert [line[:2] for line in lines[1:]] == [
        [value, kernel] for kernel in ("map", "additive") for value in ("0.5", "2")
    ]
    assert all(float(line[2]) > 0.8 for line in lines[1:])
    assert "too good: 2 of 16 (0.png, 1.png)" in printed
    assert "identical content in different groups: 2 of 16" in printed
    assert "optimistic" not in printed


@pytest.mark.parametrize(
    "option", ["--preset standard", "--folds 2", "--set a=1", "--sweep a=1,2", "--kernel map"]
)
def test_training_options_are_refused_with_a_model(toy, option):
    line = refusal("evaluate", toy.labels, "--model", toy.model, *option.split())
    assert f"takes no {option.split()[0]};" in line


def test_a_bad_report_path_is_refused_before_any_work(toy, tmp_path, egolog_home):
    causes = {
        tmp_path: "a folder",
        tmp_path / "absent" / "report.html": "cannot be written",
        toy.labels: "one of the inputs",
        toy.model: "not a web page",
    }
    for path, cause in causes.items():
        assert cause in refusal("evaluate", toy.labels, "--preset", toy.recipe, "--report", path)
    assert not (egolog_home / "cache").exists()


def test_labels_that_give_nothing_to_score_or_to_hold_out(toy, tmp_path):
    nothing = toys.write_classes(tmp_path / "stills", none=2)
    assert "nothing to score" in refusal("evaluate", nothing, "--model", toy.model)
    assert "two groups" in refusal("evaluate", write_table(tmp_path / "one.csv", toy.rows[:4]))


@pytest.mark.parametrize("timed", [True, False])
def test_the_outside_scorer_agrees(toy, tmp_path, shared_data, timed):
    """The test labels are partly wrong, so that the figures are not all 1."""
    if timed:
        script = [
            (1, 2.2, "red", "sliding"),
            (4, 6, "green", "sliding"),
            (8, 12, "green", "lifting"),
        ]
        rows = [(toy.video, *span) for span in toys.spans(script)]
        rows += [(toy.video, 0, 1, "object", "blue"), (toy.video, 0, 1, "activity", "resting")]
    else:
        folder = toys.write_classes(tmp_path / "stills", red=3, green=3, blue=1)
        rows = [
            (path, "", "", "object", "red" if path.stem == "2" else path.parent.name)
            for path in folder.glob("*/*")
        ]
    test = write_table(tmp_path / "test.csv", rows)
    scorer = [sys.executable, shared_data.parent / "tools" / "score.py", toy.labels]
    command = shlex.join([sys.executable, "-c", ALREADY_TRAINED, str(toy.model)])
    options = ["--test", test, "--egolog", command]
    done = subprocess.run([*scorer, *options], capture_output=True, text=True, check=True)
    theirs = json.loads(done.stdout)
    ours = evaluate(test, "--model", toy.model)["variants"][0]["figures"]
    assert len(theirs) == (6 if timed else 2)
    assert max(theirs.values()) < 1
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=0.005)
