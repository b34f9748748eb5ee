import onnx
import pytest
from onnx import TensorProto, helper

from egolog.channels.network import Network
from egolog.errors import EgologError
from egolog_trainer.backbones import keep_outputs, load_backbone
from tiny_networks import assert_same_maps, noise, tiny_maps, tiny_model

PICTURE = noise(6, 8)
FINE, COARSE = tiny_maps(PICTURE)


def test_external_weights_are_inlined(tmp_path):
    path, weights = tmp_path / "net.onnx", tmp_path / "weights"
    onnx.save(tiny_model(), path, save_as_external_data=True, location="weights", size_threshold=0)
    graph = load_backbone(str(path))
    weights.unlink()
    assert_same_maps(Network(graph).maps(PICTURE), [FINE, COARSE])
    with pytest.raises(EgologError, match=r"net\.onnx: not a readable ONNX model: .*weights.*\Z"):
        load_backbone(str(path))


def test_weights_may_be_listed_as_inputs(tmp_path):
    model = tiny_model()
    model.graph.input.append(
        helper.make_tensor_value_info("mixing", TensorProto.FLOAT, (5, 3, 1, 1))
    )
    onnx.save(model, tmp_path / "net.onnx")
    graph = load_backbone(str(tmp_path / "net.onnx"))
    assert_same_maps(Network(graph).maps(PICTURE), [FINE, COARSE])
    assert_same_maps(Network(keep_outputs(graph, ["coarse"])).maps(PICTURE), [COARSE])


def test_outputs_are_pruned_and_ordered():
    graph = tiny_model().SerializeToString()
    assert_same_maps(Network(keep_outputs(graph, ["coarse", "fine"])).maps(PICTURE), [COARSE, FINE])
    pruned = keep_outputs(graph, ["fine"])
    assert_same_maps(Network(pruned).maps(PICTURE), [FINE])
    assert b"AveragePool" in graph and b"AveragePool" not in pruned


@pytest.mark.parametrize("names", [["fine", "finer"], [], ["fine", "fine"]])
def test_a_bad_choice_of_outputs_lists_the_real_ones(names):
    with pytest.raises(EgologError, match=r"choose from 'fine', 'coarse'$"):
        keep_outputs(tiny_model().SerializeToString(), names)


def ending_in(operation):
    model = tiny_model()
    model.graph.node.append(helper.make_node(operation, ["coarse"], ["scores"]))
    model.graph.output.append(helper.make_tensor_value_info("scores", TensorProto.FLOAT, None))
    return model.SerializeToString()


def mismatched():
    """Return a graph that loads but cannot run, since it adds maps of different sizes."""
    model = tiny_model()
    model.graph.node.append(helper.make_node("Add", ["fine", "coarse"], ["sum"]))
    model.graph.output[0].name = "sum"
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "has 0 inputs"),
        (b"<html>Not found</html>", "not a readable ONNX model"),
        (tiny_model((1, 8, 8, 3)).SerializeToString(), "not a float32 picture"),
        (tiny_model((4, 3, 8, 8)).SerializeToString(), "not a float32 picture"),
        (tiny_model(kind=TensorProto.UINT8).SerializeToString(), "not a float32 picture"),
        (ending_in("Flatten"), "'scores' is not a feature map"),
        (mismatched(), "cannot take a picture of 224×224"),
    ],
    ids=["absent", "empty", "text", "nhwc", "batch", "bytes", "classifier", "mismatched"],
)
def test_other_files_are_refused_in_one_line(tmp_path, capfd, content, cause):
    path = tmp_path / "net.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(EgologError, match=rf"net\.onnx: .*{cause}.*\Z"):
        load_backbone(str(path))
    assert capfd.readouterr() == ("", "")
