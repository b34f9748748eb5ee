"""Negatives for a user who taught only positives, as in class folders without `none`.

A classifier that has never seen nothing will name something on every frame. So some recordings
get a decoy: the same frames, described where saliency is lowest, and labelled as nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from egolog.recognition.model import Model
from egolog.schema.events import KINDS
from egolog.schema.recipe import Recipe
from egolog_trainer.labels.recording import Recording

_MAX_RECORDINGS = 24


def choose_negatives(recordings: Sequence[Recording], recipe: Recipe) -> list[Recording]:
    """None, unless every file that is labelled for some kind has a label of it throughout."""
    if not (recipe.training.decoys and recipe.used_cues):
        return []
    lacking = frozenset(
        kind
        for kind in KINDS
        if all(
            any(span.kind == kind and recording.is_filled_by(span) for span in recording.spans)
            for recording in recordings
            if kind in recording.kinds
        )
    )
    # In the order of their digests: as good as random, and much the same for every fold.
    chosen = sorted((r for r in recordings if r.kinds & lacking), key=lambda r: r.content)[
        :_MAX_RECORDINGS
    ]
    return [replace(r, spans=(), kinds=r.kinds & lacking) for r in chosen]


def with_inverted_saliency(encoder: Model) -> Model:
    cues = structs.replace(encoder.recipe.cues, look_away=True)
    return replace(encoder, recipe=structs.replace(encoder.recipe, cues=cues))
