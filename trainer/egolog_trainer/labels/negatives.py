"""Read unlabelled footage as negatives, and judge whether a training set has enough of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from egolog.errors import EgologError
from egolog.schema.events import KINDS, Kind
from egolog.sources.files import media_files
from egolog.util.intervals import total_length, without
from egolog.util.wording import counted, spoken_duration
from egolog_trainer.labels.media import MediaFinder
from egolog_trainer.labels.recording import Recording

# These are rules of thumb. The takes and the walks of one `egolog teach` meet both.
_ENOUGH_S = 120.0
_ENOUGH_GROUPS = 4
_STILL_S = 1.0  # a still counts as this much video
_MIN_GROUP_S = 1.0  # any less is the slack at the edges of labels


def read_negatives(paths: Sequence[Path], labelled: Sequence[Recording]) -> list[Recording]:
    """Return the footage at `paths` as "none" for every kind that `labelled` teaches.

    Each file is a group of its own, and copies count once. Raises EgologError for a file that
    cannot be read, or that is among the labelled ones under any name.
    """
    files = [path.parent.resolve() / path.name for path in media_files(paths)]
    finder, kinds = MediaFinder(), frozenset(_kinds_with_classes(labelled))
    finder.open_all(files)
    negatives: dict[str, Recording] = {}
    for path in sorted(files):
        negative = Recording(path, str(path), finder.length(path), (), kinds, group_stated=False)
        for other in labelled:
            if other.size == negative.size and other.content == negative.content:
                copy = "" if other.path == path else f", as {other.path}"
                raise EgologError(
                    f"{path}: it is given with --none, but is also labelled{copy}; "
                    "leave it out of one or the other"
                )
        negatives.setdefault(negative.content, negative)
    return list(negatives.values())


def too_few_negatives(recordings: Sequence[Recording]) -> str | None:
    """Return a warning with its remedy if any kind has too little "none", or too few groups."""
    shortfalls = []
    for kind in _kinds_with_classes(recordings):
        by_group: dict[str, float] = defaultdict(float)
        for recording in recordings:
            by_group[recording.group] += _none_seconds(recording, kind)
        seconds = sum(by_group.values())
        groups = sum(own >= _MIN_GROUP_S for own in by_group.values())
        if seconds < _ENOUGH_S or groups < _ENOUGH_GROUPS:
            amount = f"{spoken_duration(seconds)} in {counted(groups, 'group')}"
            shortfalls.append(f"{amount} with no {kind}")
    if not shortfalls:
        return None
    return (
        "This model has too few negatives to be trusted, and may log things that did not happen. "
        f"It saw {' and '.join(shortfalls)}, and needs {spoken_duration(_ENOUGH_S)} in "
        f"{_ENOUGH_GROUPS} groups (places or files). Add everyday footage that shows none of its "
        "classes with --none FOOTAGE, or take the walks that `egolog teach` asks for."
    )


def _kinds_with_classes(recordings: Sequence[Recording]) -> Iterator[Kind]:
    found = {span.kind for recording in recordings for span in recording.spans}
    return (kind for kind in KINDS if kind in found)


def _none_seconds(recording: Recording, kind: Kind) -> float:
    """Return how much of a recording is known to show no class of this kind."""
    if kind not in recording.kinds:
        return 0.0
    labelled = [(span.start, span.end) for span in recording.spans if span.kind == kind]
    if not recording.duration:
        return 0.0 if labelled else _STILL_S
    return total_length(without(recording.reviewed_time(kind), labelled))
