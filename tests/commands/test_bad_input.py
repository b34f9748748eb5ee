"""Bad input to `train` and bad model files get one line, and nothing is lost."""

import json
import os
import re
import shutil
from unittest.mock import patch

import numpy as np
import pytest
import safetensors.numpy

from egolog import EgologError, load_model
from logbook import egolog
from toys import RECIPE, cli, complaints, refusal, write_classes, write_table


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


def header_length(content):
    return 8 + int.from_bytes(content[:8], "little")


def newer(content):
    metadata = json.loads(content[8 : header_length(content)])["__metadata__"]
    later = json.loads(metadata["egolog"]) | {"format_version": 99, "model": "laid out anew"}
    return safetensors.numpy.save({"other": np.zeros(1)}, {"egolog": json.dumps(later)})


DAMAGE = {
    "empty": (lambda content: b"", "damaged"),
    "truncated": (lambda content: content[:-100], "damaged"),
    "flipped weight": (lambda content: flipped(content, len(content) - 50), "damaged"),
    "flipped label": (lambda content: flipped(content, content.index(b"green")), "damaged"),
    "text": (lambda content: b"file,start,end,kind,label\n", "not an egolog model"),
    "foreign": (lambda content: safetensors.numpy.save({"w": np.ones(3)}), "not an egolog model"),
    "newer": (newer, "upgrade"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_or_newer_model(name, toy, tmp_path):
    damage, cause = DAMAGE[name]
    model = tmp_path / "model.safetensors"
    model.write_bytes(damage(toy.model.read_bytes()))
    for words in (["info", model], ["run", model, toy.video], ["predict", model, toy.video]):
        line = refusal(*words)
        assert line.startswith(f"egolog: {model}: ")
        assert cause in line.removeprefix(f"egolog: {model}: ")


def test_no_flipped_bit_in_the_header_changes_a_model_unnoticed(toy, tmp_path):
    content, model = toy.model.read_bytes(), tmp_path / "model.safetensors"
    version = re.search(rb"format_version\D+", content).end()  # the digest does not cover it
    for place in set(range(header_length(content))) - {version}:
        model.write_bytes(flipped(content, place))
        with pytest.raises(EgologError):
            load_model(model)


def test_a_real_process_prints_no_traceback_for_swapped_arguments(toy):
    (line,) = complaints(egolog("run", toy.video, toy.model))
    assert line.startswith(f"egolog: {toy.video}: not an egolog model")


def test_a_missing_model(tmp_path):
    assert "no such model file" in refusal("info", tmp_path / "model.safetensors")


@pytest.fixture
def failed_training(toy, tmp_path, egolog_home):
    """Return the error line of a failing training, and check that it changed no files."""

    def train(data, recipe=toy.recipe):
        model = tmp_path / "models" / "model.safetensors"
        model.parent.mkdir()
        shutil.copy(toy.model, model)
        line = refusal("train", data, "-o", model, "--preset", recipe)
        assert model.read_bytes() == toy.model.read_bytes()
        assert list(model.parent.iterdir()) == [model]
        assert {path.name for path in egolog_home.glob("*")} <= {"cache"}
        return line

    return train


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ({"red": 1, "green": 1}, "too few examples to learn the object 'green'"),
        ({"none": 5}, "no object"),
    ],
)
def test_too_few_pictures(counts, cause, failed_training, tmp_path):
    assert cause in failed_training(write_classes(tmp_path / "data", **counts))


def test_a_label_too_brief_to_be_seen(toy, failed_training, tmp_path):
    video = toy.rows[0][0]
    rows = [*toy.rows[:4], (video, 6.05, 6.15, "object", "blink")]
    line = failed_training(write_table(tmp_path / "labels.csv", rows))
    assert f"{video}: too few examples to learn the object 'blink'" in line


def test_a_damaged_picture_among_the_examples(failed_training, tmp_path):
    data = write_classes(tmp_path / "data", red=3, green=3)
    (data / "red" / "1.png").write_text("not a picture")
    assert f"{data / 'red' / '1.png'}: the picture is damaged" in failed_training(data)


def test_a_disk_that_fills_while_the_model_is_saved(toy, failed_training, tmp_path):
    labels = write_table(tmp_path / "labels.csv", toy.rows[:4])
    with patch.object(os, "fsync", side_effect=OSError(28, "No space left on device")):
        assert "No space left" in failed_training(labels)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("pixels = 12288", "pixels = ", "line 2"),
        ("pixels", "pixles", "pixles"),
        ("12288", "5", "pixels"),
        ('kind = "surf"', 'kind = "sift"', "sift"),
        ("pools.focus", "pools.scene", "'focus'"),
        ("seed = 0", "regularisation = nan", "regularisation"),
    ],
)
def test_a_bad_recipe(old, new, cause, toy, failed_training, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(RECIPE.replace(old, new))
    line = failed_training(toy.labels, recipe)
    assert line.startswith(f"egolog: {recipe}: ")
    assert cause in line.removeprefix(f"egolog: {recipe}: ")


def test_too_little_regularisation_is_refused_or_works(toy, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(RECIPE.replace("seed = 0", "regularisation = 1e-9"))
    done = cli("train", toy.labels, "-o", tmp_path / "model.safetensors", "--preset", recipe)
    assert done.returncode == 0 or "regularisation" in complaints(done)[0]


def test_an_unknown_preset_lists_the_known_ones(toy, failed_training):
    assert "standard" in failed_training(toy.labels, "standrad")


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("absent/model.safetensors", "cannot be written"),
        (".", "a folder"),
        ("labels.csv", "one of the inputs"),
        ("take.mp4", "one of the inputs"),
        ("small.toml", "one of the inputs"),
    ],
)
def test_an_output_with_nowhere_safe_to_go(output, cause, toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(toy.video, "take.mp4")
    shutil.copy(toy.recipe, "small.toml")
    labels = write_table(tmp_path / "labels.csv", [("take.mp4", 1, 5, "object", "red")])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in refusal("train", labels, "-o", output, "--preset", "small.toml")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
