import csv
import math
import shutil

import cv2
import numpy as np
import pytest

import toys
from egolog.errors import EgologError
from egolog.sources.writer import VideoWriter
from egolog.util.tables import Format, format_rows
from egolog_trainer.labels import read_labels
from egolog_trainer.labels.recording import Recording, Span

HEADER = "file,start,end,kind,label,group\n"
CLEAN = HEADER + (
    "clips/a.mp4,4.3,9,object,kettle,p01\n"
    "clips/a.mp4,2,62.3,activity,making tea,p01\n"
    "clips/a.mp4,70,80,activity,making tea,p01\n"
    "mug.jpg,,,object,mug,\n"
)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """Make clips/a.mp4 of 100 s, long.mp4 of 30 min, mug.jpg and an undecodable bad.mp4."""
    folder = tmp_path_factory.mktemp("footage").resolve()
    (folder / "clips").mkdir()
    image = np.zeros((16, 16, 3), np.uint8)
    for name, seconds in [("clips/a.mp4", 100), ("long.mp4", 1800)]:
        with VideoWriter(folder / name, size=(16, 16), rate=1) as out:
            for time in range(seconds):
                out.write(image, time)
    cv2.imencode(".jpg", image)[1].tofile(folder / "mug.jpg")
    (folder / "bad.mp4").write_text("not a video")
    (folder / "bad.jpg").write_text("not a picture")
    return folder


@pytest.fixture
def read(footage):
    def read(*texts):
        tables = [footage / f"labels{index or ''}.csv" for index in range(len(texts))]
        for table, text in zip(tables, texts, strict=True):
            table.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_labels(tables)

    return read


def test_the_clean_table(read, footage):
    spans = (
        Span("activity", "making tea", 2, 62.3),
        Span("object", "kettle", 4.3, 9),
        Span("activity", "making tea", 70, 80),
    )
    mug, whole = footage / "mug.jpg", Span("object", "mug", 0, math.inf)
    assert read(CLEAN) == [
        Recording(footage / "clips/a.mp4", "p01", 100, spans, frozenset({"object", "activity"})),
        Recording(mug, str(mug), 0, (whole,), frozenset({"object"}), group_stated=False),
    ]


def each_row(change):
    return "\n".join(change(line.split(",")) for line in CLEAN.splitlines())


SAVED_AS = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".3", ",3"),
    "title and blank rows": 'My "labels",,\n\n' + CLEAN.replace("\n", "\n,,,,,\n\n"),
    "capital header": CLEAN.replace(HEADER, HEADER.upper()).replace("object", "Object"),
    "reversed columns": each_row(lambda cells: ",".join(reversed(cells))),
    "quotes": each_row(lambda cells: ", ".join(f'"{cell}"' for cell in cells)),
    "spaces": each_row(" , ".join),
    "another column": each_row(lambda cells: ",".join(["notes", *cells, ""])),
    "clock times": CLEAN.replace("62.3", "1:02.3").replace("70", "00:01:10"),
    "label spelling": CLEAN.replace("making tea", "Making  Tea", 1),
    "group spelling": CLEAN.replace("p01", "P01", 1),
    "group given once": CLEAN.replace(",p01", "", 2),
    "path spelling": CLEAN.replace("clips/", "clips\\", 1).replace("mug.", "clips/../mug."),
    "full-width digits": CLEAN.replace("4.3", "\uff14\uff0e\uff13"),
    "units in the header": CLEAN.replace("start,end", "Start (s),End (s)"),
    "tables pasted together": CLEAN.replace("mug.jpg", HEADER + "mug.jpg"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a path in another case": CLEAN.replace("clips/a.mp4", "Clips/A.MP4"),
    "a path of another machine": CLEAN.replace("clips/", "D:\\study\\clips\\", 2),
    "repeated row": CLEAN + "mug.jpg,0,0,object,mug,\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it(read, form):
    assert read(SAVED_AS[form]) == read(CLEAN)


@pytest.mark.parametrize("end", ["1,234.5", "1.234,5", "1\xa0234,5", "1'234.5", "20:34,5"])
def test_thousands_that_cannot_be_decimals(read, end):
    (recording,) = read(f'{HEADER}long.mp4,0,"{end}",object,mug')
    assert recording.spans == (Span("object", "mug", 0, 1234.5),)


def test_a_cell_guarded_against_formulas_is_its_text(read):
    labels = ["=mug", "-x", "'tis", "@ home"]
    rows = [("clips/a.mp4", n, n + 1, "object", label) for n, label in enumerate(labels)]
    text = "".join(format_rows(HEADER.split(",")[:5], rows, Format.CSV))
    assert "'=mug" in text
    assert [span.label for span in read(text)[0].spans] == labels


def test_tables_are_merged(read, footage):
    _, first, *rest = CLEAN.splitlines(keepends=True)
    assert read(HEADER + "".join(rest), f"{HEADER}{footage}/{first}") == read(CLEAN)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.mp4,1,2,object,mug,", r"gone\.mp4: no such file"),
        ("bad.mp4,1,2,object,mug,", r"bad\.mp4: cannot be decoded"),
        ("bad.jpg,,,object,mug,", r"bad\.jpg: the picture is damaged"),
        (",1,2,object,mug,", "file is missing"),
        ("clips/a.mp4,1,2,object,,", "label is missing"),
        ("clips/a.mp4,1,2,thing,mug,", "kind is 'thing'"),
        ("clips/a.mp4,1,2,,mug,", "kind is ''"),
        ("clips/a.mp4,1,5,2,5,object,mug,p01", "8 cells under 6 columns"),
        ('clips/a.mp4,1,2,object,"mug,p01', "quotation marks"),
        ('clips/a.mp4,1,2,object,"mug\nclips/a.mp4,3,4,object,mug"', "line break"),
        ("clips/a.mp4,1,2,object,#NAME?,", "spreadsheet error"),
        ("clips/a.mp4,5,2,object,mug,", "before the start"),
        ("clips/a.mp4,5,5,object,mug,", "give it a length"),
        ("clips/a.mp4,5,,object,mug,", "only one time"),
        ("clips/a.mp4,-1,2,object,mug,", "'-1' is not a time"),
        ("clips/a.mp4,1,nan,object,mug,", "'nan' is not a time"),
        ("clips/a.mp4,1,0:75,object,mug,", "'0:75' is not a time"),
        ('long.mp4,1,"1,234",object,mug,', "decimals or thousands"),
        ("clips/a.mp4,90,102,object,mug,", "past the end .* lasts 100.00 s"),
        ("clips/a.mp4,100.2,100.5,object,mug,", "past the end"),
        ("mug.jpg,1,2,object,mug,", "is a still"),
        ("clips/a.mp4,1,2,object,mug,p02", "group 'p02' here but in 'p01' at .*row 2"),
        ("clips/a.mp4,,,object,none,", "none here but 'kettle' .*row 2"),
        ("long.mp4,0,1100,object,mug,", "no object label from 1100 to 1800 s.*reviewed"),
        ("long.mp4,700,1800,object,mug,", "no object label from 0 to 700 s"),
    ],
)
def test_a_bad_row_gets_one_line(read, row, cause):
    with pytest.raises(EgologError, match=rf"labels\.csv, row 7: .*{cause}") as caught:
        read(f"{CLEAN}\n{row}\n")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column named file"),
        (HEADER, "no rows"),
        (CLEAN.replace("start", "begin"), "no column named start;"),
        (CLEAN.replace("group", "Label"), "two columns are named label"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_bad_table(read, text, cause):
    with pytest.raises(EgologError, match=rf"labels\.csv.*{cause}"):
        read(text)


def test_a_missing_table(tmp_path):
    with pytest.raises(EgologError, match=r"gone\.csv: cannot be read"):
        read_labels([tmp_path / "gone.csv"])


def test_an_end_rounded_up_is_trimmed(read):
    (recording,) = read(HEADER + "clips/a.mp4,90,100.8,object,mug")
    assert recording.spans[0].end == 100


@pytest.mark.parametrize(
    ("row", "reviewed"),
    [
        ("0,2:00,reviewed,", ((0, 120),)),
        (",,reviewed,", ((0, math.inf),)),
        ("20,1800,object,none", ((0, math.inf),)),
        ("0,2:00,reviewed,Objects", ((0, 120),)),
    ],
)
def test_a_long_gap_can_be_explained(read, row, reviewed):
    (recording,) = read(f"{HEADER}long.mp4,10,20,object,mug\nlong.mp4,{row}")
    assert recording.reviewed_for("object") == list(reviewed)
    assert recording.spans == (Span("object", "mug", 10, 20),)


@pytest.mark.parametrize(("kind", "kinds"), [("object", {"object"}), ("", {"object", "activity"})])
def test_none_is_a_negative_and_no_class(read, kind, kinds):
    recording = read(f"{CLEAN}long.mp4,,,{kind},None,p02")[1]
    assert (recording.spans, recording.kinds) == ((), kinds)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (CLEAN.replace("group", "person"), "no column is named group"),
        (CLEAN + "long.mp4,,,reviewed", "row 6: long.mp4 has no labels"),
        (CLEAN + "clips/a.mp4,0,65,reviewed", "row 4: outside the reviewed spans"),
    ],
)
def test_what_is_ignored_is_pointed_out(read, caplog, text, warning):
    read(text)
    assert warning in caplog.text


def class_folders(footage, data, names):
    for name in names:
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(footage / ("mug.jpg" if name.endswith("jpg") else "long.mp4"), data / name)
    return {
        recording.path.name: (
            [(span.kind, span.label) for span in recording.spans],
            recording.kinds,
            recording.group if recording.group_stated else None,
        )
        for recording in read_labels([data])
    }


def test_class_folders(footage, tmp_path, caplog):
    (tmp_path / "Objects" / "spoon").mkdir(parents=True)
    names = ["mug/a.jpg", "mug/._a.jpg", "Objects/Mug/ann/monday/b.jpg", "none/e.jpg"]
    names += ["activities/making tea/ann/c.mp4", "Objects/none/d.jpg"]
    assert class_folders(footage, tmp_path, names) == {
        "a.jpg": ([("object", "mug")], {"object"}, None),
        "b.jpg": ([("object", "mug")], {"object"}, "ann"),
        "c.mp4": ([("activity", "making tea")], {"activity"}, "ann"),
        "d.jpg": ([], {"object"}, None),
        "e.jpg": ([], {"object", "activity"}, None),
    }
    (record,) = caplog.records
    assert "spoon: no videos or pictures" in record.message


def test_the_folder_given_can_state_the_kind(footage, tmp_path):
    assert class_folders(footage, tmp_path / "activities", ["walk/a.mp4", "none/b.mp4"]) == {
        "a.mp4": ([("activity", "walk")], {"activity"}, None),
        "b.mp4": ([], {"activity"}, None),
    }


@pytest.mark.parametrize(
    ("names", "cause"),
    [([], "no videos or pictures"), (["mug/a.jpg", "b.jpg"], r"b\.jpg: not inside a class folder")],
)
def test_bad_class_folders(footage, tmp_path, names, cause):
    with pytest.raises(EgologError, match=cause):
        class_folders(footage, tmp_path, names)


@pytest.mark.parametrize("name", ["gtea", "egtea", "weizmann", "ucf11"])
def test_published_labels_load_whole(shared_data, name, caplog):
    table = shared_data / name / "labels.csv"
    rows = list(csv.DictReader(table.read_text().splitlines()))
    recordings = read_labels([table])
    assert len(recordings) == len({row["file"] for row in rows})
    found = sorted((r.group, span.kind, span.label) for r in recordings for span in r.spans)
    assert found == sorted((row["group"], row["kind"], row["label"]) for row in rows)
    assert not caplog.records


@pytest.mark.parametrize(
    ("more", "reviewed"), [("a.mp4,1,2,object,pan", (0, math.inf)), ("", (1, 2))]
)
def test_reviewed_rows_limit_another_table_only_if_their_own_has_no_labels(
    tmp_path, more, reviewed
):
    toys.write_video(tmp_path / "a.mp4", toys.frames(seconds=5))
    tables = {"whole.csv": "a.mp4,1,4,object,mug", "part.csv": f"a.mp4,1,2,reviewed,object\n{more}"}
    for name, rows in tables.items():
        (tmp_path / name).write_text(HEADER + rows)
    (recording,) = read_labels([tmp_path / name for name in tables])
    assert recording.reviewed_for("object") == [reviewed]
