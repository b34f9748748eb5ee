import json

import pytest

from egolog.errors import EgologError


def annotation(start=26, end=50, label="mug", **more):
    value = {"ranges": [{"start": start, "end": end}], "timelinelabels": [label]}
    result = {"type": "timelinelabels", "from_name": "objects", "to_name": "v", "value": value}
    return {"result": [result, {"type": "choices", "value": {"choices": ["ok"]}}], **more}


def task(*annotations, video="/data/upload/3/0a1b2c3d-a.mp4"):
    return {"id": 7, "data": {"clip": video, "fps": 10, "note": "x"}, "annotations": annotations}


def webhook(attribute):
    config = f'<View><Video name="v" value="$clip" {attribute}/><VideoRectangle name="r"/></View>'
    return {"task": task(), "annotation": annotation(), "project": {"label_config": config}}


@pytest.fixture
def spans(study):
    study.video("a.mp4", 10)

    def spans(document, **choices):
        study.write("p.json", json.dumps(document))
        return [(span[1], span[2], span[4]) for span in study.spans("p.json", **choices)]

    return spans


@pytest.mark.parametrize(
    ("document", "rate", "times"),
    [
        ([task(annotation()), task()], "25", (1, 2)),
        (task(annotation(1, 1)), "25", (0, 0.04)),
        ([task(annotation())], "$fps", (2.5, 5)),
        (webhook('frameRate="25.0"'), None, (1, 2)),
        (webhook('framerate="0.04"'), "50", (1, 2)),
        (webhook('frameRate="$fps"'), None, (2.5, 5)),
        (webhook(""), None, (1.041667, 2.083333)),
    ],
)
def test_frames_count_from_one_at_the_projects_rate(spans, document, rate, times):
    assert spans(document, frame_rate=rate) == [(*times, "mug")]


@pytest.mark.parametrize(
    "video", ["a.mp4", "/data/local-files/?d=store%2Fa.mp4", "s3://bucket/a.mp4?signed=1"]
)
def test_an_address_only_names_the_file(spans, study, video):
    document = [task(annotation(), video=video)]
    assert spans(document, frame_rate="25", media=study.folder) == [(1, 2, "mug")]


def test_one_annotation_of_a_task_is_read(spans, caplog):
    early, late = (annotation(label=day, updated_at=f"2025-01-0{day}") for day in "12")
    skipped = annotation(label="3", updated_at="2025-01-03", was_cancelled=True)
    assert spans([task(late, early, skipped)], frame_rate="25") == [(1, 2, "2")]
    assert spans([task(late, early | {"ground_truth": True})], frame_rate="25") == [(1, 2, "1")]
    assert "several annotations" in caplog.text


def test_an_empty_annotation_is_none_and_an_open_task_nothing(study):
    tasks = [task(annotation()), task({"result": []}, video="b.mp4"), task(video="absent.mp4")]
    study.write("p.json", json.dumps(tasks))
    study.video("a.mp4", 3)
    study.video("b.mp4", 3)
    _, empty = study.read("p.json", frame_rate="25")
    assert (empty.spans, empty.kinds) == ((), {"object"})


@pytest.mark.parametrize(
    ("document", "rate", "cause"),
    [
        ([task(annotation())], None, "task 7: an export holds no frame rate; give --frame-rate"),
        ([task(annotation())], "$note", "gives no frame rate"),
        ([task(annotation())], "nan", "gives no frame rate"),
        ([task(annotation(start=None))], "25", "task 7: .*start"),
        ([task(annotation(60, 50))], "25", "no span"),
        ([task(annotation(), video="a.wav")], "25", "names 0 videos"),
        ([{"video": "a.mp4", "objects": [{"timelinelabels": []}]}], "25", "not JSON-MIN"),
        ({"name": "other"}, "25", "no timeline labels"),
    ],
)
def test_a_bad_file(spans, document, rate, cause):
    with pytest.raises(EgologError, match=rf"p\.json.*{cause}"):
        spans(document, frame_rate=rate)


def test_two_uploads_of_one_name_are_kept_apart_or_refused(study, spans):
    names = ["aaaa1111-a.mp4", "bbbb2222-a.mp4"]
    tasks = [task(annotation(), video=f"/data/upload/1/{name}") for name in names]
    with pytest.raises(EgologError, match="both lead to"):
        spans(tasks, frame_rate="25")
    for name in names:
        study.video(name, 10)
    assert [span[0] for span in study.spans("p.json", frame_rate="25")] == names
