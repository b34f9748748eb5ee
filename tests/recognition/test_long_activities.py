"""Tests of a model with objects, short verbs and a long activity, on synthetic steps."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from egolog.numeric import floats
from egolog.recognition.findings import Findings
from egolog.recognition.head import Decoding
from egolog.recognition.interpreter import Interpreter
from egolog.recognition.model_file import load_model, save_model
from recognition import rig
from recognition.test_interpreter import events, steps

LAG_S = 30.0


def model():
    """Add "cooking" to the rig's model. It shows as stirring, and bears a pause of 10 s."""
    short = rig.model()
    verbs = short.heads[1]
    settings = structs.replace(verbs.settings, labels=("cooking",), durations_s=(60.0,))
    decoding = Decoding(floats([0, 0]), floats(10 * (1 - np.eye(2))), LAG_S, 2.0)
    long = replace(
        verbs, settings=settings, weights=verbs.weights[1:], bias=verbs.bias[1:], decoding=decoding
    )
    return replace(short, heads=(*short.heads, long))


def run(script, of=None):
    interpreter = Interpreter(of or model())
    found = interpreter.push(steps(script))
    found.extend(interpreter.flush())
    return found


def cooking(found):
    return [event for event in found.events if event.label == "cooking"]


@pytest.mark.parametrize("pause", ["", "strange stir"])
@pytest.mark.parametrize(
    ("seconds", "expected"), [(8, [(4.9, 52.9)]), (12, [(4.9, 24.9), (36.9, 56.9)])]
)
def test_only_a_short_pause_or_unfamiliar_stretch_is_bridged(pause, seconds, expected):
    found = run([(5, pause), (20, "stir"), (seconds, pause), (20, "stir"), (40, pause)])
    assert [(e.start, e.end) for e in cooking(found)] == list(map(pytest.approx, expected))


def test_a_glimpse_between_two_gaps_is_a_verb_and_no_long_activity():
    assert [label for label, _, _ in events(run([(3, "dark"), (3, "stir"), (3, "dark")]))] == [
        "stir"
    ]


@pytest.mark.parametrize("after", ["mug", "mug pan", ""])
def test_it_lists_its_own_objects_and_not_those_handled_during_the_lag(after):
    script = [(3, "mug"), (5, ""), (5, "stir pan"), (60, "stir"), (3, ""), (3, after), (40, "")]
    assert [event.objects for event in cooking(run(script))] == [("pan",)]


def test_verbs_keep_their_events_and_share_one_score_a_step_with_it():
    script = [(2, ""), (20, "stir pan"), (2, "pour mug"), (20, "stir"), (4, "dark")]
    both, short = run(script), run(script, rig.model())
    assert [event for event in both.events if event.label != "cooking"] == short.events
    assert len(cooking(both)) == 1
    for mixed, alone in zip(both.scores, short.scores, strict=True):
        assert mixed.by_label.items() >= alone.by_label.items()
        assert ("cooking" in mixed.by_label) == (mixed.kind == "activity")


def test_ongoing_events_are_final_and_ends_come_within_the_lag():
    random, texts = np.random.default_rng(0), ["", "stir", "stir pan", "strange"]
    script = [(random.choice([2, 7, 25]), random.choice(texts)) for _ in range(40)]
    interpreter, found, announced = Interpreter(model()), Findings(), set()
    for step in steps(script):
        found.extend(fresh := interpreter.push([step]))
        assert all(step.time - e.end < LAG_S + 1 for e in cooking(fresh))
        announced |= {event.start for event in cooking(interpreter.ongoing())}
    found.extend(interpreter.flush())
    assert len(announced) >= 3
    assert announced <= {event.start for event in cooking(found)}


def test_memory_does_not_grow_during_one_endless_activity():
    interpreter, sizes = Interpreter(model()), []
    for number, step in enumerate(steps([(2, "stir mug"), (2, "stir")] * 150), 1):
        interpreter.push([step])
        if number % 1000 == 0:
            sizes.append(len(pickle.dumps(interpreter)))
    assert max(sizes) - min(sizes) < 1000


def test_the_model_file_holds_the_lag_and_the_limit_on_evidence(tmp_path):
    save_model(model(), tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    limits = [(head.decoding.lag_s, head.decoding.max_evidence) for head in loaded.heads]
    assert limits == [(1.4, 6), (1.4, 6), (LAG_S, 2)]
    assert loaded.labels == {"object": rig.OBJECTS, "activity": (*rig.ACTIVITIES, "cooking")}
