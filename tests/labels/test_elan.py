import pytest

from egolog.errors import EgologError
from egolog.schema.records import Record
from egolog_hub.diaries.base import VideoFile
from egolog_hub.exports.elan import elan_document

SLOTS = {1: 1000, 2: 4000, 3: None, 4: None, 5: 6500}
MEDIA = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/Users/x/my%20day.mp4" MIME_TYPE="video/mp4"/>'


def aligned(key, first, last, label):
    return (
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{key}" TIME_SLOT_REF1="ts{first}" '
        f'TIME_SLOT_REF2="ts{last}"><ANNOTATION_VALUE>{label}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION></ANNOTATION>"
    )


def referring(key, parent, label, previous=None):
    after = f' PREVIOUS_ANNOTATION="{previous}"' if previous else ""
    return (
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{key}" ANNOTATION_REF="{parent}"{after}>'
        f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
    )


def tier(name, *annotations, parent=None):
    under = f' PARENT_REF="{parent}"' if parent else ""
    return f'<TIER TIER_ID="{name}"{under}>{"".join(annotations)}</TIER>'


def eaf(*tiers, media=MEDIA, doctype=""):
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="ts{n}"' + (f' TIME_VALUE="{time}"/>' if time else "/>")
        for n, time in SLOTS.items()
    )
    return (
        f'<?xml version="1.0"?>{doctype}<ANNOTATION_DOCUMENT><HEADER>{media}</HEADER>'
        f"<TIME_ORDER>{slots}</TIME_ORDER>{''.join(tiers)}</ANNOTATION_DOCUMENT>"
    )


TEA = tier("Activity@p01", aligned("a1", 1, 2, "tea"))


@pytest.fixture
def spans(study):
    study.video("my day.mp4", 20)

    def spans(text, **choices):
        study.write("day.eaf", text)
        return [span[1:] for span in study.spans("day.eaf", **choices)]

    return spans


def test_the_time_origin_of_the_video_is_added(spans):
    sound = '<MEDIA_DESCRIPTOR MEDIA_URL="a.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="7"/>'
    media = sound + MEDIA.replace("/>", ' TIME_ORIGIN="2500"/>')
    assert spans(eaf(TEA)) == [(1, 4, "activity", "tea")]
    assert spans(eaf(TEA, media=media)) == [(3.5, 6.5, "activity", "tea")]


@pytest.mark.parametrize(
    "attributes",
    [
        'MEDIA_URL="file:///gone/other.mp4" RELATIVE_MEDIA_URL="./my day.mp4"',
        'MEDIA_URL="file:///gone/other.mp4" RELATIVE_MEDIA_URL="file:/./my day.mp4"',
        'MEDIA_URL="file://nas/share/my day.mp4"',
        'MEDIA_URL="file:///gone/my day.wav" MIME_TYPE="audio/x-wav"',
    ],
)
def test_the_video_is_found(spans, attributes):
    assert spans(eaf(TEA, media=f"<MEDIA_DESCRIPTOR {attributes}/>")) == [(1, 4, "activity", "tea")]


def test_annotations_without_times_share_their_parents(spans):
    steps = aligned("b1", 1, 3, "x"), aligned("b2", 3, 4, "y"), aligned("b3", 4, 2, "z")
    things = referring("c2", "b2", "mug", "c1"), referring("c1", "b2", "jug")
    text = eaf(
        tier("things", *things, referring("c3", "b3", "pan"), parent="steps"),
        tier("steps", *steps, parent="Activity@p01"),
        TEA,
    )
    assert spans(text, tiers=("steps=activity", "Th*=object", "activity@p01=skip")) == [
        (1, 2, "activity", "x"),
        (2, 2.5, "object", "jug"),
        (2, 3, "activity", "y"),
        (2.5, 3, "object", "mug"),
        (3, 4, "activity", "z"),
        (3, 4, "object", "pan"),
    ]


def test_a_kind_is_never_guessed(spans):
    text = eaf(
        TEA, tier("hands", aligned("b1", 1, 2, "mug")), tier("notes", aligned("c", 2, 5, ""))
    )
    with pytest.raises(EgologError, match=r"tiers 'hands' \(with 'mug'\), 'notes'; .*--tier"):
        spans(text)
    assert spans(text, tiers=("*=skip",)) == [(1, 4, "activity", "tea")]


def test_an_annotation_without_a_value_is_not_taken_for_none(study):
    study.video("my day.mp4", 20)
    study.write("a.eaf", eaf(tier("object", aligned("a", 1, 2, "mug"), aligned("b", 2, 5, " "))))
    (recording,) = study.read("a.eaf")
    assert recording.reviewed_for("object") == [(0, 4), (6.5, float("inf"))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (eaf(TEA)[:-30], "damaged"),
        ("<?xml version='1.0'?><svg/>", "root is svg"),
        (eaf(TEA).replace("1000", "soon"), "damaged"),
        (eaf(TEA).replace("1000", "nan"), "no span"),
        (eaf(tier("object", aligned("a", 3, 4, "mug"))), "'mug' has no time"),
        (eaf(tier("object", referring("a", "a", "mug"), parent="object")), "damaged"),
        (eaf(), "no labels"),
    ],
)
def test_a_bad_file(spans, text, cause):
    with pytest.raises(EgologError, match=rf"day\.eaf.*{cause}"):
        spans(text)


@pytest.mark.parametrize("value", ['"tea"', 'SYSTEM "{other}"'])
def test_entities_are_not_expanded(spans, study, value):
    other = study.write("other.txt", "tea").as_uri()
    doctype = f"<!DOCTYPE ANNOTATION_DOCUMENT [<!ENTITY e {value.format(other=other)}>]>"
    with pytest.raises(EgologError, match="XML entities"):
        spans(eaf(TEA.replace("tea", "&e;"), doctype=doctype))


def test_our_own_export_reads_back_without_options(study):
    video = study.video("videos/a b.mp4", 700)
    records = [
        Record(kind=kind, label=label, model="m", boot_start=start, boot_end=end)
        for kind, label, start, end in [
            ("coverage", "watching", 0, 20),
            ("activity", "tea", 1, 9),
            ("object", "kettle", 2, 6.25),
            ("object", "mug", 4, 8),
            ("coverage", "dark", 20, 30),
            ("coverage", "watching", 30, 700),
        ]
    ]
    study.path("a.eaf").write_bytes(elan_document(records, VideoFile(video, 0, 700)))
    assert b'"object 2"' in study.path("a.eaf").read_bytes()
    assert [span[1:] for span in study.spans("a.eaf")] == [
        (1, 9, "activity", "tea"),
        (2, 6.25, "object", "kettle"),
        (4, 8, "object", "mug"),
    ]
    assert study.read("a.eaf")[0].reviewed_for("object") == [(0, 20), (30, 700)]
