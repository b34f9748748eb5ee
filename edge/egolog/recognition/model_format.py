"""The model file's format: safetensors, with a JSON description and a digest as metadata.

Reading it loads neither numba nor OpenCV.
"""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from egolog.errors import EgologError
from egolog.schema.description import Description
from egolog.util.atomic_write import atomic_write

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 500_000_000
_METADATA_KEY = "egolog"  # a single key, as safetensors writes several in a random order


class ModelContents(NamedTuple):
    """The description and the named tensors that a model file holds."""

    description: Description
    tensors: dict[str, np.ndarray]
    format_version: int = FORMAT_VERSION


class _Envelope(msgspec.Struct):
    """The metadata fields that every format version shares."""

    format_version: Annotated[int, msgspec.Meta(ge=1)]
    digest: str
    model: msgspec.Raw


def digest_of(contents: ModelContents) -> str:
    """Return the SHA-256 digest of the description and the tensors, in hexadecimal."""
    return _digest(msgspec.json.encode(contents.description), contents.tensors)


def write_contents(contents: ModelContents, path: Path) -> None:
    """Write a model file atomically."""
    description = msgspec.Raw(msgspec.json.encode(contents.description))
    envelope = msgspec.json.encode(_Envelope(FORMAT_VERSION, digest_of(contents), description))
    with atomic_write(path) as draft:
        draft.write_bytes(
            safetensors.numpy.save(contents.tensors, {_METADATA_KEY: envelope.decode()})
        )


def read_contents(path: str | os.PathLike[str]) -> tuple[ModelContents, str]:
    """Return a model file's contents and its verified digest, or raise EgologError."""
    if not Path(path).is_file():
        raise EgologError(f"{path}: no such model file; make one with `egolog train`")
    if Path(path).stat().st_size > MAX_MODEL_BYTES:
        raise EgologError(
            f"{path}: over the limit of {MAX_MODEL_BYTES // 10**6} MB for a model; if it is one, "
            "train with fewer words or a smaller network"
        )
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = (file.metadata() or {}).get(_METADATA_KEY, "")
            envelope = msgspec.json.decode(metadata, type=_Envelope)
            if envelope.format_version > FORMAT_VERSION:
                raise EgologError(
                    f"{path}: the model has format {envelope.format_version}, and this egolog "
                    f"reads up to {FORMAT_VERSION}; upgrade egolog"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _digest(bytes(envelope.model), tensors) != envelope.digest:
            raise EgologError(f"{path}: the model is damaged (wrong digest); copy it again")
    except (safetensors.SafetensorError, msgspec.DecodeError, TypeError, ValueError):
        raise invalid_model_error(path) from None
    try:
        description = msgspec.json.decode(envelope.model, type=Description)
    except msgspec.DecodeError as error:
        raise EgologError(
            f"{path}: the model is whole, but this egolog cannot use it ({error}); upgrade egolog, "
            "or train it again"
        ) from None
    return ModelContents(description, tensors, envelope.format_version), envelope.digest


def invalid_model_error(path: str | os.PathLike[str]) -> EgologError:
    """Return the error for a file that is not a valid model."""
    return EgologError(f"{path}: not an egolog model, or a damaged one")


def _digest(description: bytes, tensors: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(description)
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
