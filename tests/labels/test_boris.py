import csv

import openpyxl
import pytest

from egolog.errors import EgologError
from egolog_trainer.labels import survey_labels
from egolog_trainer.labels.formats.table import write_table
from egolog_trainer.labels.options import ReadOptions

SHARED = ["Observation id", "Subject", "Behavior", "Behavioral category", "Start (s)", "Stop (s)"]
EVENTS = [  # behaviour, category, start, stop, the file it starts in, modifiers
    ("tea", "Activities", 2.5, 14, "z.mp4", "None"),
    ("hold", "objects", 11, 12.25, "a.mp4", "mug,jug"),
    ("sip", "", 29.75, 29.75, "a.mp4", ""),
]
CHOICES = {"tiers": ("sip=activity",), "point_width": 1}
EXPECTED = [
    ("a.mp4", 0, 4, "activity", "tea"),
    ("a.mp4", 1, 2.25, "object", "hold"),
    ("a.mp4", 19.25, 20, "activity", "sip"),
    ("z.mp4", 2.5, 10, "activity", "tea"),
]


def old(total=30):
    yield [*SHARED, "Media file", "Total length", "Modifiers"]
    for name, category, start, stop, file, modifiers in EVENTS:
        yield ["o1", "", name, category, start, stop, f"C:/obs/{file}", total, modifiers]


def new(offset=0, lengths="10.000;20.000|5.000"):
    yield [*SHARED, "Source", "Time offset (s)", "Media duration (s)", "Modifier #1"]
    source = "player #1:/gone/z.mp4;/gone/a.mp4|player #2:room.mp4"
    for name, category, start, stop, _, modifiers in EVENTS:
        times = start + offset, stop + offset
        category = category or "Not defined"
        yield ["o1", "No focal subject", name, category, *times, source, offset, lengths, modifiers]


def save(path, rows):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows(rows)
    return path


@pytest.fixture
def filmed(study):
    study.video("z.mp4", 10)
    study.video("a.mp4", 20)
    return study


@pytest.mark.parametrize("name", ["e.tsv", "e.csv", "e.xlsx"])
@pytest.mark.parametrize(
    "rows", [list(rows) for rows in (old(), new(), new(3600), new(-5), new(lengths="NA"))]
)
def test_times_run_on_across_media_files(filmed, name, rows):
    save(filmed.path(name), rows)
    assert filmed.spans(name, **CHOICES) == EXPECTED


def test_modifiers_are_labels_only_when_named(filmed):
    save(filmed.path("e.tsv"), new())
    tiers = "Modifier #1=object", "objects=skip", "activities=skip", "*=skip"
    assert filmed.spans("e.tsv", tiers=tiers) == [
        ("a.mp4", 1, 2.25, "object", "jug"),
        ("a.mp4", 1, 2.25, "object", "mug"),
    ]
    assert filmed.spans("e.tsv", tiers=("*=activity",), point_width=1) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "choices", "cause"),
    [
        (old(), {"point_width": 1}, "row 4: no kind is known for the tiers 'sip'"),
        (old(), {"tiers": ("*=activity",)}, "row 4: .*--point-width"),
        (old(total=90), CHOICES, "lasts 90 s and the videos that it names 30 s"),
        ([next(old()), ["o", "", "x", "", 1, 2, "LIVE"]], {}, "not an observation of a video"),
        ([["Observation id", "Behavior", "Stop (s)"]], {}, "named start; .*aggregated events"),
    ],
)
def test_what_cannot_be_placed_is_refused(filmed, rows, choices, cause):
    save(filmed.path("e.tsv"), rows)
    with pytest.raises(EgologError, match=cause):
        filmed.read("e.tsv", **choices)


def test_without_the_videos_only_the_new_export_converts(study):
    table, options = study.path("t.csv"), ReadOptions(**CHOICES)
    survey = survey_labels([save(study.path("old.tsv"), old())], options)
    assert (len(survey.missing), survey.mistakes) == (2, [])
    with pytest.raises(EgologError, match="lengths of videos that are absent"):
        write_table(survey.rows, table)
    options = ReadOptions(tiers=("sip=skip",))
    write_table(survey_labels([save(study.path("new.tsv"), new())], options).rows, table)
    study.video("z.mp4", 10)
    study.video("a.mp4", 20)
    assert study.spans("t.csv") == [span for span in EXPECTED if span[-1] != "sip"]
