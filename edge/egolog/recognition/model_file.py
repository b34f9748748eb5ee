"""The model file: safetensors, with a JSON description and a digest in its metadata."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import safetensors.numpy

from egolog.channels.base import Assets
from egolog.numeric import Floats, floats
from egolog.recognition.chi2 import VALUES_A_BIN
from egolog.recognition.familiarity import Familiarity
from egolog.recognition.head import Decoding, Head, HeadSettings
from egolog.recognition.histograms import layout
from egolog.recognition.inputs import Inputs
from egolog.recognition.model import ClassFigures, Model
from egolog.recognition.vocabulary import Pooling, Vocabulary, Words
from egolog.schema.drafts import replacing
from egolog.schema.errors import EgologError
from egolog.schema.recipe import Recipe

FORMAT_VERSION = 1
MOST_BYTES = 500_000_000
_METADATA_KEY = "egolog"  # a single key, as safetensors writes several in a random order


class _Description(msgspec.Struct):
    recipe: Recipe
    pooled: dict[str, int]  # the size of each block that has no vocabulary
    heads: tuple[HeadSettings, ...]
    familiarity: dict[str, float]  # each part's bar
    figures: tuple[ClassFigures, ...]
    trained_on: tuple[str, ...]


class _Envelope(msgspec.Struct):
    """The part that every format version shares."""

    format_version: Annotated[int, msgspec.Meta(ge=1)]
    digest: str
    model: msgspec.Raw


def as_stored(array: Floats) -> Floats:
    """Rounded to the 16 bits that large tensors have on disk, so that saving changes nothing."""
    return floats(array.astype(np.float16))


def fingerprint(model: Model) -> str:
    """The digest that the model's file has or would have."""
    return _digest(*_take_apart(model))


def _take_apart(model: Model) -> tuple[bytes, dict[str, Floats]]:
    tensors: dict[str, np.ndarray] = {}
    pooled = {}
    for name, vocabulary in sorted(model.vocabularies.items()):
        if isinstance(vocabulary, Pooling):
            pooled[name] = vocabulary.size
        else:
            tensors[f"{name}.branches"] = vocabulary.branches.astype(np.float16)
            tensors[f"{name}.words"] = vocabulary.words.astype(np.float16)
    if model.assets.arm_colours is not None:
        tensors["arm_colours"] = model.assets.arm_colours.astype(np.float16)
    for name, graph in model.assets.networks.items():
        tensors[f"{name}.onnx"] = np.frombuffer(graph, np.uint8)
    for name, scale in model.assets.pruning_scales.items():
        tensors[f"{name}.scale"] = floats([scale])
    for head in model.heads:
        kind = head.settings.kind
        tensors[f"{kind}.weights"] = head.weights.astype(np.float16)
        tensors[f"{kind}.bias"] = floats(head.bias)
        tensors[f"{kind}.offsets"] = floats(head.decoding.offsets)
        tensors[f"{kind}.switch_costs"] = floats(head.decoding.switch_costs)
    for name, familiarity in model.familiarity.items():
        tensors[f"{name}.prototypes"] = familiarity.prototypes.astype(np.float16)
    bars = {name: familiarity.bar for name, familiarity in model.familiarity.items()}
    heads = tuple(head.settings for head in model.heads)
    description = msgspec.json.encode(
        _Description(model.recipe, pooled, heads, bars, model.figures, model.trained_on)
    )
    return description, tensors


def save_model(model: Model, path: Path) -> None:
    description, tensors = _take_apart(model)
    envelope = _Envelope(FORMAT_VERSION, _digest(description, tensors), msgspec.Raw(description))
    content = safetensors.numpy.save(
        tensors, {_METADATA_KEY: msgspec.json.encode(envelope).decode()}
    )
    with replacing(path) as draft:
        draft.write_bytes(content)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Raises EgologError for a file that is missing, damaged, too large or from a newer release."""
    if not Path(path).is_file():
        raise EgologError(f"{path}: no such model file; make one with `egolog train`")
    if Path(path).stat().st_size > MOST_BYTES:
        raise EgologError(
            f"{path}: over the limit of {MOST_BYTES // 10**6} MB for a model; if it is one, "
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
        description = msgspec.json.decode(envelope.model, type=_Description)
        return _assemble(description, tensors, envelope.digest)
    except (safetensors.SafetensorError, msgspec.DecodeError, KeyError, ValueError):
        raise EgologError(f"{path}: not an egolog model, or a damaged one") from None


def _assemble(description: _Description, tensors: Mapping[str, Floats], digest: str) -> Model:
    def ending(suffix: str) -> dict[str, Floats]:
        return {n.removesuffix(suffix): t for n, t in tensors.items() if n.endswith(suffix)}

    vocabularies: dict[str, Words] = {
        name: Vocabulary(tensors[f"{name}.branches"], words)
        for name, words in ending(".words").items()
    }
    vocabularies |= {name: Pooling(size) for name, size in description.pooled.items()}
    assets = Assets(
        floats(tensors["arm_colours"]) if "arm_colours" in tensors else None,
        {name: graph.tobytes() for name, graph in ending(".onnx").items()},
        {name: float(scale[0]) for name, scale in ending(".scale").items()},
    )
    parts = layout(description.recipe, vocabularies)
    heads = []
    for settings in description.heads:
        weights, bias, offsets, costs = (
            floats(tensors[f"{settings.kind}.{name}"])
            for name in ("weights", "bias", "offsets", "switch_costs")
        )
        bins = Inputs(settings, parts, description.heads[0].outputs).width
        if weights.shape != (settings.outputs, bins * VALUES_A_BIN):
            raise ValueError("the weights do not fit the recipe")
        heads.append(Head(settings, weights, bias, Decoding(offsets, costs)))
    return Model(
        description.recipe,
        vocabularies,
        assets,
        tuple(heads),
        {
            name: Familiarity(floats(tensors[f"{name}.prototypes"]), bar)
            for name, bar in description.familiarity.items()
        },
        description.figures,
        description.trained_on,
        digest,
    )


def _digest(description: bytes, tensors: Mapping[str, Floats]) -> str:
    digest = hashlib.sha256(description)
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
