"""Following a guide: its own commands, read from the page and typed into a shell in order."""

import csv
import os
import re
import shutil
import subprocess
import sysconfig
from contextlib import ExitStack
from pathlib import Path

import pytest

import toys
from hubbing import Machine

DOCS = Path(__file__).parents[2] / "docs"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


class Reader:
    """A comment `# on the NAME` moves to that machine. `changes` maps the page's text to ours."""

    def __init__(self, page, changes, folder, cleanup):
        self.text = (DOCS / page).read_text("utf-8")
        assert [old for old in changes if old not in self.text] == []
        self.changes, self.folder, self._cleanup = changes, folder, cleanup
        self.lines = "".join(self._blocks("sh")).splitlines()
        self._place = "computer"

    def machine(self, name="computer"):
        return Machine(self.folder / name)

    def write_settings(self, machine, more=""):
        machine.home.mkdir(exist_ok=True)
        settings = self._changed("".join(self._blocks("toml")))
        (machine.home / "settings.toml").write_text(settings + more, "utf-8")

    def start(self, expected):
        """The process of the next command, which must be the `expected` one."""
        while place := re.fullmatch(r"# on the (\w+)", line := self.lines.pop(0)):
            self._place = place[1]
        assert line.startswith(f"egolog {expected}")
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        env = self.machine(self._place).env | {"PATH": path}
        words = ["sh", "-c", f"exec {self._changed(line)}"]
        process = subprocess.Popen(words, cwd=self.folder, env=env, text=True, **PIPES)
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def run(self, expected):
        """What the next command prints. It must succeed."""
        process = self.start(expected)
        printed, errors = process.communicate(timeout=600)
        assert process.returncode == 0, errors
        return printed

    def table(self, name):
        return list(csv.DictReader((self.folder / name).read_text("utf-8").splitlines()))

    def _blocks(self, language):
        return re.findall(f"```{language}\n(.*?)```", self.text, re.DOTALL)

    def _changed(self, text):
        for old, new in self.changes.items():
            text = text.replace(old, new)
        return text


@pytest.fixture
def follow(tmp_path, toy, monkeypatch):
    """Opens a guide, in a folder with two toy takes in `labels.csv`, and a recipe, `small.toml`."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # workers take longer to start than to finish
    rows = [row for row in toy.rows if row[0].stem in ("take-0", "take-2")]
    toys.write_table(tmp_path / "labels.csv", rows)
    shutil.copy(toy.recipe, tmp_path)
    with ExitStack() as cleanup:
        yield lambda page, changes: Reader(page, changes, tmp_path, cleanup)
