"""The second pass over the footage, which computes every step's histograms.

It runs the recogniser's own code, so training and recognition see the same values.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from egolog.channels.describer import Describer
from egolog.numeric import Floats, Indices
from egolog.recognition.histograms import Aligner, layout
from egolog.recognition.model import Model
from egolog.recognition.model_file import fingerprint
from egolog.recognition.vocabulary import Vocabulary
from egolog.schema.recipe import Analysis
from egolog.util.atomic_write import atomic_write
from egolog_trainer.cache import Cache
from egolog_trainer.features.steps import StepWriter
from egolog_trainer.features.views import motion_bytes, read_views
from egolog_trainer.labels.recording import Recording
from egolog_trainer.workers import Progress, in_parallel


def encode_recordings(
    requests: Sequence[tuple[Model, Sequence[Recording]]],
    cache: Cache,
    progress: Progress,
    pretrained: bool = False,
) -> list[dict[Recording, Path]]:
    """Encode each encoder's recordings, and return the path of each one's file of steps.

    A cache key includes the fitted encoder's digest, so no fold can get another's histograms.
    With `pretrained` encoders, which owe nothing to the run's other files, a file's steps are
    cached as its own.
    """
    entries: list[dict[Recording, Path]] = []
    missing: dict[tuple[Recording, Analysis], dict[Path, Model]] = defaultdict(dict)
    for encoder, recordings in requests:
        digest, boxed = fingerprint(encoder), "boxes" in encoder.recipe.used_cues
        entries.append(
            {
                r: cache.entry(
                    "steps",
                    r.content,
                    digest,
                    r.boxes if boxed else (),
                    only_from=r if pretrained else None,
                )
                for r in recordings
            }
        )
        for recording, entry in entries[-1].items():
            if not entry.exists():
                missing[recording, encoder.recipe.analysis][entry] = encoder
    # Motion is only worth keeping if it leaves room for the histograms.
    motion_fits = sum(motion_bytes(*key) for key in missing) < cache.limit / 2
    longest_first = sorted(missing, key=lambda key: -key[0].duration)
    jobs = [(*key, missing[key], cache if motion_fits else None) for key in longest_first]
    list(in_parallel(_encode, jobs, "Counting words", progress))
    return entries


def _encode(
    recording: Recording, analysis: Analysis, encoders: dict[Path, Model], cache: Cache | None
) -> None:
    """Write one recording's steps for several encoders, each to its own cache entry.

    The video is decoded once, and encoders that differ only in their vocabularies share
    descriptors.
    """
    shared: dict[int, Vocabulary] = {}
    describers: dict[str, Describer] = {}
    outputs: dict[str, list[tuple[Aligner, StepWriter]]] = defaultdict(list)
    with ExitStack() as stack:
        for entry, encoder in encoders.items():
            recipe, key = encoder.recipe, fingerprint(replace(encoder, vocabularies={}))
            describer = describers.setdefault(key, Describer(recipe, encoder.assets))
            vocabularies = {
                block: shared.setdefault(
                    id(words), _MemoizedVocabulary(words.branches, words.words)
                )
                if isinstance(words, Vocabulary)
                else words
                for block, words in encoder.vocabularies.items()
            }
            writer = StepWriter(
                stack.enter_context(atomic_write(entry)), layout(recipe, vocabularies)
            )
            aligner = Aligner(recipe, vocabularies, describer.lag_frames, measures_motion=True)
            outputs[key].append((aligner, writer))
        for view in read_views(recording, analysis, cache):
            for key, describer in describers.items():
                blocks = describer.push(view)
                for aligner, writer in outputs[key]:
                    writer.write(aligner.push(view, blocks))
        for key, describer in describers.items():
            blocks = describer.flush()
            for aligner, writer in outputs[key]:
                writer.write(aligner.flush(blocks))


class _MemoizedVocabulary(Vocabulary):
    """A vocabulary that remembers its last answer.

    Recipes that differ only in weighting ask for the words of the same descriptors one after
    another.
    """

    _last: tuple[Floats, Indices] | None = None

    def assign(self, descriptors: Floats) -> Indices:
        if self._last is None or not np.array_equal(self._last[0], descriptors):
            self._last = descriptors, super().assign(descriptors)
        return self._last[1]
