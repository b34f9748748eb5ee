"""Builds the ONNX graph of MobileNetV4-conv-small from timm's weights, without PyTorch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError
from safetensors.numpy import load_file

from egolog.errors import EgologError
from egolog_trainer.backbones.graphs import serialize

ARCHITECTURE = "mobilenetv4_conv_small"
# For each output, the last layer at its stride that ends in a ReLU. The next layer, a depthwise
# one, is what halves the size in those blocks.
OUTPUTS = {
    "stride8": "blocks.2.0.pw_exp",
    "stride16": "blocks.3.0.pw_exp",
    "stride32": "blocks.4.0",
}
_BOTTLENECKS_PER_STAGE = 6
_NORM_EPSILON = 1e-5
# Fixed, so that the bytes do not depend on the release of onnx.
_OPSET, _IR_VERSION = 17, 8

_Rgb = tuple[float, float, float]


class _Preprocessing(msgspec.Struct):
    mean: _Rgb
    std: _Rgb


class _Config(msgspec.Struct):
    architecture: str = ""
    pretrained_cfg: _Preprocessing | None = None


def convert_mobilenet(source: str, locate: Callable[[str], Path]) -> bytes:
    """Return the serialized ONNX graph of the model that the user called `source`.

    `locate` gives the local path of any of that model's files.
    """
    try:
        config = msgspec.json.decode(locate("config.json").read_bytes(), type=_Config)
        if config.architecture != ARCHITECTURE or config.pretrained_cfg is None:
            raise EgologError(
                f"{source}: config.json does not describe timm's {ARCHITECTURE}; "
                "export any other network to a .onnx file, and name that"
            )
        model = _build(load_file(locate("model.safetensors")), config.pretrained_cfg)
    except KeyError as error:
        raise EgologError(f"{source}: model.safetensors lacks the tensor {error}") from error
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        raise EgologError(
            f"{source}: cannot read timm's config.json and model.safetensors: {error}"
        ) from error
    return serialize(model)


class _Builder:
    """Builds the graph.

    Each method adds nodes, and returns the name of the value that they make.
    """

    def __init__(self, tensors: dict[str, np.ndarray]) -> None:
        self.tensors = tensors
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operation: str, inputs: list[str], name: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operation, inputs, [name], **attributes))
        return name

    def constant(self, values: np.ndarray, name: str) -> str:
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def normalise(self, value: str, settings: _Preprocessing) -> str:
        """Add the normalisation of the input.

        It cannot be folded into the first convolution, whose padding must be zero after this step.
        """
        for operation, rgb in (("Sub", settings.mean), ("Div", settings.std)):
            operand = self.constant(np.array(rgb, np.float32).reshape(3, 1, 1), f"{operation}.by")
            value = self.node(operation, [value, operand], operation)
        return value

    def layer(self, value: str, name: str, conv: str, norm: str, stride: int, relu: bool) -> str:
        """Add a convolution with its batch norm folded in."""
        gain, shift, mean, variance = (
            self.tensors[f"{norm}.{part}"].astype(np.float64)
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _NORM_EPSILON)
        kernel = self.tensors[f"{conv}.weight"] * scale[:, None, None, None]
        # Half the bytes in the model file; onnxruntime folds the cast when it loads the graph.
        stored = self.constant(kernel.astype(np.float16), f"{name}.half")
        weight = self.node("Cast", [stored], f"{name}.weight", to=TensorProto.FLOAT)
        bias = self.constant((shift - mean * scale).astype(np.float32), f"{name}.bias")
        channels, inputs_per_group, side, _ = kernel.shape
        value = self.node(
            "Conv",
            [value, weight, bias],
            f"{name}.linear",
            group=channels if inputs_per_group == 1 else 1,
            pads=[side // 2] * 4,
            strides=[stride] * 2,
        )
        return self.node("Relu", [value], name) if relu else value

    def plain(self, value: str, block: str, stride: int) -> str:
        return self.layer(value, block, f"{block}.conv", f"{block}.bn1", stride, relu=True)

    def bottleneck(self, entry: str, block: str, stride: int) -> str:
        """Add a universal inverted bottleneck. Either of its depthwise layers may be absent."""
        value = entry
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            name = f"{block}.{part}"
            if part.startswith("pw") or f"{name}.conv.weight" in self.tensors:
                step = stride if part == "dw_mid" else 1
                relu = part in ("pw_exp", "dw_mid")
                value = self.layer(value, name, f"{name}.conv", f"{name}.bn", step, relu)
        return self.node("Add", [entry, value], block) if stride == 1 else value


def _build(tensors: dict[str, np.ndarray], preprocessing: _Preprocessing) -> onnx.ModelProto:
    builder = _Builder(tensors)
    value = builder.normalise("rgb", preprocessing)
    value = builder.layer(value, "stem", "conv_stem", "bn1", stride=2, relu=True)
    stages = [(builder.plain, 2)] * 2 + [(builder.bottleneck, _BOTTLENECKS_PER_STAGE)] * 2
    for stage, (add_block, count) in enumerate(stages):
        for block in range(count):
            value = add_block(value, f"blocks.{stage}.{block}", 2 if block == 0 else 1)
    builder.plain(value, "blocks.4.0", stride=1)

    def picture(name: str, channels: int) -> onnx.ValueInfoProto:
        shape: list[int | str] = [1, channels, f"{name}_rows", f"{name}_columns"]
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    outputs = [
        picture(builder.node("Identity", [layer], name), len(tensors[f"{layer}.conv.weight"]))
        for name, layer in OUTPUTS.items()
    ]
    graph = helper.make_graph(
        builder.nodes, ARCHITECTURE, [picture("rgb", 3)], outputs, builder.constants
    )
    return helper.make_model(
        graph, ir_version=_IR_VERSION, opset_imports=[helper.make_opsetid("", _OPSET)]
    )
