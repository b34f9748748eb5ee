"""Test what `teach` gathers, beside a real daemon."""

import io

import numpy as np
import pytest

import toys
from egolog_trainer.labels import read_labels
from wearing import running

PLACES = ["place-1", "place-2", "place-3"]


@pytest.fixture
def teach(egolog_home, tmp_path, monkeypatch):
    """Yield a function that runs `teach` with so many presses of Enter, and then other answers."""
    sharp = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    video = toys.write_video(tmp_path / "sharp.mp4", [(sharp, n / 10) for n in range(50)])
    egolog_home.mkdir()
    (egolog_home / "settings.toml").write_text(f'camera = "loop:{video}"')

    def run(enters, *words, then=""):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n" * enters + then))
        return toys.cli("teach", *words, "--for", "0.2s")

    with running("daemon", until="no model"):
        yield run


def groups(home, label, *kinds):
    return sorted(
        recording.group
        for recording in read_labels([home / "taught"])
        if [span.label for span in recording.spans] == [label] * bool(label)
        and recording.kinds == set(kinds)
    )


def test_every_place_gets_empty_hands_and_walks_are_asked_for_until_enough(teach, egolog_home):
    assert "Kept 7 takes" in teach(11, " tea  cup", then="n\n").stdout
    asked = teach(99, "stirring", "--kind", "activity").stderr
    assert [f"Walk {number} of 3" in asked for number in (1, 2, 3)] == [False, True, True]
    assert groups(egolog_home, "tea cup", "object") == groups(egolog_home, "", "object") == PLACES
    assert groups(egolog_home, "", "activity") == PLACES
    assert groups(egolog_home, "", "object", "activity") == ["walk-1", "walk-2", "walk-3"]

    assert "Walk" not in teach(99, "spoon").stderr
    toys.succeed("teach", "--undo")
    assert groups(egolog_home, "", "object") == sorted(PLACES + PLACES[:2])
    assert "place-3" in toys.succeed("teach", "Tea cup", "--undo")
    assert groups(egolog_home, "tea cup", "object") == PLACES[:2]


def test_input_may_end_once_the_thing_is_taught_in_two_places(teach, egolog_home):
    done = teach(8, "mug")
    assert (done.returncode, "takes are left out" in done.stderr) == (0, True)
    assert groups(egolog_home, "mug", "object") == PLACES
    done = teach(4, "spoon")
    assert (done.returncode, "needs a terminal" in done.stderr) == (1, True)
    assert groups(egolog_home, "spoon", "object") == PLACES[:1]
