import csv
import io
import json
from datetime import datetime
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from egolog.commands.events import events
from egolog.log.export import COVERAGE_COLUMNS, EVENT_COLUMNS
from egolog.schema.events import Event
from logbook import KETTLE, MUG, TEA, egolog, log_run

LATE_IN_BRISBANE = datetime.fromisoformat("2025-03-01T23:59:40+10:00")


def listed(*words):
    app = typer.Typer()
    app.command()(events)
    result = CliRunner().invoke(app, ["--format", "jsonl", *words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_with_no_log_there_is_a_header_and_nothing_is_created(egolog_home):
    done = egolog("events", "--format", "csv")
    assert (done.returncode, done.stdout) == (0, ",".join(EVENT_COLUMNS) + "\n")
    assert not egolog_home.exists()


def test_csv_of_an_undated_file(tmp_path):
    log_run(TEA, source=tmp_path / "kitchen.mp4")
    (row,) = csv.DictReader(io.StringIO(egolog("events", "--format", "csv").stdout))
    expected = {
        **{"kind": "activity", "label": "making tea", "objects": "kettle; mug", "model": "m1"},
        **{"start": "", "end": "", "local_date": "", "clock": "unknown", "boot_id": ""},
        **{"source": str(tmp_path.resolve() / "kitchen.mp4"), "source_start": "0.0"},
        **{"source_end": "60.0", "duration_s": "60.0", "confidence": "0.8"},
    }
    assert {name: row[name] for name in expected} == expected


def test_times_keep_the_offset_of_where_they_were_recorded():
    log_run(TEA, MUG, start=LATE_IN_BRISBANE, clock="given")
    tea, mug = listed()
    assert tea["start"] == "2025-03-01T23:59:40.000+10:00"
    assert tea["end"] == "2025-03-02T00:00:40.000+10:00"
    assert (tea["local_date"], mug["local_date"]) == ("2025-03-01", "2025-03-02")
    assert tea["objects"] == ["kettle", "mug"]


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        ("", ["making tea", "kettle", "mug", "pen"]),
        ("--kind activity", ["making tea"]),
        ("--label mug --label pen", ["mug", "pen"]),
        ("--label mug'--", []),
        ("--min-confidence 0.8", ["making tea", "kettle"]),
        ("--source desk.jpg", ["pen"]),
        ("--source esk.jpg", []),
        ("--source office", ["pen"]),
        ("--source office/desk.jpg", ["pen"]),
        ("--source off", []),
        ("--since 2025-03-02", ["mug"]),
        ("--until 2025-03-01", ["making tea", "kettle"]),
        ("--since 2025-03-01T14:00:10Z", ["mug"]),
        ("--since 2025-03-01T14:00:11Z", []),
        ("--until 2025-03-01T23:59:45", ["making tea"]),
    ],
)
def test_filters(words, labels):
    log_run(Event("object", "pen", 0, 0, 0.5), source="office/desk.jpg", content="c2")
    log_run(MUG, KETTLE, TEA, start=LATE_IN_BRISBANE, clock="given")
    assert [row["label"] for row in listed(*words.split())] == labels


def test_coverage_is_listed_apart():
    log_run(TEA)
    _, row = egolog("coverage").stdout.splitlines()
    assert row.split() == ["kitchen.mp4", "0.0", "100.0", "watching"]
    assert egolog("coverage", "--state", "dark", "--format", "jsonl").stdout == ""


def test_every_column_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "log.md").read_text(encoding="utf-8")
    assert [name for name in EVENT_COLUMNS + COVERAGE_COLUMNS if f"`{name}`" not in page] == []
