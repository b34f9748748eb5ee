"""Test that one rule decides what a label may be, wherever it enters."""

import pytest

from egolog.errors import EgologError
from egolog.util.names import LONGEST_LABEL, checked_label

LONG = "mug" * 350


def table(study, label):
    study.video("a.mp4", 4)
    rows = f"file,start,end,kind,label\na.mp4,0,1,object,none\na.mp4,1,2,object,{label}\n"
    return study.write("labels.csv", rows).name


@pytest.mark.parametrize(
    ("given", "tidy"),
    [
        (" tea \u00a0cup\u3000", "tea cup"),
        ("cafe\u0301", "caf\u00e9"),
        ("\u202emug", "mug"),
        ("\U0001f469\u200d\U0001f373", None),  # an emoji with a joiner
        ("\U0001fae9", None),  # an emoji that is newer than Python's tables
        ("\u0645\u06cc\u200c\u0631\u0648\u0645\u200f", None),  # Persian, with its invisible marks
        ("茶" * LONGEST_LABEL, None),
    ],
)
def test_tables_and_edits_accept_the_same_labels(study, given, tidy):
    assert study.spans(table(study, given))[0][-1] == checked_label(given) == (tidy or given)


@pytest.mark.parametrize(("label", "said"), [(LONG, "1,050 characters"), ("a\x1bb", "control")])
def test_an_unfit_label_is_refused_in_one_short_line_with_its_row(study, label, said):
    with pytest.raises(EgologError, match=rf"labels.csv, row 3: the label .{{,40}} .*{said}"):
        study.read(table(study, label))


def test_a_class_folder_follows_the_rule(study):
    study.video(f"data/{'m' * (LONGEST_LABEL + 1)}/a.mp4", 2)
    with pytest.raises(EgologError, match=r"data: the label 'mmm.*101 characters"):
        study.read("data")


def test_renaming_can_mend_a_label_but_not_spoil_one(study):
    assert study.spans(table(study, LONG), merges=("mugmug*=mug",))[0][-1] == "mug"
    with pytest.raises(EgologError, match=r"--merge cup=.*1,050 characters"):
        study.read(table(study, "cup"), merges=(f"cup={LONG}",))


@pytest.mark.parametrize("text", [" ", "\u200b", "None", "no\u200bne", "a\udc80"])
def test_what_names_no_class_is_refused(text):
    with pytest.raises(EgologError):
        checked_label(text)
