"""A small ONNX graph, and the same sums in plain numpy."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

MIXING = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)


def tiny_model(shape=(1, 3, "height", "width"), kind=TensorProto.FLOAT):
    """`fine` mixes each pixel's colours into five channels; `coarse` is its 2 × 2 means."""
    nodes = [
        helper.make_node("Conv", ["picture", "mixing"], ["fine"]),
        helper.make_node("AveragePool", ["fine"], ["coarse"], kernel_shape=[2, 2], strides=[2, 2]),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("picture", kind, shape)],
        [helper.make_tensor_value_info(n, kind, [None] * 4) for n in ("fine", "coarse")],
        [numpy_helper.from_array(MIXING[:, :, None, None], "mixing")],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def tiny_maps(bgr):
    fine = bgr[..., ::-1] / 255 @ MIXING.T
    return [fine, fine.reshape(len(fine) // 2, 2, -1, 2, 5).mean(axis=(1, 3))]


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def assert_same_maps(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.dtype == np.float32 and ours.flags.c_contiguous
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
