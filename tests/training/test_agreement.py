"""The trainer and the recogniser compute the same things."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from egolog import load_model, recognise_file
from egolog.recognition.histograms import layout
from egolog.recognition.interpreter import Interpreter
from egolog.schema.training import Training
from egolog.sources.files import duration
from egolog_trainer import training
from egolog_trainer.cache import open_cache
from egolog_trainer.features.encoding import encode_recordings
from egolog_trainer.features.steps import StepTable
from egolog_trainer.labels import read_labels
from egolog_trainer.labels.recording import Recording
from egolog_trainer.learning import heads
from egolog_trainer.learning.svm import fit_svms
from egolog_trainer.recipes import load_recipe
from egolog_trainer.workers import no_progress


def stored_steps(model, video):
    """Return the times and histograms that the trainer stores."""
    recording = Recording(video, "", duration(video), (), frozenset())
    with open_cache([recording]) as cache:
        [steps] = encode_recordings([(model, [recording])], cache, no_progress)
    table = StepTable([steps[recording]], layout(model.recipe, model.vocabularies))
    return table.times, table.read(table.files[0])


def streamed_steps(model, video):
    """Return the times and histograms that the recogniser computes."""
    with patch.object(Interpreter, "push", autospec=True, side_effect=Interpreter.push) as push:
        list(recognise_file(model, video))
    steps = [step for call in push.call_args_list for step in call.args[1]]
    return np.array([step.time for step in steps]), np.array([step.histograms for step in steps])


def streamed_scores(model, videos):
    """Return the (steps, labels) probabilities of a model with one kind of label."""
    findings = (found for video in videos for found in recognise_file(model, video))
    return np.array([[*s.by_label.values()] for found in findings for s in found.scores])


def test_the_trainer_stores_the_histograms_that_the_recogniser_sees(demo):
    model = load_model(demo.model)
    stored_times, stored = stored_steps(model, demo.video)
    times, histograms = streamed_steps(model, demo.video)
    assert len(times) > 100
    np.testing.assert_array_equal(stored_times, times)
    np.testing.assert_array_equal(stored, histograms.astype(np.float16))


def dual_svm(train, rows):
    """Return a model, and the calibrated log-odds of the dual SVM that its trainer solved."""
    solved = SimpleNamespace()

    def fit(gram, *more):
        svms = fit_svms(gram, *more)
        solved.scores = gram @ svms.duals[:, -1] + svms.bias[-1]
        return svms

    def calibrate(*arguments, real=heads.calibrate):
        slopes, intercepts = real(*arguments)
        solved.log_odds = slopes[-1] * solved.scores + intercepts[-1]
        return slopes, intercepts

    with patch.multiple(heads, fit_svms=fit, calibrate=calibrate):
        return train(rows, "--set", "training.events.still_share=0"), solved.log_odds


@pytest.mark.parametrize("kind", ["object", "activity"])
def test_the_exported_weights_give_the_scores_of_the_dual_svm(kind, toy, train):
    rows = [row for row in toy.rows if row[3] == kind]
    model, log_odds = dual_svm(train, rows)
    odds = np.exp(log_odds)
    expected = odds / (1 + odds) if kind == "object" else odds[:, :-1] / odds.sum(1, keepdims=True)
    scores = streamed_scores(model, sorted({row[0] for row in rows}))
    # In logarithms, where scores near 0 count as much as the rest. The file holds 16-bit weights.
    np.testing.assert_allclose(np.log(scores), np.log(expected), atol=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_every_machine_equals_a_kernel_ridge_refit_without_its_fold(seed):
    random = np.random.default_rng(seed)
    features = random.normal(size=(70, 25)) / 5
    targets = features[:, :3] + random.normal(0, 0.1, (70, 3)) > 0.1
    folds, regularisation = random.integers(0, 2 + seed, 70), 0.1 * 3**seed
    gram = features @ features.T
    svms = fit_svms(
        gram.astype(np.float32), targets, folds, Training(regularisation=regularisation)
    )

    assert svms.duals.shape == (70, folds.max() + 2, 3)
    for svm_index in range(folds.max() + 2):  # the last leaves nothing out
        kept = folds != svm_index
        ridge = KernelRidge(alpha=regularisation, kernel="precomputed")
        ridge.fit(gram[np.ix_(kept, kept)] + 1, targets[kept].astype(float))
        scores = gram @ svms.duals[:, svm_index] + svms.bias[svm_index]
        np.testing.assert_allclose(scores, ridge.predict(gram[:, kept] + 1), atol=1e-3)
        lengths = np.linalg.norm(features[kept].T @ ridge.dual_coef_, axis=0)
        np.testing.assert_allclose(svms.norms[svm_index], lengths, atol=1e-3)
        np.testing.assert_allclose(svms.priors[svm_index], targets[kept].mean(axis=0))


def test_scores_kept_from_the_fit_are_those_that_the_weights_give(toy, monkeypatch):
    fits, fit_head = [], training.fit_head
    monkeypatch.setattr(training, "fit_head", lambda *a: fits.append(fit_head(*a)) or fits[-1])
    training.train_model(read_labels([toy.labels]), load_recipe(str(toy.recipe)))
    assert len(fits) == 2
    for kept in (fit.classifiers for fit in fits):
        rows = np.arange(len(kept.cached_scores))
        afresh = replace(kept, cached_scores=np.full_like(kept.cached_scores, np.nan))
        np.testing.assert_allclose(kept.scores(rows), afresh.scores(rows), atol=0.05)  # float16


@pytest.mark.parametrize("loss", ["hinge", Training().loss])
def test_a_fold_without_samples_gets_the_svm_of_all_samples(loss):
    features = np.random.default_rng(0).normal(size=(40, 5)).astype(np.float32)
    targets, folds = features[:, :2] > 0, np.arange(40) % 2
    svms = fit_svms(features @ features.T, targets, folds, Training(loss=loss), fold_count=3)
    assert svms.duals.shape == (40, 4, 2)
    np.testing.assert_array_equal(svms.duals[:, 2], svms.duals[:, 3])
