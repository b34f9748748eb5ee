"""Learn what the steps that show each object look like."""

import numpy as np

from egolog.numeric import Floats, Indices, floats
from egolog.recognition.familiarity import Familiarity, ObjectViews, coarsened
from egolog.recognition.histograms import FeatureSlice
from egolog.recognition.model_file import as_stored
from egolog.schema.training import Clips, Training
from egolog_trainer.learning.design import InputStream
from egolog_trainer.learning.examples import Examples, choose_samples


def fit_object_views(
    scenes: Familiarity,
    inputs: InputStream,
    objects: Examples,
    part: FeatureSlice,
    training: Training,
) -> ObjectViews:
    """Return those of the prototypes of `scenes` that show objects. `inputs` gives the `part`.

    Clips give their own steps instead, with a far stricter threshold if the objects are very few.
    """
    settings, clips, count = training.prototypes, training.clips, len(inputs.table.times)
    targets = objects.targets[:count]
    rows = choose_samples(targets, objects.label_mask[:count], settings.samples, training.seed)
    histograms, targets = floats(inputs.gather(rows)), targets[rows]
    branches = part.settings.words[0]
    if objects.whole_clips and branches > 1:
        views, empty = as_stored(np.sqrt(coarsened(histograms, branches))), ~targets.any(axis=1)
        threshold, penalty = clips.view_similarity, clips.view_penalty
        if targets.shape[1] < clips.objects_for_contrast:
            alike = (views[empty] @ views[~empty].T).max(axis=1)
            threshold = _strict_threshold(alike, objects.runs[rows][empty], clips)
            penalty = clips.strict_penalty
        return ObjectViews(views, targets, threshold, penalty, clips.empty_penalty)
    nearest = (np.sqrt(histograms) @ scenes.prototypes.T).argmax(axis=1)
    members = floats(nearest == np.arange(len(scenes.prototypes))[:, None])
    counts = members @ targets
    is_common = counts >= np.maximum(settings.object_share * members.sum(axis=1, keepdims=True), 1)
    shows = is_common | (counts == counts.max(axis=0))
    kept = shows.any(axis=1)
    threshold = settings.object_similarity * scenes.threshold
    return ObjectViews(scenes.prototypes[kept], shows[kept], threshold, settings.object_penalty)


def _strict_threshold(empty: Floats, runs: Indices, clips: Clips) -> float:
    """Return the threshold, given how like the views the (N,) steps without any object are.

    Only the most similar of their (N,) `runs` counts, so that a walk elsewhere does not loosen it.
    """
    usual = clips.usual_empty_similarity
    closest = max((float(np.median(empty[runs == run])) for run in np.unique(runs)), default=usual)
    return clips.strict_similarity + clips.empty_share * (closest - usual)
