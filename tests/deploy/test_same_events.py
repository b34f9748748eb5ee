"""The comparison with which scripts/aarch64.sh ends."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "same_events.py"
MUG = {"kind": "object", "label": "mug", "source_start": 0.9, "source_end": 4, "confidence": 0.9}
TEA = MUG | {"kind": "activity", "label": "making tea"}


def compare(folder, first, second):
    files = folder / "first.jsonl", folder / "second.jsonl"
    for file, events in zip(files, (first, second), strict=True):
        file.write_text("".join(json.dumps(event) + "\n" for event in events))
    return subprocess.run([sys.executable, SCRIPT, *files], capture_output=True, text=True)


def test_a_boundary_may_move_by_one_step(tmp_path):
    second = [MUG | {"confidence": 0.895}, TEA | {"source_start": 1.1, "confidence": 0.8}]
    done = compare(tmp_path, [MUG, TEA], second)
    assert done.returncode == 0, done.stderr
    assert "largest difference 0.2000" in done.stdout
    assert "largest difference 0.0050" in done.stdout


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ([MUG, TEA], [MUG], "-activity making tea"),
        ([MUG, TEA], [TEA, MUG], "The events differ:"),
        ([MUG, TEA], [MUG | {"source_end": 4.4}, TEA], "differ in source_end"),
        ([MUG], [MUG | {"source_end": 4.2}], "differ in the times of most"),
        ([MUG], [MUG | {"confidence": 0.8}], "differ in confidence"),
        ([], [], "Neither side found an event"),
    ],
)
def test_anything_more_fails(tmp_path, first, second, cause):
    done = compare(tmp_path, first, second)
    assert done.returncode == 1
    assert cause in done.stderr
