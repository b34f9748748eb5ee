"""Runs an ONNX graph that turns a picture into feature maps."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from egolog.errors import EgologError
from egolog.numeric import Floats, floats

_FATAL_ONLY = 4  # errors still come as exceptions


class Network:
    """An ONNX graph from (1, 3, H, W) float32 RGB in 0..1 to (1, channels, rows, columns) maps."""

    def __init__(self, graph: bytes) -> None:
        self._session = _open_session(graph)
        (self._input,) = self._session.get_inputs()

    def maps(self, bgr: np.ndarray) -> list[Floats]:
        """Return a (rows, columns, channels) map for each output, from (H, W, 3) uint8 BGR.

        Every map covers the whole picture, which is stretched if the graph's size is fixed.
        """
        height, width = (
            wanted if isinstance(wanted, int) else given
            for wanted, given in zip(self._input.shape[2:], bgr.shape[:2], strict=True)
        )
        if (height, width) != bgr.shape[:2]:
            bgr = cv2.resize(bgr, (width, height), interpolation=cv2.INTER_AREA)
        picture = floats(bgr.transpose(2, 0, 1)[None, ::-1]) / np.float32(255)
        try:
            outputs = self._session.run(None, {self._input.name: picture})
        except Exception as error:  # onnxruntime's errors share no other base
            raise _network_error(f"take a picture of {width}×{height} pixels", error) from error
        return [floats(output[0].transpose(1, 2, 0)) for output in outputs]


@lru_cache(maxsize=4)
def _open_session(graph: bytes) -> Any:
    """Return a cached ONNX Runtime session for a graph.

    Sessions hold no state, so the recognisers of many short files can share one.
    """
    # Slow to load, and most models do without.
    import onnxruntime  # type: ignore[import-untyped]

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = _FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:
        raise _network_error("be loaded", error) from error


def _network_error(action: str, error: Exception) -> EgologError:
    return EgologError(f"the network cannot {action}: {' '.join(str(error).split())}")
