"""Calibration and the choice of decoder settings, tested on made-up held-out scores."""

import numpy as np
import pytest
from scipy.special import expit, logit, softmax

from egolog.numeric import floats
from egolog.recognition.decoder import Decoder
from egolog.recognition.head import probabilities
from egolog.schema.description import HeadSettings
from egolog.schema.training import Calibration, Training
from egolog_trainer.learning.calibration import calibrate
from egolog_trainer.learning.clip_thresholds import decoding_for_clips
from egolog_trainer.learning.decoding import choose_decoding
from egolog_trainer.learning.held_out import HeldOut
from egolog_trainer.learning.svm import FoldSvms, fit_svms
from egolog_trainer.recipes import load_recipe

STEP_S = 0.2
CUP = HeadSettings("object", ("cup",), exclusive=False, windows=((-0.4, 0.4),))
RECIPE = load_recipe()
ANY_PEAK = load_recipe(changes=["training.events.min_peak=0"])


def held_out(targets, scores, folds=None, taught=None):
    steps = np.arange(len(targets))
    folds = steps % 4 if folds is None else folds
    taught = np.ones_like(targets) if taught is None else taught
    label_mask, pieces = np.ones(len(steps), bool), [slice(0, len(steps))]
    return HeldOut(
        pieces, steps * STEP_S, folds, targets, label_mask, steps, taught, floats(scores)
    )


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize(("slope", "level"), [(4, -1), (12, -7)])
def test_calibration_recovers_a_known_curve(slope, level, exclusive):
    random = np.random.default_rng(0)
    scores = random.uniform(0, 1, (8000, 3))
    if exclusive:
        true = softmax(slope * scores + [0.5, 0, -0.5], axis=1)
        targets = random.multinomial(1, true) > 0
    else:
        true = expit(slope * scores + level + [0.5, 0, -0.5])
        targets = random.random(true.shape) < true
    svms = FoldSvms(None, None, np.full((5, 3), 2.0), np.tile(targets.mean(axis=0), (5, 1)), None)
    slopes, intercepts = calibrate(
        held_out(targets, scores), svms, exclusive, np.ones(8000), Calibration()
    )
    np.testing.assert_allclose(slopes, slope, rtol=0.06)
    found = probabilities(slopes[-1] * scores + intercepts[-1], exclusive)
    np.testing.assert_allclose(found, true, atol=0.05)


@pytest.mark.parametrize("exclusive", [False, True])
def test_a_label_that_one_group_alone_holds_gets_a_sane_curve(exclusive):
    random, folds = np.random.default_rng(0), np.arange(400) // 100
    labels, new_labels = random.integers(0, 3, 400), np.arange(400) % 4
    labels[:25] = 3
    x, new = (np.eye(12)[n] + random.normal(0, 0.2, (400, 12)) for n in (labels, new_labels))
    targets, gram = labels[:, None] == range(4), floats(x @ x.T)
    svms = fit_svms(gram, targets, folds, Training())
    scores = np.einsum("nk,kno->no", gram, svms.duals[:, folds]) + svms.bias[folds]
    held = held_out(targets, scores, folds, svms.priors[folds] > 0)
    assert not held.taught[labels == 3, 3].any()

    slopes, intercepts = calibrate(held, svms, exclusive, np.ones(400), Calibration())
    scores = new @ x.T @ svms.duals[:, -1] + svms.bias[-1]
    chances = probabilities(slopes[-1] * scores + intercepts[-1], exclusive)[:, 3]
    assert np.mean(chances[new_labels == 3] > 0.5) > 0.85
    assert np.mean(chances[new_labels != 3] > 0.5) < 0.02


def decoded(on, off=-4.0, events=20):
    """Return the chosen offset, switching cost and event counts, for events of 4 s in every 8.

    The log-odds are `on` in the events, which may vary by event and step, and `off` between.
    """
    targets = np.tile(np.arange(40) >= 20, (events, 1))
    held = held_out(targets.reshape(-1, 1), np.where(targets, on, off).reshape(-1, 1))
    decoding, event_counts = choose_decoding(CUP, held, ANY_PEAK)
    return decoding.offsets[0], decoding.switch_costs[0, 1], event_counts


@pytest.fixture(scope="module")
def default():
    """Return the default settings, by giving scores in which no setting finds any event."""
    return decoded(-40.0)[:2]


def test_clear_scores_keep_the_default_decoding(default):
    *chosen, event_counts = decoded(4.0)
    assert tuple(chosen) == default
    assert event_counts.true == event_counts.found == event_counts.hits[0.5] == {"cup": 20}


def test_one_more_event_in_a_hundred_is_no_reason_to_leave_it(default):
    on = np.append(np.full(99, 4.0), -default[0] - 0.1)[:, None]
    *chosen, event_counts = decoded(on, events=100)
    assert tuple(chosen) == default
    assert event_counts.found == {"cup": 99}


def test_timid_scores_lower_the_threshold_and_rash_ones_raise_it(default):
    timid, rash = decoded(-default[0] - 0.1), decoded(4.0, -default[0] + 0.1)
    assert rash[0] < default[0] < timid[0]
    for *_, event_counts in (timid, rash):
        assert event_counts.found == event_counts.hits[0.5] == {"cup": 20}


def test_scores_that_drop_out_make_switching_dearer(default):
    _, cost, event_counts = decoded(np.where(np.isin(np.arange(40), [29, 30]), -4.0, 4.0))
    assert cost > default[1]
    assert event_counts.found == event_counts.hits[0.5] == {"cup": 20}


@pytest.mark.parametrize("level", [-6.0, -2.0])
def test_clips_give_the_same_events_and_confidence_at_any_level_of_scores(level):
    noise = np.random.default_rng(0).normal(0, 0.3, (400, 1))
    targets = np.arange(400)[:, None] >= 300
    held = held_out(targets, level + 1.2 * targets + noise)
    decoding, shift = decoding_for_clips(CUP, held, RECIPE)
    decoder = Decoder(CUP, decoding, STEP_S)
    [event] = decoder.push(held.times, held.scores + shift, np.inf)
    assert (event.start, event.end) == pytest.approx((60, 80), abs=0.5)
    assert event.confidence == pytest.approx(expit(logit(0.4) + 1.2 - 1.75 * 0.3), abs=0.03)


def test_clips_without_real_negatives_get_a_higher_threshold():
    targets = np.arange(4000)[:, None] >= 3000
    held = held_out(targets, np.random.default_rng(0).normal(-3, 0.5, (4000, 1)) + targets)
    for has_decoys, passing in [(False, 0.16), (True, 0.023)]:
        decoding, shift = decoding_for_clips(CUP, held, RECIPE, has_decoys)
        absent = held.scores[~targets] + shift + decoding.offsets
        assert np.mean(absent > 0) == pytest.approx(passing, rel=0.3)


def test_clips_of_activities_raise_none_above_most_wrong_labels():
    settings = HeadSettings("activity", ("cut", "wash"), exclusive=True, windows=((-0.4, 0.4),))
    targets = (np.arange(900) // 300)[:, None] == range(3)
    scores = np.random.default_rng(0).normal(0, 1, (900, 3)) + 8 * targets - [0, 0, 3]
    decoding, shift = decoding_for_clips(settings, held_out(targets, scores), RECIPE)
    shifted = scores + shift + decoding.offsets
    wrong = np.where(targets, -np.inf, shifted)[:, :2].max(axis=1)
    assert np.mean(wrong > shifted[:, 2]) == pytest.approx(0.02, abs=0.005)
    assert np.mean(shifted.argmax(axis=1) == targets.argmax(axis=1)) > 0.95
