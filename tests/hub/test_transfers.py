import time
from unittest.mock import patch

import pytest

from egolog import load_model
from egolog.log.videos import list_videos
from egolog.schema.requests import StartTake
from egolog.sync.link import Link, UnreachableError
from egolog_hub.store.database import writing
from egolog_hub.store.deployments import deploy
from egolog_trainer.labels import read_labels
from wearing import Board, running, status, worn


@pytest.fixture
def taught(hub):
    device = hub.pair("a", "pi", "--wearer", "p01")
    with device.here(), worn(Board(time.time() - 86400), None) as daemon:
        for label in ("mug", "none"):
            daemon.handle(StartTake(1, ("taught", "objects", label, "place-1")))
            daemon.wait(10)
        device.takes = [video.path for video in list_videos()]
    return device


def uploaded(hub):
    return sorted((hub.home / "hub" / "uploads").rglob("*.mkv"))


def test_takes_go_only_when_asked_and_resume_into_a_folder_to_train_on(hub, taught, monkeypatch):
    taught("sync")
    assert uploaded(hub) == []
    monkeypatch.setattr("egolog.sync.uploads.CHUNK_BYTES", 5000)
    call, sent = Link.call, []

    def cut_once(link, name, message, answer):
        if name == "chunk" and message.data:
            sent.append(len(message.data))
        result = call(link, name, message, answer)
        if name == "chunk" and len(sent) == 2 and message.data:
            raise UnreachableError("cut")
        return result

    with patch.object(Link, "call", cut_once):
        assert "cut" in taught.refusal("sync", "--upload")
        assert uploaded(hub) == []
        assert "2 video files" in taught("sync", "--upload")
        assert "0 video files" in taught("sync", "--upload")
    assert [path.read_bytes() for path in uploaded(hub)] == [t.read_bytes() for t in taught.takes]
    assert sum(sent) == sum(take.stat().st_size for take in taught.takes)
    found = read_labels([hub.home / "hub" / "uploads" / "p01" / "taught"])
    assert [(r.group, [s.label for s in r.spans]) for r in found] == [
        ("place-1", ["mug"]),
        ("place-1", []),
    ]


def test_a_wrong_checksum_stores_nothing(hub, taught):
    with patch("egolog.sync.uploads.content_digest", lambda _: "0" * 64):
        assert "checksum" in taught.cli("sync", "--upload").stdout
    assert uploaded(hub) == []


def test_erasure_and_withdrawal_take_uploads_too(hub, taught):
    taught("sync", "--upload")
    kept = taught.takes[1].read_bytes()
    since = time.strftime("%FT%TZ", time.gmtime(time.time() - 86400 + 6))
    taught("erase", "--since", since, "--yes")
    taught("sync")
    taught.takes[1].parent.mkdir(parents=True)
    taught.takes[1].write_bytes(kept)
    taught("sync", "--upload")
    assert [path.name for path in uploaded(hub)] == [taught.takes[0].name]
    hub("hub", "assign", "pi", "p02", "--from", "2020-01-01")
    hub("hub", "withdraw", "p01", "--yes")
    assert [path.parents[4].name for path in uploaded(hub)] == ["p02"]
    hub("hub", "withdraw", "p02", "--yes")
    assert uploaded(hub) == []


def test_a_handover_does_not_destroy_takes_that_the_hub_lacks(hub, taught):
    hub("hub", "handover", "pi", "p02")
    assert "waits for 2 takes" in taught("sync")
    assert "wiped" in taught("sync", "--upload")
    assert (len(uploaded(hub)), taught.takes[0].exists()) == (2, False)


def test_a_first_model_is_swapped_into_the_running_daemon_and_a_bad_one_is_not(hub, toy):
    device = hub.pair("a")
    (device.home / "settings.toml").write_text(f'camera = "loop:{toy.video}"')
    assert "not an egolog model" in hub.refusal("hub", "deploy", toy.labels, "pi")
    with device.here(), running("daemon", until="no model"):
        hub("hub", "deploy", toy.model, "pi")
        assert "of a core" in device("sync")
        assert status()["model"] == (digest := load_model(toy.model).digest)
        with hub.here(), writing() as database:
            deploy(database, toy.model.read_bytes()[:-1] + b"?", "pi")
        assert "the old one stays" in device.cli("sync").stdout
        assert "model" not in device("sync")
        assert (status()["model"], status()["state"]) == (digest, "watching")
    assert hub.devices()["pi"]["model"] == digest[:12]
    assert "the old one stays" in hub.devices()["pi"]["notes"][0]
