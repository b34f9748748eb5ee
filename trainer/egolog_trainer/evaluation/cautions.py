"""Reasons not to take the figures at face value."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from egolog_trainer.evaluation.figures import Result
from egolog_trainer.evaluation.outcomes import Outcome
from egolog_trainer.labels.recording import Recording

_MAX_NAMED = 5


def cautions(outcomes: Sequence[Outcome], result: Result) -> Iterator[str]:
    """Yield a sentence for each flaw in the test that could make the figures misleading."""
    recordings = [outcome.recording for outcome in outcomes]

    def some(chosen: Sequence[Recording]) -> str:
        return f"{len(chosen)} of {len(recordings)} ({_few([r.path.name for r in chosen])})"

    if seen := [outcome.recording for outcome in outcomes if outcome.trained_on]:
        yield f"Test files were trained on, so the figures are too good: {some(seen)}."
    groups = defaultdict(set)
    for recording in recordings:
        groups[recording.content].add(recording.group)
    if copies := [r for r in recordings if len(groups[r.content]) > 1]:
        yield f"Files have identical content in different groups: {some(copies)}. Keep one of each."
    if loose := sum(not recording.group_stated for recording in recordings):
        yield (
            f"Figures grouped only by recording are optimistic, as one person or place can be in "
            f"both training and test. Files with no group: {loose} of {len(recordings)}."
        )
    for breakdown in result.breakdowns:
        if breakdown.untaught:
            effect = "they count as missed"
            if breakdown.basis == "time":
                effect = "they are left out" + (" of mAP" if breakdown.kind == "activity" else "")
            yield (
                f"{breakdown.title}: some labels were never taught to the model that met them, "
                f"so {effect} ({_few(breakdown.untaught)})."
            )


def _few(names: Sequence[str]) -> str:
    return ", ".join([*names[:_MAX_NAMED], *["…"] * (len(names) > _MAX_NAMED)])
