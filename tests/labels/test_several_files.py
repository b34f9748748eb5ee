"""Labels that come in several files, or in folders."""

import pytest

from egolog.errors import EgologError

HEADER = "file,start,end,kind,label\n"


@pytest.mark.parametrize("given", [("t/a.csv", "t/b.csv"), ("t",)])
@pytest.mark.parametrize(
    ("other", "reviewed"),
    [("12,15", [("activity", 0, 20), ("object", 0, 20)]), ("50,55", [("activity", 0, 20)])],
)
def test_a_review_holds_unless_another_table_has_labels_beyond_it(study, given, other, reviewed):
    study.video("v.mp4", 100)
    study.write("t/a.csv", f"{HEADER}../v.mp4,0,20,reviewed,\n../v.mp4,5,10,object,mug")
    study.write("t/b.csv", f"{HEADER}../v.mp4,{other},object,cup")
    (recording,) = study.read(*given)
    assert list(recording.reviewed) == reviewed
    assert [span.label for span in recording.spans] == ["mug", "cup"]


def test_a_studys_folders_are_not_taken_for_classes(study):
    for person in ("p01", "p02"):
        study.video(f"s/{person}/v.mp4", 10)
        study.write(f"s/{person}/v.csv", f"{HEADER}v.mp4,1,2,object,mug")
    with pytest.raises(EgologError, match=r"timed labels in p01.v\.csv"):
        study.read("s")


def test_a_folder_of_labels_skips_hidden_copies_and_notes_but_no_table(study):
    study.video("v.mp4", 10)
    study.write("t/a.csv", f"{HEADER}../v.mp4,1,2,object,mug")
    study.write("t/.checkpoints/a.csv", f"{HEADER}../../v.mp4,1,2,object,stale")
    study.path("t/readme.txt").write_bytes("Küche".encode("cp1252"))
    assert study.spans("t") == [("v.mp4", 1, 2, "object", "mug")]
    study.write("t/b.ods", "")
    with pytest.raises(EgologError, match=r"save it as \.xlsx"):
        study.read("t")


def test_a_quoted_column_name_may_hold_the_delimiter(study):
    study.video("v.mp4", 10)
    study.write("a.csv", 'file,start,end,kind,"a, b",label,group\nv.mp4,1,2,object,x,mug,p01')
    (recording,) = study.read("a.csv")
    assert (recording.spans[0].label, recording.group) == ("mug", "p01")


def test_a_whole_chapters_label_stays_on_it_when_the_next_has_its_own(study):
    study.video("GH010001.MP4", 10)
    study.video("GH020001.MP4", 10)
    rows = ["GH010001.MP4,,,activity,cook", "GH020001.MP4,,,activity,eat"]
    study.write("a.csv", HEADER + "\n".join([*rows, "GH010001.MP4,8,12,object,mug"]))
    found = [(name, label) for name, *_, kind, label in study.spans("a.csv") if kind == "activity"]
    assert found == [("GH010001.MP4", "cook"), ("GH020001.MP4", "eat")]
