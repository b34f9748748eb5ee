"""The options for reading labels, and recordings that a camera split into files."""

import math
import random

import numpy as np
import pytest

from egolog.errors import EgologError
from egolog_trainer.labels.options import ReadOptions
from egolog_trainer.labels.targets import label_targets

HEADER = "file,start,end,kind,label,group\n"
THINGS = "a.mp4,1,4,object,cup,p1\na.mp4,3,6,object,Mug,\na.mp4,8,9,object,tea spoon,\n"


@pytest.fixture
def table(study):
    return lambda rows: study.write("l.csv", HEADER + rows).name


def test_merging(study, table):
    study.video("a.mp4", 10)
    assert study.spans(table(THINGS), merges=("CUP=Mug", "*spoon=none")) == [
        ("a.mp4", 1, 4, "object", "Mug"),
        ("a.mp4", 3, 6, "object", "Mug"),
    ]
    (recording,) = study.read("l.csv", merges=("cup=none",))
    assert (len(recording.spans), recording.reviewed, recording.group) == (2, (), "p1")


def test_dropped_time_is_ignored_unless_another_label_holds(study, table):
    study.video("a.mp4", 10)
    study.video("b.mp4", 10)
    rows = THINGS + "a.mp4,0,2,activity,tea,\nb.mp4,,,object,cup,\n"
    (recording,) = study.read(table(rows), drops=("cup", "tea*n"))
    assert [span.label for span in recording.spans] == ["tea", "Mug"]
    assert recording.reviewed_for("object") == [(0, 1), (3, 8), (9, math.inf)]
    assert recording.reviewed_for("activity") == [(0, math.inf)]
    with pytest.raises(EgologError, match="no footage is left"):
        study.read(table("b.mp4,,,object,cup,\n"), drops=("cup",))


def test_an_option_that_matches_nothing_is_pointed_out(study, table, caplog):
    study.video("a.mp4", 10)
    study.read(table(THINGS), drops=("spon",), merges=("cap=mug",), groups=("z*=x", "a*=y"))
    idle = {record.message.partition(":")[0] for record in caplog.records}
    assert idle == {"--drop spon", "--merge cap", "--group z*=x"}


@pytest.mark.parametrize(
    ("rule", "group"),
    [
        ("p01/**=Ann", "Ann"),
        ("MONDAY/*.mp4=Ann", "Ann"),
        ("{}/*", "monday"),
        ("{}/monday/*", "p01"),
        ("{}_*", "s2"),
        ("*_{}.mp4", "c1"),
        ("p01/*=Ann", "stated"),
    ],
)
def test_groups_by_pattern(study, table, rule, group):
    study.video("p01/monday/s2_tea_c1.mp4", 2)
    (recording,) = study.read(table("p01/monday/s2_tea_c1.mp4,,,object,a,stated"), groups=(rule,))
    assert (recording.group, recording.group_stated) == (group, True)


@pytest.mark.parametrize(
    "choices",
    [
        {"tiers": ("hands",)},
        {"tiers": ("hands=thing",)},
        {"merges": ("cup=",)},
        {"groups": ("p01",)},
        {"point_width": math.nan},
    ],
)
def test_a_malformed_option(choices):
    with pytest.raises(EgologError, match=r"^--"):
        ReadOptions(**choices)


def test_fully_reviewed_explains_gaps_and_respects_reviewed_rows(study, table):
    study.video("a.mp4", 700)
    rows = "a.mp4,1,2,object,cup,\na.mp4,1,2,activity,tea,\na.mp4,0,5,reviewed,activity,\n"
    with pytest.raises(EgologError, match="--fully-reviewed"):
        study.read(table(rows))
    (recording,) = study.read("l.csv", fully_reviewed=True)
    assert recording.reviewed == (("activity", 0, 5), ("object", 0, math.inf))


def test_the_media_folder_tells_namesakes_apart_by_their_folders(study, table):
    ann, bob = (study.video(f"disk/2025/{name}/x.mp4", 2) for name in ("ann", "bob"))
    media = study.folder / "disk"
    rows = "E:\\ann\\x.mp4,,,object,a,\nbob/X.MP4,,,object,b,\n"
    found = study.read(table(rows), media=media)
    assert [(r.path, r.spans[0].label) for r in found] == [(ann, "a"), (bob, "b")]
    with pytest.raises(EgologError, match=r"x\.mp4 could be .*ann.* or .*bob"):
        study.read(table("x.mp4,,,object,a,"), media=media)
    bob.unlink()
    for both in (rows, rows.replace("E:\\", "disk/2025/")):
        with pytest.raises(EgologError, match="both lead to"):
            study.read(table(both), media=media)


@pytest.fixture
def chapters(study):
    return [study.video(f"GH0{number}0042.MP4", 10) for number in (1, 2, 3, 4)]


def test_chapters_share_a_group(study, table, chapters):
    rows = "GH020042.MP4,1,2,object,a,\nGH030042.MP4,1,2,object,a,{}\n"
    assert [(r.group, r.group_stated) for r in study.read(table(rows.format("")))] == [
        (str(chapters[0]), False)
    ] * 2
    assert [r.group for r in study.read(table(rows.format("p1")))] == ["p1", "p1"]
    with pytest.raises(EgologError, match="a recording belongs to one group"):
        study.read(table(rows.format("p1") + "GH010042.MP4,1,2,object,a,p2\n"))


def test_labels_on_the_first_chapter_run_on(study, table, chapters):
    rows = "GH010042.MP4,8,12.5,object,a,\nGH010042.MP4,25,26,activity,b,\n"
    assert study.spans(table(rows + "GH020042.MP4,,,object,c,\n")) == [
        ("GH010042.MP4", 8, 10, "object", "a"),
        ("GH020042.MP4", 0, 2.5, "object", "a"),
        ("GH020042.MP4", 0, 10, "object", "c"),
        ("GH030042.MP4", 5, 6, "activity", "b"),
    ]
    assert [len(recording.kinds) for recording in study.read("l.csv")] == [2, 2, 2]
    assert study.spans(table("GH010042.MP4,8,10.5,object,a,")) == [
        ("GH010042.MP4", 8, 10, "object", "a")
    ]
    for late in ("GH010042.MP4,38,42", "GH020042.MP4,8,12"):
        with pytest.raises(EgologError, match="runs past the end"):
            study.read(table(f"{late},object,a,"))


@pytest.mark.parametrize("seed", range(20))
def test_random_labels_on_chapters_match_a_plain_oracle(study, table, chapters, seed):
    rng = random.Random(seed)

    def span():
        return sorted(rng.sample(range(41), 2))

    labels = [(rng.choice("abde"), *span()) for _ in range(5)] + [("a", 38, 40)]
    reviewed = [span() for _ in range(rng.randrange(3))]
    rows = [f"GH010042.MP4,{start},{end},object,{label},\n" for label, start, end in labels]
    rows += [f"GH010042.MP4,{start},{end},reviewed,,\n" for start, end in reviewed]
    found = study.read(table("".join(rows)), drops=("d",), merges=("e=none",))
    said = {}
    for recording in found:
        times = np.arange(10) + 0.5
        present, known = label_targets(recording, "object", "ab", times)
        for time, row in zip(times[known], present[known], strict=True):
            said[10 * chapters.index(recording.path) + time] = row.tolist()
    expected = {}
    for time in np.arange(40) + 0.5:
        active = {label for label, start, end in labels if start <= time < end}
        if active != {"d"} and (not reviewed or any(a <= time < b for a, b in reviewed)):
            expected[time] = [label in active for label in "ab"]
    assert said == expected
