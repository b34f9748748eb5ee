import errno
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import grimp
import numpy as np
import pytest

import toys
from egolog.errors import EgologError
from egolog.motion.flow import MotionEstimator
from egolog.recognition.model_file import save_model
from egolog.util import footage_cache
from egolog.util.footage_cache import entries_folder, forget_all, forget_contents, forget_files
from egolog_trainer.cache import _SOURCE_PATTERNS, cache_entries, open_cache, source_files
from egolog_trainer.evaluation.outcomes import cross_validate
from egolog_trainer.features.views import read_views
from egolog_trainer.labels import read_labels
from egolog_trainer.recipes import load_recipe
from egolog_trainer.training import train_model
from egolog_trainer.workers import no_progress
from toys import refusal, succeed

SAMPLING, CLUSTERING, COUNTING = "Sampling descriptors", "Learning vocabularies", "Counting words"


@pytest.fixture
def recordings(toy, tmp_path):
    """Return two of the toy takes, as copies that a test may change."""
    return [
        replace(recording, path=shutil.copy(recording.path, tmp_path / recording.path.name))
        for recording in read_labels([toy.labels])[:2]
    ]


@pytest.fixture
def run(toy, tmp_path):
    """Train, and give the model file's bytes and the number of jobs in each cached stage."""

    def run(recordings, *changes):
        jobs = {}

        def progress(items, stage, total):
            jobs[stage] = total
            return items

        model = train_model(recordings, load_recipe(str(toy.recipe), changes), progress)
        save_model(model, tmp_path / "model")
        done = {stage: jobs[stage] for stage in (SAMPLING, CLUSTERING, COUNTING) if stage in jobs}
        return (tmp_path / "model").read_bytes(), done

    return run


def add_entries(*keys):
    """Add cache entries of 1000 bytes, in order from least to most recently used."""
    with open_cache([]) as cache:
        paths = [cache.entry("test", key) for key in keys]
        for age, path in enumerate(paths):
            path.write_bytes(bytes(1000))
            os.utime(path, (age, age))
    return paths


def test_a_second_training_needs_no_footage_and_gives_the_same_bytes(recordings, run):
    model, done = run(recordings)
    assert done == {SAMPLING: 2, CLUSTERING: 4, COUNTING: 2}
    for recording in recordings:
        recording.path.unlink()  # its digest is known by now
    assert run(recordings) == (model, {})


def test_a_renamed_file_hits_and_a_changed_one_misses(recordings, run, tmp_path):
    model, _ = run(recordings)
    first, second = recordings
    renamed = replace(second, path=second.path.rename(tmp_path / "z.mp4"))
    assert run([first, renamed]) == (model, {})
    changed = replace(second, path=toys.write_video(renamed.path, toys.frames(seed=5)))
    other, done = run([first, changed])
    assert done == {SAMPLING: 1, CLUSTERING: 4, COUNTING: 2}
    assert other != model


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ("training.regularisation=3", {}),
        ("channels.colour.words=[2,4]", {CLUSTERING: 1, COUNTING: 2}),
        ("cues.sigma_deg=9", {SAMPLING: 2, CLUSTERING: 4, COUNTING: 2}),
        ("analysis.flow=farneback", {SAMPLING: 2, CLUSTERING: 4, COUNTING: 2}),
    ],
)
def test_a_setting_redoes_what_depends_on_it_as_if_from_cold(change, redone, recordings, run):
    model, _ = run(recordings)
    changed, done = run(recordings, change)
    assert done == redone
    succeed("cache", "--clear")
    assert run(recordings, change)[0] == changed != model


def test_a_label_edit_reuses_the_histograms(recordings, run):
    model, _ = run(recordings)
    first, second = recordings
    spans = tuple(replace(span, end=span.end - 1) for span in first.spans)
    edited, done = run([replace(first, spans=spans), second])
    assert done == {}
    assert edited != model


def test_replayed_motion_is_the_measured_motion(toy, recordings, monkeypatch):
    analysis = load_recipe(str(toy.recipe)).analysis

    def motions(cache, every=1):
        views = enumerate(read_views(recordings[0], analysis, cache))
        return [(v.motion.origin, v.motion.camera_origin) for n, v in views if n and n % every == 0]

    measured = motions(None)
    with open_cache(recordings) as cache:
        np.testing.assert_equal(motions(cache, every=2), measured[1::2])
        np.testing.assert_equal(motions(cache), measured)  # half of it was never recorded
        monkeypatch.delattr(MotionEstimator, "flow")
        np.testing.assert_equal(motions(cache, every=4), measured[3::4])


def test_a_held_out_file_changes_nothing_in_its_folds_model(toy, tmp_path):
    """The model is observed through its scores for another file in the same group."""
    takes = read_labels([toy.labels])
    takes = [replace(take, group=group) for take, group in zip(takes, "aabb", strict=True)]
    video = toys.write_video(tmp_path / "other.mp4", toys.frames([(2, 9, "blue", "lifting")], 7))
    spans = tuple(replace(span, label="new", start=2, end=9) for span in takes[1].spans[:2])

    def scores(second):
        recordings, recipe = [takes[0], second, *takes[2:]], load_recipe(str(toy.recipe))
        (outcomes,) = cross_validate(recordings, [recipe], None, "map", no_progress)
        assert not any(outcome.trained_on for outcome in outcomes)
        return {o.recording: ([t.scores for t in o.scores.values()], o.events) for o in outcomes}

    before, after = scores(takes[1]), scores(replace(takes[1], path=video, spans=spans))
    np.testing.assert_equal(after[takes[0]], before[takes[0]])
    assert after[takes[2]][1] != before[takes[2]][1]  # the fold that did learn from it


@pytest.mark.skipif(os.name != "posix", reason="permission bits are POSIX")
def test_only_the_owner_can_reach_it_even_in_an_open_home(recordings, run, egolog_home):
    egolog_home.mkdir()
    egolog_home.chmod(0o755)
    run(recordings)
    assert {path.suffix for path in cache_entries()} >= {".samples", ".words", ".motion", ".steps"}
    for folder in {egolog_home / "cache", *(path.parent for path in cache_entries())}:
        assert folder.stat().st_mode & 0o777 == 0o700


def test_the_limit_removes_the_least_recently_used(monkeypatch):
    first, _, third = add_entries(1, 2, 3)
    monkeypatch.setenv("EGOLOG_CACHE_GB", "2.5e-6")
    with open_cache([]) as cache:
        assert cache.entry("test", 1) == first
    assert set(cache_entries()) == {first, third}


def test_a_limit_of_zero_keeps_nothing_and_changes_no_model(recordings, run, monkeypatch):
    monkeypatch.setenv("EGOLOG_CACHE_GB", "0")
    model, _ = run(recordings)
    assert cache_entries() == []
    monkeypatch.delenv("EGOLOG_CACHE_GB")
    assert run(recordings)[0] == model


@pytest.mark.parametrize("limit", ["lots", "nan", "inf"])
def test_a_bad_limit_is_refused(limit, monkeypatch):
    monkeypatch.setenv("EGOLOG_CACHE_GB", limit)
    assert "number of gigabytes" in refusal("cache")


def test_clearing_removes_entries_and_drafts_and_nothing_else(egolog_home):
    (entry,) = add_entries(1)
    (entry.parent / ".egolog-draft").mkdir()
    (egolog_home / "notes").write_text("mine")
    assert str(egolog_home / "cache") in succeed("cache")
    assert entry.exists()
    assert "0.00 GB" in succeed("cache", "--clear")
    assert list(entries_folder().iterdir()) == []
    assert (egolog_home / "notes").read_text() == "mine"


def test_nothing_is_removed_until_another_process_has_gone(monkeypatch):
    entries = add_entries(1, 2)
    code = "from egolog_trainer.cache import *\nwith open_cache([]): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as other:
        assert other.stdout.readline()
        assert "in use" in refusal("cache", "--clear")
        monkeypatch.setenv("EGOLOG_CACHE_GB", "0")
        add_entries()
        assert cache_entries() == entries
        other.kill()  # so it leaves its mark behind
    succeed("cache", "--clear")
    assert cache_entries() == []


def traces_of(recording):
    """Return the cache's files and folders that name a recording."""
    return [
        path
        for path in entries_folder().rglob("*")
        if recording.content in str(path)
        or (path.is_file() and recording.content.encode() in path.read_bytes())
    ]


def test_forgetting_a_file_leaves_only_what_other_files_gave_alone(recordings, run, tmp_path):
    model, _ = run(recordings)
    erased, other = recordings
    assert forget_files([shutil.copy(erased.path, tmp_path / "copy"), tmp_path / "missing"]) == 1
    assert traces_of(erased) == []
    assert sorted(path.suffix for path in cache_entries()) == [".motion", ".samples"]
    assert set(cache_entries()) < set(traces_of(other))
    assert run(recordings) == (model, {SAMPLING: 1, CLUSTERING: 4, COUNTING: 2})


def test_any_erasure_removes_entries_of_unknown_origin(recordings, run, tmp_path, monkeypatch):
    run(recordings)
    before = set(entries_folder().rglob("*"))
    (entries_folder() / f"{'0' * 40}.steps").write_bytes(b"of release 0.1.0")
    (entries_folder() / ".egolog-draft").mkdir()
    monkeypatch.delattr(footage_cache, "content_digest")  # no known file has this size
    assert forget_files([tmp_path / "model"]) == 0
    assert set(entries_folder().rglob("*")) == before


def test_forgetting_without_a_cache_makes_nothing(recordings, egolog_home):
    assert forget_files([recordings[0].path]) == 0
    forget_all()
    assert not egolog_home.exists()


def test_forgetting_goes_on_if_a_full_disk_refuses_a_rename(recordings, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with open_cache(recordings) as cache:
        cache.entry("test").write_bytes(b"shared")
    monkeypatch.setattr(Path, "rename", refuse)
    forget_all()
    assert list(entries_folder().iterdir()) == []


@pytest.mark.parametrize("moment", [SAMPLING, CLUSTERING, COUNTING])
def test_a_training_whose_footage_is_erased_stops_and_leaves_nothing(moment, toy, recordings):
    def progress(items, stage, total):
        for item in items:
            if stage == moment:
                forget_contents([recordings[0].content])
            yield item

    with pytest.raises(EgologError, match="erased meanwhile"):
        train_model(recordings, load_recipe(str(toy.recipe)), progress)
    assert traces_of(recordings[0]) == []
    assert {path.suffix for path in cache_entries()} <= {".motion", ".samples"}


def test_a_run_on_other_footage_goes_on_through_an_erasure(recordings):
    with open_cache(recordings) as cache:
        cache.entry("test").write_bytes(b"from both")
    with open_cache(recordings[1:]) as cache:
        (entry := cache.entry("test")).write_bytes(b"from one")
        assert forget_files([recordings[0].path]) == 1
    assert cache_entries() == [entry]


def test_a_source_pattern_that_matches_nothing_is_an_error():
    with pytest.raises(FileNotFoundError, match=r"egolog_trainer matches renamed\.py"):
        list(source_files({"egolog_trainer": ("cache.py", "renamed.py")}))


def test_the_digest_covers_all_code_that_cached_results_depend_on():
    graph = grimp.build_graph("egolog", "egolog_trainer", cache_dir=None)
    writers = graph.find_descendants("egolog_trainer.features")
    writers |= {"egolog_trainer.learning.design", "egolog_trainer.learning.familiarity"}
    needed = writers.union(*map(graph.find_upstream_modules, writers))
    hashed = set(source_files(_SOURCE_PATTERNS))
    assert {name for name in needed if Path(find_spec(name).origin) not in hashed} == set()
