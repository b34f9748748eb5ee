"""Choose the decoder's thresholds where labels are clips.

Clips are too few events to search by, and have no edges. So the thresholds come from how the
held-out steps score for the labels that they do not show.
"""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from egolog.numeric import floats
from egolog.recognition.head import Decoding
from egolog.schema.description import HeadSettings
from egolog.schema.recipe import Recipe
from egolog_trainer.learning.decoding import default_decoding
from egolog_trainer.learning.held_out import HeldOut


def decoding_for_clips(
    settings: HeadSettings, held: HeldOut, recipe: Recipe, has_decoys: bool = False
) -> tuple[Decoding, float]:
    """Return the decoder's settings, and the log-odds to add to every output before it.

    How often a label was filmed says nothing of how likely it is, so the level of the scores is
    arbitrary. The addition puts the faintest event that is believed at the least peak.
    With `has_decoys`, the only negatives are those that training made itself.
    """
    clips = recipe.training.clips
    start = replace(default_decoding(settings, held, recipe), min_peak=clips.min_peak)
    valid = held.label_mask[:, None] & held.taught
    if settings.exclusive:
        scores, wrong = held.scores + start.offsets, (valid & ~held.targets)[:, :-1]
        leads = np.where(wrong, scores[:, :-1] - scores[:, -1:], -np.inf).max(axis=1)
        leads = leads[np.isfinite(leads) & valid[:, -1]]
        lead = np.quantile(leads, 1 - clips.false_share) if leads.size else 0
        is_none = np.arange(settings.outputs) == len(settings.labels)
        return replace(start, offsets=floats(start.offsets + max(lead, 0) * is_none)), 0.0
    present, absent = held.scores[valid & held.targets], held.scores[valid & ~held.targets]
    if not (present.size and absent.size):
        return start, 0.0
    lenient = min(float(np.percentile(present, 25)) - clips.margin, -recipe.training.events.offset)
    least = clips.decoy_deviations if has_decoys else 0
    extent, peak = (
        max(lenient, float(absent.mean() + max(deviations, least) * absent.std()))
        for deviations in (clips.extent_deviations, clips.peak_deviations)
    )
    shift = float(logit(clips.min_peak) - peak)
    offsets = floats(np.full(settings.outputs, -extent - shift))
    costs = floats(start.switch_costs * clips.cost_scale)
    return replace(start, offsets=offsets, switch_costs=costs), shift
