import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from commands import workers
from egolog.batch import analysis
from egolog.batch.pool import default_jobs, in_order
from egolog.errors import EgologError
from sources.filming import clip
from toys import cli, frames, picture, rows_of, write_still


def outcomes(tasks, jobs):
    found = []
    with in_order(workers.work, tasks, jobs) as results:
        for result in results:
            try:
                found.extend(result)
            except EgologError as error:
                found.append(str(error))
    return found


def test_results_warnings_and_errors_come_in_order(caplog):
    tasks = ["slow", "bad", *map(str, range(100)), "bad"]
    serial, messages = outcomes(tasks, 1), list(caplog.messages)
    caplog.clear()
    assert outcomes(tasks, 2) == serial
    assert caplog.messages == messages == tasks


def test_a_crash_costs_only_its_own_task():
    a, crash, again, b = outcomes(["a", "crash", "crash", "b"], 2)
    assert (a, b) == ("a", "b")
    assert crash == again
    assert crash.startswith("crash: its process crashed")


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_no_worker_outlives_the_parent(stop):
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", f"{heed}; from commands import workers; workers.hang()"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        command, cwd=Path(__file__).parents[1], start_new_session=True, **pipes
    ) as parent:
        assert parent.stdout.readline() == b"first\n"
        if stop == "kill":
            parent.kill()
        else:
            os.killpg(parent.pid, signal.SIGINT)
        assert parent.communicate(timeout=30) == (b"", b"")  # a worker would hold these open


def test_workers_print_and_log_what_one_process_does(toy, tmp_path, monkeypatch):
    folder, pictures = tmp_path / "card", [image for image, _ in frames(seconds=6)]
    clip(folder / "GH010001.MP4", pictures[:30])
    clip(folder / "GH020001.MP4", pictures[30:])
    (folder / "bad.mp4").write_text("not a video")
    write_still(folder / "still.jpg", picture("green"))
    seen = []
    for jobs in ("1", "2"):
        monkeypatch.setenv("EGOLOG_HOME", str(tmp_path / jobs))
        commands = ["run"], ["predict", "--format", "csv"]
        done = [cli(*words, toy.model, folder, "--jobs", jobs) for words in commands]
        rows = [row | {"id": "", "device": ""} for row in rows_of("events") + rows_of("coverage")]
        seen.append((rows, [(d.returncode, d.stdout, d.stderr) for d in done]))
    assert seen[0] == seen[1]
    assert "in 3 files" in done[0].stdout
    assert done[0].stderr.count("bad.mp4") == 1


def test_little_footage_is_done_without_workers(toy):
    assert default_jobs([toy.video] * 2) == 1
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) > 1:
        assert default_jobs([toy.video] * 6) > 1


def test_a_copy_is_not_decoded_and_no_file_is_hashed_twice(toy, tmp_path, monkeypatch):
    original = write_still(tmp_path / "day" / "a.jpg", picture("red"))
    shutil.copy(original, original.with_name("b.jpg"))
    other = write_still(original.with_name("c.png"), picture("green"))
    hashed, runs = [], []
    digest, recognise = analysis.content_digest, analysis.recognise
    monkeypatch.setattr(analysis, "content_digest", lambda p: hashed.append(p) or digest(p))
    monkeypatch.setattr(analysis, "recognise", lambda *a: runs.append(a) or recognise(*a))
    assert "in 2 files" in cli("run", toy.model, original.parent).stdout
    assert (hashed, len(runs)) == ([other], 2)
