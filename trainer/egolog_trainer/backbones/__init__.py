"""Pretrained networks, as self-contained ONNX graphs that `Network` can run."""

from pathlib import Path

from egolog_trainer.backbones.graphs import keep_outputs, read_graph
from egolog_trainer.backbones.hub import fetch
from egolog_trainer.backbones.mobilenet import convert_mobilenet

__all__ = ["keep_outputs", "load_backbone"]


def load_backbone(source: str) -> bytes:
    """Return the serialized graph of a .onnx file, a folder from timm, or a Hugging Face name."""
    path = Path(source).expanduser()
    if path.is_dir():
        return convert_mobilenet(source, path.joinpath)
    if path.is_file() or path.suffix.lower() == ".onnx":
        return read_graph(path)
    return convert_mobilenet(source, lambda file: fetch(source, file))
