"""Saving and loading of models, by converting them to and from named tensors."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from egolog.channels.base import Assets
from egolog.numeric import Floats, floats
from egolog.recognition.chi2 import VALUES_A_BIN
from egolog.recognition.familiarity import Familiarity, ObjectViews
from egolog.recognition.format_1 import upgraded, with_motion_needs
from egolog.recognition.head import Decoding, Head, label_counts
from egolog.recognition.histograms import layout
from egolog.recognition.inputs import Inputs
from egolog.recognition.model import Model
from egolog.recognition.model_format import (
    ModelContents,
    digest_of,
    invalid_model_error,
    read_contents,
    write_contents,
)
from egolog.recognition.vocabulary import BlockEncoder, Pooling, Vocabulary
from egolog.schema.description import Description


def as_stored(array: Floats) -> Floats:
    """Return `array` rounded to float16 precision, so that saving it will change nothing."""
    return floats(array.astype(np.float16))


def fingerprint(model: Model) -> str:
    """Return the digest that the model's file has, or would have if it were saved."""
    return digest_of(_to_contents(model))


def _to_contents(model: Model) -> ModelContents:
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
        name = head.settings.name
        tensors[f"{name}.weights"] = head.weights.astype(np.float16)
        tensors[f"{name}.bias"] = floats(head.bias)
        tensors[f"{name}.offsets"] = floats(head.decoding.offsets)
        tensors[f"{name}.switch_costs"] = floats(head.decoding.switch_costs)
        tensors[f"{name}.limits"] = np.array(
            [head.decoding.lag_s, head.decoding.max_evidence, head.decoding.min_peak], np.float64
        )
        tensors[f"{name}.needs_motion"] = np.isin(range(len(head.bias)), head.needs_motion)
    for name, familiarity in model.familiarity.items():
        tensors[f"{name}.prototypes"] = familiarity.prototypes.astype(np.float16)
        if views := familiarity.objects:
            tensors[f"{name}.views"] = views.prototypes.astype(np.float16)
            tensors[f"{name}.views_show"] = np.ascontiguousarray(views.shows)
            tensors[f"{name}.views_limits"] = np.array(
                [views.threshold, views.penalty, views.empty_penalty], np.float64
            )
    thresholds = {name: familiarity.threshold for name, familiarity in model.familiarity.items()}
    heads = tuple(head.settings for head in model.heads)
    description = Description(
        model.recipe, pooled, heads, thresholds, model.figures, model.trained_on
    )
    return ModelContents(description, tensors)


def save_model(model: Model, path: Path) -> None:
    """Write a model to a file atomically."""
    write_contents(_to_contents(model), path)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file and verify its digest.

    Raises EgologError if the file is missing, damaged, too large or from a newer release.
    """
    contents, digest = read_contents(path)
    try:
        if contents.format_version == 1:
            return with_motion_needs(_from_contents(*upgraded(contents)[:2], digest))
        return _from_contents(*contents[:2], digest)
    except (LookupError, ValueError):
        raise invalid_model_error(path) from None


def _from_contents(
    description: Description, tensors: Mapping[str, np.ndarray], digest: str
) -> Model:
    def ending(suffix: str) -> dict[str, Floats]:
        return {n.removesuffix(suffix): t for n, t in tensors.items() if n.endswith(suffix)}

    vocabularies: dict[str, BlockEncoder] = {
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
    heads: list[Head] = []
    for settings in description.heads:
        weights, bias, offsets, costs = (
            floats(tensors[f"{settings.name}.{name}"])
            for name in ("weights", "bias", "offsets", "switch_costs")
        )
        bins = Inputs(settings, parts, label_counts(earlier.settings for earlier in heads)).width
        if weights.shape != (settings.outputs, bins * VALUES_A_BIN):
            raise ValueError("the weights do not fit the recipe")
        lag_s, max_evidence, min_peak = tensors[f"{settings.name}.limits"].tolist()
        decoding = Decoding(offsets, costs, lag_s, max_evidence, min_peak)
        needs_motion = tuple(np.flatnonzero(tensors[f"{settings.name}.needs_motion"]).tolist())
        heads.append(Head(settings, weights, bias, decoding, needs_motion))
    views = {
        name: ObjectViews(
            floats(own), tensors[f"{name}.views_show"], *tensors[f"{name}.views_limits"].tolist()
        )
        for name, own in ending(".views").items()
    }
    return Model(
        description.recipe,
        vocabularies,
        assets,
        tuple(heads),
        {
            name: Familiarity(floats(tensors[f"{name}.prototypes"]), threshold, views.get(name))
            for name, threshold in description.familiarity.items()
        },
        description.figures,
        description.trained_on,
        digest,
    )
