import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save

from egolog.channels.network import Network
from egolog.errors import EgologError
from egolog_trainer.backbones import keep_outputs, load_backbone
from egolog_trainer.backbones.hub import fetch
from tiny_networks import assert_same_maps, noise

NAME = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
# Shape, mean, peak and the peak's place, as benchmarks/check_backbone.py prints them from timm.
TIMM = [
    ((13, 17, 192), 0.27989, 29.0928, (12, 16, 190)),
    ((7, 9, 576), 0.17878, 18.8046, (0, 8, 572)),
    ((4, 5, 960), 0.00077, 0.4147, (0, 2, 529)),
]


@pytest.fixture(scope="module")
def graph():
    try:
        fetch(NAME, "config.json")
        fetch(NAME, "model.safetensors")
    except EgologError:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"{NAME} cannot be downloaded")
    return load_backbone(NAME)


@pytest.fixture
def empty_hub():
    """Serve a model hub that has no model, and records the requests that it gets."""
    clients = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            clients.append(self.headers["User-Agent"])
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield SimpleNamespace(address=f"http://127.0.0.1:{server.server_port}", clients=clients)
        server.shutdown()


def load_elsewhere(hub, **environment):
    """Load the backbone in a new process, since the hub's client reads its settings only once."""
    script = f"""
import sys
from egolog import EgologError
from egolog_trainer.backbones import load_backbone
try:
    sys.stdout.buffer.write(load_backbone({NAME!r}))
except EgologError as error:
    sys.exit(str(error))
"""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("HF_HUB_DISABLE_")}
    environment = inherited | {"HF_ENDPOINT": hub.address, "no_proxy": "127.0.0.1"} | environment
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)


def test_maps_agree_with_timm(graph):
    maps = Network(graph).maps(noise(97, 130))
    for ours, (shape, mean, peak, place) in zip(maps, TIMM, strict=True):
        assert (ours.shape, ours.min()) == (shape, 0)
        assert np.unravel_index(ours.argmax(), shape) == place
        assert (ours.mean(), ours.max()) == pytest.approx((mean, peak), rel=0.015)


def test_pruning_drops_the_deeper_weights(graph):
    pruned, picture = keep_outputs(graph, ["stride16"]), noise(64, 48)
    assert len(pruned) < len(graph) / 3 < 1e6
    assert_same_maps(Network(pruned).maps(picture), Network(graph).maps(picture)[1:2])


def test_a_folder_and_the_cache_give_the_same_bytes_without_the_hub(graph, empty_hub):
    assert load_backbone(str(fetch(NAME, "config.json").parent)) == graph
    assert load_elsewhere(empty_hub).stdout == graph
    assert empty_hub.clients == []


def test_a_failed_download_is_one_line_and_sends_no_telemetry(empty_hub, tmp_path):
    done = load_elsewhere(empty_hub, HF_HOME=str(tmp_path), HF_HUB_CACHE=str(tmp_path))
    (line,) = done.stderr.decode().splitlines()
    assert line.startswith(NAME) and "name a folder" in line
    (client,) = set(empty_hub.clients)
    assert [part.split("/")[0] for part in client.split("; ")] == ["unknown", "hf_hub", "python"]


def config(architecture="mobilenetv4_conv_small"):
    preprocessing = {"mean": [0.5] * 3, "std": [0.5] * 3}
    return json.dumps({"architecture": architecture, "pretrained_cfg": preprocessing}).encode()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([], "No such file.*config.json"),
        ([b"{"], "cannot read"),
        ([config("resnet18")], "does not describe timm's mobilenetv4_conv_small"),
        ([config()], "No such file.*model.safetensors"),
        ([config(), b"cut short"], "cannot read"),
        ([config(), save({"other": np.zeros(1)})], "lacks the tensor 'bn1.weight'"),
    ],
    ids=["empty", "bad config", "resnet", "no weights", "bad weights", "other weights"],
)
def test_other_folders_are_refused_in_one_line(tmp_path, files, cause):
    for name, content in zip(("config.json", "model.safetensors"), files, strict=False):
        (tmp_path / name).write_bytes(content)
    with pytest.raises(EgologError, match=rf"^.*{cause}.*\Z"):
        load_backbone(str(tmp_path))
