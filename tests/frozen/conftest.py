import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RELEASED = "695a6fc"  # the commit of release 0.1.0
SOURCES = ("edge", "hub", "models", "trainer", "tests")

collect_ignore = [] if sys.platform == "linux" else ["test_old_release.py"]


class OldRelease:
    """Has the functions of `steps`, and runs them in a process of the released code."""

    def __init__(self, process, path):
        self._process, self.path = process, path

    def __getattr__(self, name):
        return partial(self._call, name)

    def _call(self, *call):
        print(json.dumps(call, default=str), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, f"the released code failed in {call[0]}; see the captured stderr"
        return json.loads(answer)


@pytest.fixture(scope="session")
def old(tmp_path_factory):
    if not shutil.which("git"):
        pytest.skip("git is needed to fetch the released code")
    words = ["git", "archive", RELEASED, *SOURCES]
    archive = subprocess.run(words, cwd=HERE.parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip(f"commit {RELEASED} is not in this clone")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    path = os.pathsep.join(str(folder / name) for name in SOURCES)
    with subprocess.Popen(
        [sys.executable, HERE / "steps.py"],
        env=os.environ | {"PYTHONPATH": path, "EGOLOG_HOME": str(folder / "home")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        release = OldRelease(process, path)
        assert all(Path(file).is_relative_to(folder) for file in release.imported(None))
        yield release
