"""Tables in .xlsx, and the limits on every label file."""

import zipfile
from datetime import time, timedelta

import openpyxl
import pytest

from egolog.errors import EgologError
from egolog_trainer.labels.formats import label_file, workbook
from egolog_trainer.labels.formats.label_file import MAX_BYTES, MAX_ROWS

HEADER = ["file", "start", "end", "kind", "label"]
ROW = ["a.mp4", 1, 2.5, "object", "mug"]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def save(study):
    study.video("a.mp4", 100)

    def save(*sheets, change=lambda book: None):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        change(book)
        book.save(study.path("l.xlsx"))
        return study.path("l.xlsx")

    return save


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, change(data) if name == member else data)


def test_every_visible_sheet_with_a_header_is_read(save, study):
    first = [["My labels"], [], [None, *HEADER], [None, *ROW, None, "a note"], []]
    second = [HEADER[::-1], [7, "Activity", "0:09", 3, "a.mp4"]]
    hidden = [HEADER, ["a.mp4", 5, 6, "object", "old"]]

    def hide(book):
        book.worksheets[-1].sheet_state = "hidden"

    save([["Notes on each file"]], first, second, hidden, change=hide)
    spans = [span[1:] for span in study.spans("l.xlsx")]
    assert spans == [(1, 2.5, "object", "mug"), (3, 9, "activity", "7")]


@pytest.mark.parametrize(
    ("value", "shown", "seconds"),
    [
        (time(1, 2), "h:mm", 62),
        (time(0, 1, 2), "h:mm:ss", 62),
        (time(0, 1), "h:mm:ss", 60),
        (time(0, 0, 41, 500_000), "mm:ss.0", 41.5),
        (timedelta(seconds=75), "[h]:mm:ss", 75),
        (12.345, "0.0", 12.345),
    ],
)
def test_a_time_means_what_the_cell_shows(save, study, value, shown, seconds):
    def format_end(book):
        book.active["C2"].number_format = shown

    save([HEADER, ["a.mp4", 0, value, "object", "mug"]], change=format_end)
    assert study.spans("l.xlsx")[0][2] == seconds


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        (
            [[HEADER, ROW], [[*HEADER[:4], "lable"], ROW]],
            "sheet Sheet1: found no column named label",
        ),
        ([[HEADER, ["a.mp4", "=1", "=2", "object", "mug"]]], "formula in B2 has no result"),
        ([[HEADER, [], ["a.mp4", 1, "#REF!", "object", "mug"]]], "row 3: the end is the spread"),
        ([[HEADER]], "no rows"),
    ],
)
def test_a_bad_workbook(save, study, sheets, cause):
    save(*sheets)
    with pytest.raises(EgologError, match=cause):
        study.read("l.xlsx")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda xml: xml[:-40], "damaged"),
        (lambda xml: b'<!DOCTYPE w [<!ENTITY e "9">]>' + xml.replace(b"2.5", b"&e;"), "entities"),
        (lambda xml: xml.replace(b'<row r="2"', b'<row r="2000000"'), "too large"),
    ],
)
def test_a_tampered_workbook(save, study, change, cause):
    rewrite(save([HEADER, ROW]), SHEET, change)
    with pytest.raises(EgologError, match=rf"l\.xlsx: .*{cause}"):
        study.read("l.xlsx")


def test_a_workbook_that_unpacks_to_too_much(save, study, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 10**6)
    rewrite(save([HEADER, ROW]), SHEET, lambda xml: xml + b" " * 10**6)
    with pytest.raises(EgologError, match="unpacks to over the 1 MB"):
        study.read("l.xlsx")


def test_the_limit_on_rows_is_exact_and_spares_empty_ones(save, study, monkeypatch):
    monkeypatch.setattr(label_file, "MAX_ROWS", 3)

    def both(count):
        rows = [HEADER, *[ROW] * count, *[[""] * 5] * 9]
        save(rows[: count + 1])
        study.write("l.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
        return "l.csv", "l.xlsx"

    assert len(study.spans(*both(3))) == 1
    for name in both(4):
        with pytest.raises(EgologError, match="over the 3 rows"):
            study.read(name)


def test_too_many_rows_are_refused_before_any_is_read(study):
    study.write("l.csv", ",".join(HEADER) + "\n" + "x\n" * (MAX_ROWS + 1))
    with pytest.raises(EgologError, match="over the 500,000 rows"):
        study.read("l.csv")


def test_too_large_a_file(study):
    with study.path("l.eaf").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(EgologError, match="over the 100 MB"):
        study.read("l.eaf")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("l.xlsx", "not an .xlsx"),
        ("l.xls", "save it as"),
        ("l.mp4", "is footage"),
        ("l.json", "JSON"),
    ],
)
def test_another_kind_of_file(study, name, cause):
    study.write(name, "something else")
    with pytest.raises(EgologError, match=cause):
        study.read(name)


def test_minutes_that_a_spreadsheet_took_for_over_a_day_are_refused(save, study):
    def as_excel_does(book):
        sheet = book.worksheets[0]
        sheet["B2"].number_format, sheet["C2"].number_format = "h:mm", "[h]:mm:ss"

    row = ["a.mp4", time(23, 50), timedelta(hours=24, minutes=10), "object", "mug"]
    save([HEADER, row], change=as_excel_does)
    with pytest.raises(EgologError, match="from 24:00 on"):
        study.read("l.xlsx")
