"""Reads, checks and prunes ONNX graphs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx.utils import Extractor

from egolog.channels.network import Network
from egolog.errors import EgologError

_TRIAL_SIDE = 224  # pixels: what most image networks are trained on


def serialize(model: onnx.ModelProto) -> bytes:
    return bytes(model.SerializeToString(deterministic=True))


def read_graph(path: Path) -> bytes:
    """Return a user's own network with its external weights inlined, after one trial run."""
    try:
        model = onnx.shape_inference.infer_shapes(onnx.load(path, format="protobuf"))
        graph = serialize(model)
    except Exception as error:  # those of protobuf, of onnx and of the system share no other base
        cause = " ".join(str(error).split())
        raise EgologError(f"{path}: not a readable ONNX model: {cause}") from error
    try:
        _check_ends(model.graph)
        Network(graph).maps(np.zeros((_TRIAL_SIDE, _TRIAL_SIDE, 3), np.uint8))
    except EgologError as error:
        raise EgologError(f"{path}: {error}") from error
    return graph


def keep_outputs(graph: bytes, names: Sequence[str]) -> bytes:
    """Return the part of `graph` that computes the named outputs, and gives them in that order."""
    model = onnx.load_from_string(graph)
    known = [output.name for output in model.graph.output]
    unknown = [name for name in names if name not in known]
    if unknown or not names or len(set(names)) < len(names):
        cause = f"has no output {unknown[0]!r}" if unknown else "needs outputs, each named once"
        raise EgologError(f"the backbone {cause}; choose from {', '.join(map(repr, known))}")
    inputs = [value.name for value in _inputs(model.graph)]
    return serialize(Extractor(model).extract_model(inputs, list(names)))


def _inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Return the graph's true inputs, without the weights that some exporters list among them."""
    weights = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in weights]


def _shape(value: onnx.ValueInfoProto) -> list[int]:
    """Return a value's shape, with 0 for each size that is not fixed."""
    return [max(size.dim_value, 0) for size in value.type.tensor_type.shape.dim]


def _check_ends(graph: onnx.GraphProto) -> None:
    inputs = _inputs(graph)
    if len(inputs) != 1 or not graph.output:
        raise EgologError(
            f"has {len(inputs)} inputs and {len(graph.output)} outputs; "
            "a backbone takes one picture and gives feature maps"
        )
    shape = _shape(inputs[0])
    is_picture = len(shape) == 4 and shape[0] in (0, 1) and shape[1] in (0, 3)
    if not is_picture or inputs[0].type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
        raise EgologError(
            f"input {inputs[0].name!r} is not a float32 picture of shape (1, 3, height, width)"
        )
    for output in graph.output:
        if len(_shape(output)) != 4:
            raise EgologError(
                f"output {output.name!r} is not a feature map of shape (1, channels, rows, "
                "columns); export the network without its classifier"
            )
