"""Helpers that the accuracy benchmarks share."""

from collections.abc import Sequence

from egolog_trainer.evaluation.comparisons import compare
from egolog_trainer.evaluation.figures import summarise
from egolog_trainer.evaluation.outcomes import Outcome, split_by_group
from egolog_trainer.labels.recording import Recording


def held_out_groups(recordings: Sequence[Recording]) -> list[tuple[list, list]]:
    """Return the training and test recordings for leaving out each group in turn."""
    return [
        ([r for r in recordings if r.group not in out], [r for r in recordings if r.group in out])
        for out in split_by_group(recordings, None)
    ]


def figures(outcomes: Sequence[Outcome]) -> dict[str, float]:
    return summarise(compare(outcomes), {}).figures
