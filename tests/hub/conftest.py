import shutil

import pytest

from hubbing import served


@pytest.fixture(scope="session")
def one_server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("hubs") / "hub") as hub:
        yield hub


@pytest.fixture
def hub(one_server):
    """An empty hub. Starting its process takes a second, so tests share that."""
    from egolog_hub.store.database import writing

    with one_server.here(), writing() as database:
        tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'hub'"
        for (table,) in database.execute(tables).fetchall():
            database.execute(f"DELETE FROM {table}")
        database.execute("UPDATE hub SET retention_days = NULL, erasures = erasures + 1")
    uploads = one_server.home / "hub" / "uploads"
    for folder in {uploads, *one_server.home.parent.iterdir()} - {one_server.home}:
        shutil.rmtree(folder, ignore_errors=True)
    return one_server


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("egolog.wearable.syncing._RETRIES_S", ())
