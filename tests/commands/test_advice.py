"""Test what `train` and `run` say about how far they can be trusted."""

import json
import re

import numpy as np
import pytest

from egolog import load_model
from egolog.commands.info import print_figures
from egolog.schema.description import ClassFigures
from toys import cli, frames, refusal, rows_of, succeed, write_table, write_video


def test_train_prints_what_to_expect_and_which_classes_need_footage(toy, tmp_path):
    rows = [row for row in toy.rows if row[3] == "object"]
    videos = sorted({row[0] for row in rows})
    rows += [(videos[0], 5.6, 6.4, "object", "ghost")]
    rows += [(video, 2 * n + 1, 2 * n + 2, "object", "chance") for n, video in enumerate(videos)]
    labels, model = write_table(tmp_path / "labels.csv", rows), tmp_path / "model.safetensors"
    printed = succeed("train", labels, "-o", model, "--preset", toy.recipe)

    header, *lines = printed.split("\n\n")[0].splitlines()
    assert " ".join(header.split()) == "kind label examples seconds groups AP found right advice"
    table = {line.split()[1]: " ".join(line.split()[2:]) for line in lines}
    sure = "100% (51-100)"  # the Wilson interval of four in four
    for figures in load_model(model).figures[2:]:
        assert table.pop(figures.label) == f"4 16 4 {figures.average_precision:.2f} {sure} {sure}"
    assert (
        table.pop("ghost") == "1 1 1" + " unknown" * 3 + " untested: add footage from another group"
    )
    assert re.fullmatch(r"4 4 4 0\.[0-4]\d .* needs more footage", table.pop("chance"))
    assert table == {}
    assert printed.partition("\nCaution")[0] in succeed("info", model)


@pytest.mark.parametrize(
    ("examples", "figures", "expected"),
    [
        (3, (0.9, None, None), "0.90 unknown unknown untested: only clips, or too few groups"),
        (3, (0.2, 0.0, None), "0.20 0% (0-56) unknown never found"),
        (40, (0.9, 0.05, 1.0), "0.90 5% 100% (34-100) needs more footage"),
        (40, (0.9, 1.0, 0.8), "0.90 100% 80% found:"),
    ],
)
def test_a_figure_says_how_little_it_rests_on(examples, figures, expected, capsys):
    print_figures([ClassFigures("object", "mug", examples, 18.0, 3, *figures)])
    assert f"mug {examples} 18 3 {expected}" in " ".join(capsys.readouterr().out.split())


def test_train_learns_from_unlabelled_footage_and_says_when_it_needs_more(toy, tmp_path):
    def everyday(name, seed):
        script = [(0, 36, "blue", "sliding")]
        return write_video(tmp_path / name, frames(script, seed, seconds=36, rate=5))

    model = tmp_path / "model.safetensors"
    train = "train", toy.labels, "-o", model, "--preset", toy.recipe, "--none", tmp_path / "life"
    everyday("life/a.mp4", 0), everyday("life/b.mp4", 1)
    printed = succeed(*train)
    assert "too few negatives to be trusted" in printed
    assert "1 min in 6 groups with no object and 1 min in 6 groups with no activity" in printed
    assert "Caution" not in succeed(*train, "--none", everyday("c.mp4", 2))
    assert len(load_model(model).trained_on) == 4 + 3


def test_evaluate_trains_on_unlabelled_footage_and_does_not_test_on_it(toy, tmp_path, caplog):
    dark = write_video(tmp_path / "dark.mp4", [(0 * image, t) for image, t in frames(seconds=2)])
    evaluate = "evaluate", toy.labels, "--none", toy.video, "--none", dark
    done = cli(*evaluate, "--preset", toy.recipe, "--folds", "2", "--json")
    assert "dark.mp4: dark or blurred throughout; not learnt from" in caplog.text
    assert len(json.loads(done.stdout)["variants"][0]["groups"]) == 4
    assert "takes no --none" in refusal(*evaluate, "--model", toy.model)


def run_and_coverage(model, video):
    done = cli("run", model, video)
    assert done.returncode == 0
    notes = [line for line in done.stderr.splitlines() if line.startswith(str(video))]
    spans = [(r["state"], r["source_start"], r["source_end"]) for r in rows_of("coverage")]
    return notes, [(state, round(start), round(end)) for state, start, end in spans]


@pytest.mark.parametrize("dusk", [3, 9])
def test_run_tells_of_the_dark_only_when_it_is_most_of_a_file(dusk, toy, tmp_path):
    pairs = [(image * (time <= dusk), time) for image, time in frames(seed=9)]
    notes, coverage = run_and_coverage(toy.model, write_video(tmp_path / "dusk.mp4", pairs))
    assert coverage == [("watching", 0, dusk), ("dark", dusk, 12)]
    assert ["75% of it is dark" in note for note in notes] == [True] * (dusk == 3)


def test_run_tells_of_an_unfamiliar_file(demo, tmp_path):
    stripes = np.uint8([(255, 140, 255), (0, 40, 0)])[np.indices((96, 128))[1] // 8 % 2]
    video = write_video(tmp_path / "stripes.mp4", [(stripes, n / 5) for n in range(16)])
    (note,), coverage = run_and_coverage(demo.model, video)
    assert "100% of it is unfamiliar" in note
    assert "egolog coverage" in note
    assert coverage == [("unfamiliar", 0, 3)]
    assert rows_of("events") == []
