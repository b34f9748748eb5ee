"""The migration of model files of format 1, which hold none of the thresholds for inference.

The numbers here are those that release 0.1.0 had in its code, and must not follow the defaults.
"""

from dataclasses import replace

import numpy as np
from msgspec import structs

from egolog.recognition.chi2 import VALUES_A_BIN
from egolog.recognition.head import Head, label_counts
from egolog.recognition.histograms import layout
from egolog.recognition.inputs import Inputs
from egolog.recognition.model import Model
from egolog.recognition.model_format import ModelContents
from egolog.schema.recipe import Inference

_INFERENCE = Inference(
    rejection_margin=8.0,
    activity_similarity=1.0,
    activity_penalty=0.0,
    motion_speed=0.1,
    still_below=0.002,
    motion_window_s=1.2,
    coverage_cost=0.6,
    replayed_s=1.0,
    edge_share=0.25,
    longest_edge_s=1.0,
)
_LAG_S, _MAX_EVIDENCE, _MIN_PEAK, _NOVELTY_PENALTY = 1.4, 6.0, 0.0, 20.0
_MOTION_CHANNELS = {"hof", "mbh", "layout", "cuboids", "trajectories"}
_SHORTEST_STILL_S = 10.0  # an activity that is briefer on average is a movement


def upgraded(contents: ModelContents) -> ModelContents:
    """Return the contents as today's format holds them. No activity needs motion yet."""
    description, tensors = contents.description, dict(contents.tensors)
    for head in description.heads:
        tensors[f"{head.name}.limits"] = np.array([_LAG_S, _MAX_EVIDENCE, _MIN_PEAK])
        tensors[f"{head.name}.needs_motion"] = np.zeros(head.outputs, bool)
        for name, threshold in description.familiarity.items() if head.kind == "object" else ():
            views = tensors[f"{name}.views"] = tensors[f"{name}.prototypes"]
            tensors[f"{name}.views_show"] = np.ones((len(views), len(head.labels)), bool)
            tensors[f"{name}.views_limits"] = np.array([threshold, _NOVELTY_PENALTY, 0])
    recipe = structs.replace(description.recipe, inference=_INFERENCE)
    return ModelContents(structs.replace(description, recipe=recipe), tensors)


def with_motion_needs(model: Model) -> Model:
    """Return the model with the activities that need motion, as far as its file tells."""
    heads = [
        replace(head, needs_motion=_learnt_as_motion(model, head))
        if head.settings.kind == "activity"
        else head
        for head in model.heads
    ]
    return replace(model, heads=tuple(heads))


def _learnt_as_motion(model: Model, head: Head) -> tuple[int, ...]:
    """Return the outputs of the activities that were learnt as motion.

    An activity may be still only if it lasts, or was taught by clips, which say nothing of that.
    Its weight on the layout channel's bin for stillness must also be no less than that of "none".
    """
    settings, parts = head.settings, layout(model.recipe, model.vocabularies)
    if not any(p.settings.kind in _MOTION_CHANNELS for p in parts):
        return ()
    columns = Inputs(settings, parts, label_counts(h.settings for h in model.heads)).columns
    drifts = [p.name for p in parts if p.settings.kind == "layout" and p.block.endswith("drift")]
    bins = [window.stop - 1 for name in drifts for window in columns.get(name, ())]
    weights = head.weights.reshape(settings.outputs, -1, VALUES_A_BIN)[:, bins, 0].sum(axis=1)
    favours_motion = weights < (weights[-1] if settings.exclusive else 0)
    brief = {
        own.label
        for own in model.figures
        if own.kind == "activity" and own.seconds < _SHORTEST_STILL_S * own.examples
    }
    is_timed = len(settings.windows) > 1
    return tuple(
        output
        for output, label in enumerate(settings.labels)
        if favours_motion[output] or (is_timed and label in brief)
    )
