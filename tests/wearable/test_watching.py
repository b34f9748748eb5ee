"""Test `egolog watch`, and what the daemon keeps for it."""

import os
import pty
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import pytest
from msgspec import structs

import toys
from egolog import load_model
from egolog.recognition.model_file import save_model
from egolog.schema.requests import AskFindings, EraseLast
from logbook import EGOLOG
from wearing import NOON, Board, running, worn

MARKUP = "[/b]:cat:"


@contextmanager
def watching(output=subprocess.PIPE):
    env = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    pipes = {"stdout": output, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*EGOLOG, "watch"], env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(lines, text):
    seen = ""
    for line in islice(lines, 2000):
        seen += line
        if text in line:
            return seen
    pytest.fail(f"no {text!r} in {seen}")


def test_it_follows_a_pause_and_a_new_model_in_a_pipe_and_on_a_terminal(toy, tmp_path):
    model = load_model(toy.model)
    first, *others = model.heads
    labels = tuple(f"{MARKUP}{label}" for label in first.settings.labels)
    renamed = replace(first, settings=structs.replace(first.settings, labels=labels))
    save_model(replace(model, heads=(renamed, *others)), tmp_path / "next.safetensors")

    with running("run", toy.model, f"loop:{toy.video}") as daemon, watching() as piped:
        assert "scores  object " in read_until(piped.stdout, "began   object")
        toys.succeed("pause")
        assert "ended   object" in read_until(piped.stdout, "state   paused")
        toys.succeed("install", tmp_path / "next.safetensors")
        read_until(piped.stdout, load_model(tmp_path / "next.safetensors").digest[:12])
        toys.succeed("resume")

        screen, terminal = pty.openpty()
        with watching(terminal) as drawn, os.fdopen(screen, encoding="utf-8") as shown:
            os.close(terminal)
            assert "█" in read_until(shown, f"began   object {MARKUP}")
            read_until(shown, f"{MARKUP}red, for")
            drawn.send_signal(signal.SIGINT)
            read_until(shown, "\x1b[?25h")  # the cursor is back
            assert (drawn.wait(), drawn.stderr.read()) == (0, "")

        printed = read_until(piped.stdout, f"ended   object {MARKUP}red")
        daemon.terminate()
        errors = piped.communicate()[1]
        assert printed.count(f"began   object {MARKUP}red") == 1
        assert "\x1b" not in printed
        assert (piped.returncode, errors.count("\n"), "has stopped" in errors) == (1, 1, True)


def test_without_a_daemon_or_a_model_it_says_so_in_one_line(toy, egolog_home):
    assert "no daemon is running" in toys.refusal("watch")
    egolog_home.mkdir(exist_ok=True)
    (egolog_home / "settings.toml").write_text(f'camera = "loop:{toy.video}"')
    with running("daemon", until="no model"):
        assert "egolog install" in toys.refusal("watch")


def test_findings_are_kept_only_for_a_watcher_and_not_past_an_erasure(toy):
    def watch(seconds):
        for _ in range(seconds):
            daemon.wait(1)
            findings = daemon.handle(AskFindings())
        return findings

    with worn(board := Board(NOON), toy.model) as daemon:
        daemon.wait(12)
        assert (watch(1).ended, len(watch(1).scores)) == ((), 4)
        assert {"red", "sliding"} <= {event.label for event in watch(10).ended}
        daemon.handle(EraseLast(60))
        assert watch(1).ended == ()
        daemon.wait(24)
        assert watch(1).ended == ()
        board.scene = lambda tick: 0 * toys.picture()
        assert watch(5).state == "dark"
