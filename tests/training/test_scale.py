"""Resuming, adding to a model, and training on a real Dask cluster."""

import os
import re
import subprocess
import sys

import pytest

import toys
from egolog import Recogniser, load_model
from egolog_trainer.cache import cache_entries
from logbook import EGOLOG
from wearing import wait_for


def stages(done):
    assert done.returncode == 0, done.stderr
    return {name: int(count) for name, count in re.findall(r"(?m)^(\w+) .*\((\d+)\)$", done.stderr)}


def entries(kind):
    return [path for path in cache_entries() if path.suffix == kind]


def test_a_killed_training_resumes_and_gives_the_same_model(toy, tmp_path):
    words = ["train", toy.labels, "-o", tmp_path / "m", "--preset", toy.recipe]
    with subprocess.Popen(
        [*EGOLOG, *words], stderr=subprocess.DEVNULL, start_new_session=True
    ) as first:
        wait_for(lambda: entries(".words"))
        os.killpg(first.pid, 9)
    assert "Sampling" not in stages(toys.cli(*words))
    assert (tmp_path / "m").read_bytes() == toy.model.read_bytes()


def test_a_class_is_added_on_a_models_vocabularies_by_analysing_only_its_video(toy, tmp_path):
    base, script = (
        ["--vocabularies", toy.model],
        [(1, 5, "blue", "sliding"), (7, 11, "blue", "lifting")],
    )
    assert stages(toys.cli("train", toy.labels, "-o", tmp_path / "same", *base)) == {
        "Counting": 4,
        "Fitting": 2,
    }
    assert (tmp_path / "same").read_bytes() == toy.model.read_bytes()
    video = toys.write_video(tmp_path / "blue.mp4", toys.frames(script, 5))
    more = toys.write_table(tmp_path / "more.csv", [(video, *span) for span in toys.spans(script)])
    done = toys.cli(
        "train", toy.labels, more, "-o", tmp_path / "m", *base, "--set", "training.samples=900"
    )
    assert stages(done) == {"Counting": 1, "Fitting": 2}
    events = toys.push_all(Recogniser(load_model(tmp_path / "m")), toys.frames(script, 9)).events
    toys.assert_events(events, toys.spans(script), slack=1.1)
    for wrong, cause in [
        (["--set", "cues.blur=0.1"], "only settings under"),
        (["--preset", "light"], "leave out"),
    ]:
        assert cause in toys.refusal("train", more, "-o", tmp_path / "m", *base, *wrong)


def test_after_a_label_edit_the_cached_work_gives_what_a_fresh_run_would(toy, tmp_path):
    edited = [(*toy.rows[0][:2], 4.6, *toy.rows[0][3:]), *toy.rows[1:]]
    words = ["-o", tmp_path / "m", "--preset", toy.recipe]
    toys.succeed("train", toy.labels, *words)
    grams, table = len(entries(".gram")), toys.write_table(tmp_path / "edited.csv", edited)
    assert stages(toys.cli("train", table, *words)) == {"Fitting": 2}
    assert grams >= len(entries(".gram")) - 1 > 4  # all but the history of objects
    cached = (tmp_path / "m").read_bytes()
    toys.succeed("cache", "--clear")
    toys.succeed("train", table, *words)
    assert (tmp_path / "m").read_bytes() == cached != toy.model.read_bytes()


def test_dask_gives_the_same_model_though_a_worker_is_killed(toy, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster:
        address, quiet = cluster.scheduler_address, {"stderr": subprocess.DEVNULL}
        start = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            address,
            "--host",
            "127.0.0.1",
        ]
        start += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--local-directory", tmp_path]
        workers = [subprocess.Popen([*start, "--name", str(n)], **quiet) for n in range(2)]
        try:
            known = cluster.scheduler.workers
            wait_for(lambda: len(known) == 2)
            words = [
                "train",
                toy.labels,
                "-o",
                tmp_path / "m",
                "--preset",
                toy.recipe,
                "--cluster",
                address,
            ]
            with subprocess.Popen([*EGOLOG, *words], stdout=subprocess.DEVNULL) as training:
                busy = wait_for(lambda: [worker for worker in known.values() if worker.processing])
                workers[int(busy[0].name)].kill()
            assert (training.returncode, len(known)) == (0, 1)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert (tmp_path / "m").read_bytes() == toy.model.read_bytes()


def test_a_cluster_that_does_not_answer_is_named(toy, tmp_path):
    line = toys.refusal("train", toy.labels, "-o", tmp_path / "m", "--cluster", "nonsense://x")
    assert "no Dask scheduler answers" in line
