"""Tests of the interpreter, on synthetic steps (five a second) and a synthetic model."""

import itertools
import pickle

import numpy as np
import pytest

from egolog.numeric import floats
from egolog.recognition.findings import Findings
from egolog.recognition.histograms import Step
from egolog.recognition.interpreter import Interpreter
from recognition import rig

REACH = 1.2  # the furthest that training lets a window look ahead
LAPSES = ["dark", "blurred", "stalled"]


def steps(script):
    """Make steps from (seconds, words) rows. The words name a lapse, or what is shown and where."""
    rows = [text.split() for seconds, text in script for _ in range(round(5 * seconds))]
    for number, words in enumerate(rows):
        if words in (["dark"], ["blurred"]):
            yield Step(number / 5, words[0], floats(np.zeros(7)))
        elif words != ["stalled"]:
            shown = np.isin(rig.SHOWN, words) / 4
            shown[0] += 0.5 * ("sure" in words)
            shown[-1] = 1 - shown.sum()
            scene = [0.25, 0.75] if "strange" in words else [1, 0]  # a doubt of 1/3, or none
            yield Step(number / 5, "watching", floats([*shown, *scene]))


def run(script, reach=0.0):
    """Return all findings, and the seconds after its end at which each event was reported."""
    interpreter, found, delays = Interpreter(rig.model(reach)), Findings(), []
    for step in steps(script):
        found.extend(fresh := interpreter.push([step]))
        delays += [step.time - event.end for event in fresh.events]
    found.extend(interpreter.flush())
    return found, delays


def events(found):
    return sorted((e.label, round(e.start, 3), round(e.end, 3)) for e in found.events)


def coverage(found):
    return [(span.state, round(span.start, 3), round(span.end, 3)) for span in found.coverage]


def interrupted(seconds, lapse):
    return [(2, ""), (3, "mug pour"), (seconds, lapse), (3, "mug pour"), (2, "")]


def random_script(seed):
    random = np.random.default_rng(seed)
    texts = [*LAPSES, "", "mug pour", "pan stir", "strange", "strange mug sure"]
    return [(random.choice([0.2, 0.6, 1.8, 2, 4]), str(random.choice(texts))) for _ in range(16)]


@pytest.mark.parametrize("lapse", LAPSES)
@pytest.mark.parametrize("seconds", [0.2, 1, 1.6])
def test_a_short_lapse_splits_no_event_and_is_not_reported(seconds, lapse):
    found, _ = run(interrupted(seconds, lapse))
    end = round(7.9 + seconds, 3)
    assert events(found) == [("mug", 1.9, end), ("pour", 1.9, end)]
    assert coverage(found) == [("watching", 0, round(9.8 + seconds, 3))]
    assert all(max(s.by_label.values()) > 0.9 for s in found.scores if 2 <= s.time < end)


@pytest.mark.parametrize("lapse", LAPSES)
@pytest.mark.parametrize("seconds", [2, 5])
def test_a_long_lapse_ends_events_and_is_reported(seconds, lapse):
    found, _ = run(interrupted(seconds, lapse))
    back = 5 + seconds
    spans = [(1.9, 4.8), (back, round(back + 2.9, 3))]
    assert events(found) == [(label, *span) for label in ("mug", "pour") for span in spans]
    last = round(back + 4.8, 3)
    assert coverage(found) == [("watching", 0, 4.8), (lapse, 4.8, back), ("watching", back, last)]
    for kind, labels in [("object", rig.OBJECTS), ("activity", rig.ACTIVITIES)]:
        scores = [s.by_label for s in found.scores if s.kind == kind and 5 <= s.time < back]
        assert scores == [dict.fromkeys(labels, 0)] * (0 if lapse == "stalled" else 5 * seconds)


def test_a_lapse_is_named_for_most_of_its_steps():
    found, _ = run([(1, "blurred"), (3, "dark"), (1, "blurred")])
    assert coverage(found) == [("dark", 0, 4.8)]


@pytest.mark.parametrize("reach", [0, REACH])
@pytest.mark.parametrize("seed", range(15))
def test_coverage_tiles_the_stream_and_holds_every_event(seed, reach):
    script = random_script(seed)
    (found, _), given = run(script, reach), list(steps(script))
    spans = found.coverage
    assert (spans[0].start, spans[-1].end) == (given[0].time, given[-1].time)
    assert all(span.start <= span.end for span in spans)
    assert all(earlier.end == later.start for earlier, later in itertools.pairwise(spans))
    usable = [step.time for step in given if step.visibility == "watching"]
    for span in spans:
        if span.state in LAPSES:
            assert not any(span.start < time < span.end for time in usable)
            assert not any(e.start < span.end and span.start < e.end for e in found.events)
        else:
            inside = [time for time in usable if span.start <= time <= span.end]
            assert np.diff(inside).max(initial=0) <= 2
    for kind in ("object", "activity"):
        times = [scores.time for scores in found.scores if scores.kind == kind]
        assert times == sorted(set(times)) and set(usable) <= set(times)


@pytest.mark.parametrize("lapse", ["dark", "blurred"])
@pytest.mark.parametrize("seconds", [0, 0.4, 1.6, 2, 6])
@pytest.mark.parametrize("pause", [0, 0.6, 2, 3])
def test_events_come_at_most_three_seconds_late(pause, seconds, lapse):
    script = [(4, "mug pour"), (pause, ""), (seconds, lapse), (6, "")]
    found, delays = run(script, REACH)
    assert len(delays) == len(found.events) == 2
    assert max(delays) <= 3


def test_a_strange_scene_gives_no_events_and_is_reported():
    found, _ = run([(3, ""), (4, "strange mug pour"), (3, "")])
    assert found.events == []
    assert coverage(found) == [
        ("watching", 0, 2.9),
        ("unfamiliar", 2.9, 6.9),
        ("watching", 6.9, 9.8),
    ]
    assert max(max(scores.by_label.values()) for scores in found.scores) < 0.01


def test_a_sure_object_counts_in_a_strange_scene_and_so_does_what_is_done_with_it():
    found, _ = run([(3, "strange"), (4, "strange mug sure pour"), (3, "strange")])
    assert events(found) == [("mug", 2.9, 6.9), ("pour", 2.9, 6.9)]
    assert [span.state for span in found.coverage] == ["unfamiliar", "watching", "unfamiliar"]


def test_one_strange_step_splits_nothing():
    found, _ = run([(3, "mug"), (0.2, "strange mug"), (3, "mug")], reach=0.4)
    assert (events(found), coverage(found)) == ([("mug", 0, 6)], [("watching", 0, 6)])


@pytest.mark.parametrize("after", [[], [(5, "")], [(5, "dark")]])
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ([(5, "mug pour"), (5, "pan stir")], [("mug",), ("pan",)]),
        ([(5, "mug pour"), (0.6, "mug stir"), (5, "pan stir")], [("mug",), ("pan",)]),
        ([(5, "mug pour"), (0.6, "pan pour"), (5, "pan stir")], [("mug",), ("pan",)]),
        ([(5, "mug pour"), (1, "mug stir")], [("mug",), ("mug",)]),
        ([(3, "pan"), (1, ""), (4, "pour"), (1, ""), (3, "mug")], [()]),
        ([(3, "pour"), (2, "pan pour"), (9, "pour"), (3, "mug pour")], [("mug", "pan")]),
        ([(4, "mug pour"), (3, "dark"), (4, "pour")], [("mug",), ()]),
    ],
)
def test_an_activity_lists_its_own_objects_and_not_its_neighbours(script, expected, after):
    found, _ = run(script + after)
    assert [event.objects for event in found.events if event.kind == "activity"] == expected
    assert not any(event.objects for event in found.events if event.kind == "object")


@pytest.mark.parametrize(
    "cycle", [[(10, "dark")], [(4, "mug pour"), (1, "dark"), (3, "pan stir"), (2, "strange")]]
)
def test_memory_is_bounded(cycle):
    interpreter, sizes = Interpreter(rig.model(REACH)), []
    for number, step in enumerate(steps([(3, "mug"), *cycle * 20])):
        interpreter.push([step])
        if number % 10 == 0:
            sizes.append(len(pickle.dumps(interpreter)))
    assert max(sizes[50:]) <= max(sizes[25:50]) + 16  # counters grow by a few bytes


def test_a_long_held_scene_is_scored_in_batches_and_gives_the_same_findings():
    script, scored = [(3, "idle"), (20, "mug pour"), (5, "idle")], []

    def findings(held):
        model, found, behind = rig.model(REACH), Findings(), []
        counting = {"object": lambda row: scored.append(held) or model.heads[0].product(row)}
        interpreter = Interpreter(model, counting)
        for step in steps(script):
            age = step.time - 4 if held and 4 < step.time < 23 else 0
            found.extend(interpreter.push([Step(step.time, step.visibility, step.histograms, age)]))
            behind += [step.time - event.end for event in interpreter.ongoing().events]
        found.extend(interpreter.flush())
        return found, max(behind)

    (plain, _), (batched, behind) = findings(False), findings(True)
    assert events(batched) == events(plain) != []
    assert batched.coverage == plain.coverage and len(batched.scores) == len(plain.scores)
    assert scored.count(True) < 0.6 * scored.count(False)
    assert behind < 3.3  # with the daemon's 1.5 s between writes, a power cut loses under 5 s


def test_the_last_second_stands_in_for_a_lapse_but_is_not_scored_again():
    found, _ = run([(3, "idle"), (1, "mug"), (1, "dark"), (3, "idle")], REACH)
    mug = {round(s.time, 1): s.by_label["mug"] for s in found.scores if s.kind == "object"}
    assert not any(4 <= time < 5 for time in mug)
    share = 10 / 13 / 4  # at 3.8 s, the window has 2 idle steps, 5 of the mug, 5 stand-ins, 1 idle
    assert np.log(mug[3.8] / (1 - mug[3.8])) == pytest.approx(20 * share**0.5 - 7, abs=0.02)
