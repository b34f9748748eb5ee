import os
import subprocess
import sys

import pytest

from egolog.channels.network import Network
from egolog.errors import EgologError
from tiny_networks import assert_same_maps, noise, tiny_maps, tiny_model

GRAPH = tiny_model().SerializeToString()


@pytest.mark.parametrize("size", [(6, 8), (20, 4)])
def test_maps_agree_with_numpy(size):
    assert_same_maps(Network(GRAPH).maps(noise(*size)), tiny_maps(noise(*size)))


@pytest.mark.parametrize(("shape", "across"), [((1, 3, 6, 8), 3), (("n", 3, 6, None), 1)])
def test_a_picture_is_resized_along_the_fixed_axes(shape, across):
    small = noise(6, 8)
    large = small.repeat(2, axis=0).repeat(across, axis=1)
    assert_same_maps(Network(tiny_model(shape).SerializeToString()).maps(large), tiny_maps(small))


def test_equal_graphs_share_a_session():
    assert Network(GRAPH)._session is Network(bytes(bytearray(GRAPH)))._session


def test_a_damaged_graph_is_one_line(capfd):
    with pytest.raises(EgologError, match=r"^the network cannot be loaded: .*\Z"):
        Network(GRAPH[:50])
    assert capfd.readouterr() == ("", "")


def test_onnxruntime_loads_late_and_leaves_no_telemetry(tmp_path):
    script = """
import os, sys
import numpy as np
from egolog.channels.network import Network
assert "onnxruntime" not in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
Network(sys.stdin.buffer.read()).maps(np.zeros((4, 4, 3), np.uint8))
"""
    # Nothing is inherited, as CI=true would also keep the files away. Windows needs SYSTEMROOT.
    folders = ("HOME", "USERPROFILE", "LOCALAPPDATA", "TMPDIR", "TEMP")
    environment = dict.fromkeys(folders, str(tmp_path))
    environment["SYSTEMROOT"] = os.environ.get("SYSTEMROOT", "")
    line = [sys.executable, "-c", script]
    subprocess.run(line, input=GRAPH, env=environment, cwd=tmp_path, check=True)
    assert list(tmp_path.rglob("*")) == []
