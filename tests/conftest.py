from pathlib import Path

import pytest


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
