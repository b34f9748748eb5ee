"""A diary of handled objects and activities from a body-worn camera."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# onnxruntime reports to Microsoft by default, and only a switch set before its import stops that.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from egolog.errors import EgologError as EgologError
    from egolog.recognition.findings import Findings as Findings
    from egolog.recognition.model_file import load_model as load_model
    from egolog.recognition.recogniser import Recogniser as Recogniser
    from egolog.recognition.recogniser import recognise_file as recognise_file
    from egolog.schema.events import Event as Event

# Loaded on first use, so that reading the log never loads numba or OpenCV.
_API = {
    "EgologError": "errors",
    "Event": "schema.events",
    "Findings": "recognition.findings",
    "Recogniser": "recognition.recogniser",
    "load_model": "recognition.model_file",
    "recognise_file": "recognition.recogniser",
}
__all__ = list(_API)


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module 'egolog' has no attribute {name!r}")
    return getattr(import_module(f"egolog.{_API[name]}"), name)
