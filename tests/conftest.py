import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from logbook import egolog

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")  # as the command line does
collect_ignore = [] if sys.platform == "linux" else ["wearable", "hub"]
pytest.register_assert_rewrite("toys", "wearing", "hubbing")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public research footage beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real footage in ../shared/data is absent")
    return folder


@pytest.fixture(autouse=True)
def egolog_home(tmp_path, monkeypatch):
    """Keep every test away from the user's own log and cache."""
    home = tmp_path / "home"
    monkeypatch.setenv("EGOLOG_HOME", str(home))
    return home


@pytest.fixture
def time_zone():
    """Sets the system's zone for a test."""
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """One run of the real `egolog demo`. Tests share its files, and must not change them."""
    root = tmp_path_factory.getbasetemp()
    root = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "demo"
    root.mkdir(exist_ok=True)
    with FileLock(root / "lock"):  # the first process to need it runs it for all
        if not (printed := root / "printed").exists():
            done = egolog("demo", cwd=root, env=os.environ | {"EGOLOG_HOME": str(root / "home")})
            assert done.returncode == 0, done.stderr
            printed.write_text(done.stdout, encoding="utf-8")
    folder = root / "egolog-demo"
    return SimpleNamespace(
        printed=printed.read_text(encoding="utf-8"),
        folder=folder,
        model=folder / "model.safetensors",
        video=folder / "new.mp4",
    )


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Four tiny labelled takes, a small recipe, its model, and a new video of `toys.SCRIPT`."""
    import toys  # loads numba and OpenCV, which many tests do without

    root = tmp_path_factory.mktemp("toy")
    rows = []
    for seed, script in enumerate([toys.SCRIPT, toys.OTHER_SCRIPT] * 2):
        video = toys.write_video(root / f"take-{seed}.mp4", toys.frames(script, seed))
        rows += [(video, *span) for span in toys.spans(script)]
    made = SimpleNamespace(
        rows=rows,
        labels=toys.write_table(root / "labels.csv", rows),
        recipe=root / "small.toml",
        model=root / "model.safetensors",
        video=toys.write_video(root / "new.mp4", toys.frames(seed=9)),
    )
    made.recipe.write_text(toys.RECIPE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EGOLOG_HOME", str(root / "home"))
        toys.succeed("train", made.labels, "-o", made.model, "--preset", made.recipe)
    return made
