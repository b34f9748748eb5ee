"""Test the trainer and the hub without what Windows and macOS lack. `lint-imports` bars fcntl."""

import subprocess
import sys
from pathlib import Path

import joblib
import pytest

from egolog import load_model
from hubbing import served
from logbook import egolog

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems need no stand-in")

FROZEN = Path(__file__).parents[1] / "frozen" / "0.1.0"
UNDER_SPAWN = """
from joblib.externals.loky.backend.context import set_start_method
from egolog.commands.main import main
set_start_method("spawn")
main()
"""


@pytest.fixture
def spawned(tmp_path, monkeypatch):
    """Make new processes load `site/sitecustomize.py`, and return the folder of workers' marks."""
    (folder := tmp_path / "spawned").mkdir()
    monkeypatch.setenv("SPAWNED", str(folder))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("site")))
    return folder


def succeed(*words):
    done = egolog(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core has no workers")
def test_spawned_workers_train_the_same_model(toy, spawned, tmp_path):
    model = tmp_path / "model.safetensors"
    words = ["train", toy.labels, "-o", model, "--preset", toy.recipe]
    subprocess.run([sys.executable, "-c", UNDER_SPAWN, *words], check=True)
    assert any(spawned.iterdir())
    assert load_model(model).digest == load_model(toy.model).digest


def test_the_hub_imports_serves_and_restores(spawned, egolog_home, tmp_path):
    assert "/proc/" in egolog("date").stderr  # so the stand-in is at work
    succeed("hub", "import", FROZEN / "log.sqlite", "--device", "pi-1")
    with served(egolog_home) as hub, hub.client() as client:
        assert "banana" in client.get("/day", params={"who": "p01", "date": "2026-03-02"}).text
        assert "pi-1" in client.get("/devices").text
        succeed("hub", "backup", tmp_path / "backup")
    succeed("hub", "restore", tmp_path / "backup")
    assert "banana" in succeed("hub", "events")
