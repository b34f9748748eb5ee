"""Whatever labels the user has, the model finds them in footage that it has not seen."""

import numpy as np
import pytest

from egolog import Recogniser, load_model, recognise_file
from toys import (
    RECIPE,
    SCRIPT,
    assert_events,
    frames,
    picture,
    push_all,
    refusal,
    spans,
    succeed,
    write_classes,
    write_still,
    write_table,
    write_video,
)


def events_in(model, video):
    return [event for findings in recognise_file(model, video) for event in findings.events]


def seen_in(model, image):
    return {event.label for event in push_all(Recogniser(model), [(image, 0)]).events}


def of_kind(kind):
    return [span for span in spans(SCRIPT) if span[2] == kind]


def test_both_kinds_of_label(toy):
    assert_events(events_in(load_model(toy.model), toy.video), spans(SCRIPT))


@pytest.mark.parametrize("kind", ["object", "activity"])
def test_one_kind_of_label(kind, toy, train):
    model = train([row for row in toy.rows if row[3] == kind])
    assert_events(events_in(model, toy.video), of_kind(kind))


def test_a_single_recording(toy, train):
    model = train([row for row in toy.rows if row[0].name == "take-0.mp4"])
    assert_events(events_in(model, toy.video), spans(SCRIPT))


def test_activities_that_overlap_are_found_together(toy, train):
    model = train([(*row[:3], "activity", row[4]) for row in toy.rows])
    expected = [(start, end, "activity", label) for start, end, _, label in spans(SCRIPT)]
    assert_events(events_in(model, toy.video), expected)


def test_activities_that_do_not_overlap_exclude_each_other(toy):
    scores = push_all(Recogniser(load_model(toy.model)), frames(seed=9)).scores
    assert max(sum(s.by_label.values()) for s in scores if s.kind == "activity") <= 1 + 1e-6


@pytest.mark.parametrize("count", [3, 8])
def test_stills_alone(count, train, tmp_path):
    model = train(write_classes(tmp_path / "data", red=count, green=count, none=count))
    assert [seen_in(model, picture(c, 999)) for c in ("red", "green", None)] == [
        {"red"},
        {"green"},
        set(),
    ]


@pytest.mark.parametrize("balance", ["false", "true"])
@pytest.mark.parametrize("count", [3, 8])
def test_what_stills_taught_is_found_in_video(count, balance, toy, train, tmp_path):
    data = write_classes(tmp_path / "data", red=count, green=count, none=count)
    model = train(data, "--set", f"analysis.balance={balance}")
    assert_events(events_in(model, toy.video), of_kind("object"))


def test_stills_and_video_together(toy, train, tmp_path):
    stills = sorted(write_classes(tmp_path / "data", blue=8).rglob("*.png"))
    model = train([*toy.rows, *((still, "", "", "object", "blue") for still in stills)])
    assert seen_in(model, picture("blue", 999)) == {"blue"}
    assert_events(events_in(model, toy.video), spans(SCRIPT))


def test_a_class_with_one_picture_has_no_validation_figure(train, tmp_path):
    model = train(write_classes(tmp_path / "data", red=6, green=6, blue=1))
    figures = {figure.label: figure for figure in model.figures}
    assert (figures["blue"].examples, figures["blue"].average_precision) == (1, None)
    assert figures["red"].average_precision > 0.9
    assert [seen_in(model, picture(c, 999)) for c in ("red", "blue")] == [{"red"}, {"blue"}]


def test_odd_footage_among_the_examples(toy, train, tmp_path):
    black = np.zeros((96, 128, 3), np.uint8)
    odd = [
        write_video(tmp_path / "black.mp4", [(black, n / 10) for n in range(20)]),
        write_video(tmp_path / "two-frames.mp4", frames([], seconds=0.2)),
        write_still(tmp_path / "dot.png", black[:1, :1]),
        write_still(tmp_path / "strip.png", picture()[:1]),
    ]
    model = train([*toy.rows, *((path, "", "", "object", "none") for path in odd)])
    assert_events(events_in(model, toy.video), spans(SCRIPT))


def test_the_seed_alone_decides_the_bytes_of_the_model(toy, tmp_path):
    def trained(seed):
        recipe, model = tmp_path / toy.recipe.name, tmp_path / f"{seed}.safetensors"
        recipe.write_text(RECIPE.replace("seed = 0", f"seed = {seed}"))
        succeed("train", toy.labels, "-o", model, "--preset", recipe)
        return model

    assert trained(0).read_bytes() == toy.model.read_bytes()
    # The files differ anyway, as they record the seed.
    one, other = (load_model(path).heads[0].weights for path in (toy.model, trained(1)))
    assert not np.array_equal(one, other)


def test_the_recipe_that_info_prints_trains_the_same_model(toy, tmp_path):
    recipe, model = tmp_path / "printed.toml", tmp_path / "model.safetensors"
    recipe.write_text(succeed("info", toy.model, "--recipe"))
    succeed("train", toy.labels, "-o", model, "--preset", recipe)
    assert model.read_bytes() == toy.model.read_bytes()


@pytest.mark.parametrize("counts", [{"red": 8}, {"red": 8, "green": 8}])
def test_positives_alone_do_not_label_every_frame(counts, train, tmp_path):
    model = train(write_classes(tmp_path / "data", **counts), "--set", "cues.sigma_deg=10")
    assert [seen_in(model, picture(c, 999)) for c in ("red", None)] == [{"red"}, set()]


def test_one_label_with_no_negatives_at_all_is_refused(toy, tmp_path):
    data, output = write_classes(tmp_path / "data", red=5), tmp_path / "model.safetensors"
    options = "--preset", toy.recipe, "--set", "training.decoys=false"
    assert "add footage without it" in refusal("train", data, "-o", output, *options)


def test_a_black_picture_is_not_counted_and_a_black_class_is_refused(toy, train, tmp_path, caplog):
    data = write_classes(tmp_path / "data", red=4, none=4)
    write_still(data / "red" / "black.png", 0 * picture())
    assert train(data).figures[0].examples == 4
    assert "black.png: dark or blurred" in caplog.text
    write_still(data / "blue" / "black.png", 0 * picture() + 1)
    line = refusal("train", data, "-o", tmp_path / "m.safetensors", "--preset", toy.recipe)
    assert "'blue' is dark or blurred" in line


def test_an_activity_with_only_stills_among_filmed_ones_is_refused(toy, tmp_path):
    still = write_still(tmp_path / "reading.png", picture("blue"))
    table = write_table(tmp_path / "labels.csv", [*toy.rows, (still, "", "", "activity", "read")])
    line = refusal("train", table, "-o", tmp_path / "m.safetensors", "--preset", toy.recipe)
    assert "only stills" in line


def test_an_activity_needs_motion_only_if_its_footage_had_it(toy, train, tmp_path):
    def held(seed):
        return [(picture("blue", seed), number / 10) for number in range(40)]

    videos = [write_video(tmp_path / f"read-{seed}.mp4", held(seed)) for seed in range(3)]
    verbs = [row for row in toy.rows if row[3] == "activity"]
    model = train([*verbs, *((video, 0, 4, "activity", "reading") for video in videos)])
    [head] = model.heads
    assert [head.settings.labels[output] for output in head.needs_motion] == ["lifting", "sliding"]
    assert [e.label for e in push_all(Recogniser(model), held(9)).events] == ["reading"]


def test_one_object_taught_by_clips_is_not_found_in_others_and_promises_nothing(train, tmp_path):
    rows = []
    for seed, colour in enumerate(["red", "red", "red", None]):
        take = frames([(0, 4, colour, "sliding")] if colour else [], seed, seconds=4)
        rows.append(
            (write_video(tmp_path / f"{seed}.mp4", take), "", "", "object", colour or "none")
        )
    model = train(rows, "--set", 'training.familiarity=["colour/focus"]')
    events = push_all(Recogniser(model), frames(seed=9)).events
    assert_events(events, of_kind("object")[:1], slack=1.2)  # the whole window must match a take
    [figures] = model.figures
    assert (figures.average_precision, figures.recall, figures.precision) == (None, None, None)


@pytest.mark.parametrize(("groups", "is_known"), [(2, False), (3, True)])
def test_expected_figures_need_three_groups(groups, is_known, toy, train):
    files = sorted({row[0] for row in toy.rows})[:groups]
    model = train([row for row in toy.rows if row[0] in files])
    assert {figures.recall is not None for figures in model.figures} == {is_known}
