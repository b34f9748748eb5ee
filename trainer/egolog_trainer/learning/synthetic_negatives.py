"""Make negative examples for a user who gave only positives, as in class folders without `none`.

A classifier that has never seen an empty scene will name something on every frame. So some
recordings are used a second time, described where saliency is lowest and labelled as nothing. The
recipe's `training.decoys` turns this on and off.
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
    """Return unlabelled copies of some recordings, for the kinds that have no negative example.

    A kind has none if every file that is labelled for it has a label from start to end.
    """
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
    """Return the encoder, changed to describe the least salient parts of each frame."""
    cues = structs.replace(encoder.recipe.cues, look_away=True)
    return replace(encoder, recipe=structs.replace(encoder.recipe, cues=cues))
