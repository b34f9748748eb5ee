import csv
import os
import re
import shlex
from pathlib import Path

from egolog import load_model, recognise_file
from toys import refusal, succeed


def overlap(event, row):
    """Return the intersection over union of an event and a row of the label table."""
    start, end = float(row["start"]), float(row["end"])
    shared = min(event.end, end) - max(event.start, start)
    return (event.label == row["label"]) * shared / (max(event.end, end) - min(event.start, start))


def test_it_finds_most_events_of_a_new_take_and_prints_them_beside_the_true_ones(demo):
    truth = list(csv.DictReader((demo.folder / "new.csv").read_text().splitlines()))
    findings = recognise_file(load_model(demo.model), demo.video)
    events = [event for found in findings for event in found.events]
    hits = sum(any(overlap(event, row) > 0.5 for event in events) for row in truth)
    assert len(truth) >= 8
    assert hits >= 0.8 * max(len(truth), len(events))
    assert demo.video.name not in (demo.folder / "labels.csv").read_text()
    lines = demo.printed.splitlines()
    assert sum(line.startswith(("object", "activity")) for line in lines) >= len(truth)
    for event in events:
        times = f"{event.start:4.1f} to {event.end:4.1f}"
        assert any(event.label in line and times in line for line in lines)


def test_it_says_that_its_footage_is_synthetic(demo):
    assert "synthetic" in demo.printed
    assert "Synthetic" in (demo.folder / "synthetic.txt").read_text()


def test_the_commands_that_it_suggests_work(demo, monkeypatch):
    monkeypatch.chdir(demo.folder.parent)
    launcher = "uv run " * ("UV_RUN_RECURSION_DEPTH" in os.environ)
    lines = re.findall(f"^  {launcher}(egolog .*)", demo.printed, re.MULTILINE)
    assert lines.pop() == "egolog view"  # which serves until it is stopped
    printed = {words[1]: succeed(*words[1:]) for words in map(shlex.split, lines)}
    assert "in 1 file" in printed["run"]
    assert "mug" in printed["events"]
    assert "mug" in printed["info"]
    assert load_model(demo.model).digest in printed["info"]


def test_the_example_of_the_api_runs_as_written(demo, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(demo.folder.parent)
    exec(example, {})
    lines = capsys.readouterr().out.splitlines()
    labels = [re.fullmatch(r"[\d.]+ to [\d.]+ s: (.+) \([\d.]+\)", line)[1] for line in lines]
    findings = recognise_file(load_model(demo.model), demo.video)
    assert len(labels) >= 8
    assert sorted(labels) == sorted(event.label for found in findings for event in found.events)


def test_it_keeps_out_of_a_folder_with_other_files(tmp_path):
    own = tmp_path / "labels.csv"
    own.write_text("a week of work")
    assert "holds other files" in refusal("demo", "-o", tmp_path)
    assert str(own) in refusal("demo", "-o", own)
    assert list(tmp_path.iterdir()) == [own]
    assert own.read_text() == "a week of work"
