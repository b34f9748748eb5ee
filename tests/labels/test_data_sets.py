"""The lists of published data sets, and the real samples of every format."""

import csv
import math
from xml.etree import ElementTree

import pytest

from egolog.errors import EgologError
from egolog_trainer.labels import survey_labels
from egolog_trainer.labels.options import ReadOptions
from egolog_trainer.labels.recording import Span, TimedBox


def adl_time(frame):
    return round(frame / 29.97, 6)


def test_adl(study):
    study.video("ADL_videos/P_03.mp4", 80)
    names = "actions(3).txt = 'brushing teeth';\nactions(12).txt = 'making tea'; %% note\n"
    study.write("notes/action_annotation/action_list.txt", names)
    actions = "00:08 01:03 12 stage 1\n\n01:05 01:09 03 \n01:10 01:12 00\n"
    study.write("notes/action_annotation/P_03.txt", actions)
    stem = "notes/object_annotation/object_annot_P_03"
    study.write(f"{stem}_annotated_frames.txt", "00000000\n00000030\n00000060\n00000066\n")
    study.write(
        f"{stem}.txt",
        "000001 0 0 64 48 00000000 0 tv \n"
        "000002 160 120 320 482 00000030 1 mug/cup \n"
        "000002 64 48 641 240 00000060 1 mug/cup \n",
    )
    (recording,) = study.read("notes")
    assert recording.group == "P_03"
    assert recording.spans == (
        Span("object", "mug/cup", adl_time(15), adl_time(63)),
        Span("activity", "making tea", 8, 63),
        Span("activity", "brushing teeth", 65, 69),
    )
    assert recording.boxes == (
        TimedBox(adl_time(15), adl_time(45), (0.25, 0.25, 0.5, 1)),
        TimedBox(adl_time(45), adl_time(63), (0.1, 0.1, 1, 0.5)),
    )
    assert recording.reviewed_for("object") == [(0, adl_time(81))]
    assert recording.reviewed_for("activity") == [(0, 70), (72, math.inf)]
    study.write("notes/action_annotation/P_03.txt", actions + "01:15 12\n")
    with pytest.raises(EgologError, match=r"P_03\.txt, line 5: '01:15 12' is not of the form"):
        study.read("notes")


@pytest.mark.parametrize(
    "text",
    [
        "<take><cup> (1-30) [0]\r\n<pour><water,cup> (31-60) [1]\r\n\r\n<cup> (16-75)\r\n",
        "take cup 1 30 \npour water,cup 31 60 \nx cup 16 75 \n",
    ],
)
def test_gtea(study, text):
    study.video("Videos/S3_Tea_C1.mp4", 6)
    study.write("labels/S3_Tea_C1.txt", text)
    (recording,) = study.read("labels/S3_Tea_C1.txt")
    assert recording.group == "S3"
    assert recording.spans == (
        Span("activity", "take", 0, 2),
        Span("object", "cup", 1, 5),
        Span("activity", "pour", 2, 4),
    )


def test_epic_kitchens(study, caplog):
    study.video("disk/P02/videos/P02_01.MP4", 70)
    study.write(
        "EPIC_100_train.csv",
        "participant_id,video_id,start_timestamp,stop_timestamp,verb,verb_class,all_nouns,"
        "all_noun_classes\n"
        "P02,P02_01,00:00:01.50,00:00:02.25,grab,0,['mug'],[13]\n"
        "P02,P02_01,00:01:01.00,00:01:03.00,pick-up,0,\"['cup', 'board:cutting']\",\"[13, 18]\"\n",
    )
    study.write("EPIC_100_verb_classes.csv", "id,key,instances\n0,take,\"['grab']\"\n")
    assert [span[1:] for span in study.spans("EPIC_100_train.csv", media=study.folder)] == [
        (1.5, 2.25, "activity", "take"),
        (1.5, 2.25, "object", "mug"),
        (61, 63, "activity", "take"),
        (61, 63, "object", "board:cutting"),
        (61, 63, "object", "mug"),
    ]
    assert "EPIC_100_noun_classes.csv: absent" in caplog.text


def test_hollywood2(study):
    for name, marks in {"Eat": (1, -1, -1), "SitUp": (1, 1, -1), "actions": (1, 1, 1)}.items():
        lines = [f"clip{number}  {mark}\n" for number, mark in enumerate(marks)]
        study.write(f"ClipSets/{name}_train.txt", "".join(lines))
    for number in range(3):
        study.video(f"AVIClips/clip{number}.mp4", 2)
    found = study.read("ClipSets")
    assert [[span.label for span in r.spans] for r in found] == [["Eat", "SitUp"], ["SitUp"], []]
    assert {(s.kind, s.start, s.end) for s in found[0].spans} == {("activity", 0, math.inf)}
    assert found[2].kinds == {"activity"}


def sample(shared_data, pattern, **choices):
    survey = survey_labels(sorted(shared_data.glob(f"formats/{pattern}")), ReadOptions(**choices))
    assert survey.mistakes == []
    assert len(survey.missing) == len(survey.recordings)
    return survey.recordings


def test_the_real_adl_labels(shared_data):
    people = sample(shared_data, "adl/*/*.txt")
    assert [person.group for person in people] == [f"P_{n:02}" for n in range(1, 21)]
    assert Span("activity", "drinking water/bottle", 8, 33) in people[0].spans
    files = shared_data.glob("formats/adl/object_annotation/*[0-9].txt")
    active = sum(line.split()[6] == "1" for file in files for line in file.read_text().splitlines())
    assert 0.99 * active < sum(len(person.boxes) for person in people) <= active


def test_the_real_elan_file(shared_data):
    (recording,) = sample(shared_data, "elan/*.eaf", tiers=("words-timesub=object", "*=skip"))
    root = ElementTree.parse(shared_data / "formats/elan/sample_3.0.eaf")
    assert len(recording.spans) == len(root.findall("TIER[@TIER_ID='words-timesub']/ANNOTATION"))
    assert [span.label.lower() for span in recording.spans[:3]] == ["the", "quick", "brown"]


def test_the_real_boris_export(shared_data, study):
    study.video("video_test_25fps_180s.mp4", 180)
    study.video("video_test_25fps_360s.mp4", 360)
    (export,) = shared_data.glob("formats/boris/*.tsv")
    spans = study.spans(export, media=study.folder, tiers=("s=activity", "p=skip"))
    assert len(spans) == 10
    assert [span[:3] for span in spans[2:4]] == [
        ("video_test_25fps_180s.mp4", 26.775, 31.475),
        ("video_test_25fps_360s.mp4", 47.765, 73.49),
    ]


def test_the_real_label_studio_payload(shared_data):
    (recording,) = sample(shared_data, "label_studio/*.json", tiers=("*=object",))
    assert [(span.start, span.end) for span in recording.spans] == [(0, 0.4), (0.16, 0.6)]


def test_the_real_epic_labels(shared_data):
    videos = sample(shared_data, "epic100/*.csv", fully_reviewed=True)
    (table,) = shared_data.glob("formats/epic100/*.csv")
    segments = list(csv.DictReader(table.read_text().splitlines()))
    assert sum(span.kind == "activity" for r in videos for span in r.spans) == len(segments)
    assert Span("object", "plate", 0, 1.89) in videos[0].spans
