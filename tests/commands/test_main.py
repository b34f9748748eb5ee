import os
import signal
import subprocess
import sys

import pytest

from egolog.commands.main import COMMANDS
from egolog.schema.events import Event
from logbook import EGOLOG, egolog, log_run

posix_only = pytest.mark.skipif(os.name == "nt", reason="POSIX pipes and signals")


def only_line(done):
    (line,) = done.stderr.splitlines()
    return line


def test_help_lists_every_command_and_version_answers():
    lines = egolog("--help").stdout.split("Commands:")[1].strip().splitlines()
    assert [line.split()[0] for line in lines] == list(COMMANDS)
    assert egolog("--version").stdout.startswith("egolog 0.")


@pytest.mark.parametrize("word", ["--help", "events"])
def test_nothing_heavy_is_loaded(word):
    done = egolog(word, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in loaded
    assert not loaded & {"av", "cv2", "numba", "numpy", "egolog_trainer"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("evnts", "Did you mean 'events'"),
        ("events --format xml", "'csv'"),
        ("events --since yesterday", "not a time like"),
        ("events --min-confidence 80", "--min-confidence"),
    ],
)
def test_a_usage_mistake_is_one_line(words, cause):
    done = egolog(*words.split())
    assert done.returncode == 2
    assert cause in only_line(done)


def test_bad_state_is_one_line_and_no_output(egolog_home):
    egolog_home.write_text("a file")
    done = egolog("events", "--format", "csv")
    assert (done.returncode, done.stdout) == (1, "")
    assert "not a folder" in only_line(done)


def test_a_missing_extra_is_named():
    script = (
        "import sys; sys.modules['egolog_trainer'] = None\n"
        "from egolog.commands.main import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "train"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "--extra trainer" in only_line(done)


def test_output_is_utf8_whatever_the_locale():
    log_run(Event("object", "茶", 0, 1, 0.5))
    assert "茶" in egolog("events", env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_line():
    command = ["sh", "-c", '"$@" > /dev/full', "sh", *EGOLOG, "events"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "No space left" in only_line(done)


@posix_only
@pytest.mark.parametrize("interrupt", [False, True])
def test_a_closed_pipe_and_ctrl_c_are_quiet(interrupt):
    log_run(*(Event("object", "mug", second, second + 1, 0.5) for second in range(2000)))
    with subprocess.Popen(
        [*EGOLOG, "events", "--format", "jsonl"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A test run in the background would hand down an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        if interrupt:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == (130 if interrupt else 1)


def test_no_commands_help_loads_the_vision_stack():
    program = """
import contextlib, io, sys
from egolog.commands import main
for name in main.COMMANDS:
    sys.argv = ["egolog", name, "--help"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main._dispatch(sys.argv[1:])
    assert name in printed.getvalue()
    assert not {"av", "cv2", "numba", "scipy", "matplotlib", "fastapi"} & set(sys.modules), name
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
