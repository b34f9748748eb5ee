"""Learn how long each activity lasts, and share the labels out among the heads by that."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from egolog.schema.events import Kind
from egolog.schema.training import LongActivities
from egolog_trainer.labels.recording import Recording
from egolog_trainer.labels.targets import covered

_NESTED_SHARE = 0.5  # of short activities; if more lie within long ones, they are their steps


@dataclass(frozen=True)
class HeadPlan:
    """What one head is to learn."""

    kind: Kind
    recordings: Sequence[Recording]  # all of them, without the labels of the kind's other head
    durations_s: Mapping[str, float] = field(default_factory=dict)  # by label, if they are long


def plan_heads(kind: Kind, recordings: Sequence[Recording], long: LongActivities) -> list[HeadPlan]:
    """Return the heads that learn a kind of label, with short activities before long ones.

    Where short activities are the steps of long ones, a file that is labelled on only one of the
    two levels says nothing about the other. Otherwise it shows what the other's labels are not.
    """
    durations = usual_durations(recordings) if kind == "activity" else {}
    lasting = {label: seconds for label, seconds in durations.items() if seconds >= long.from_s}
    if not lasting:
        return [HeadPlan(kind, recordings)]
    brief = {label for recording in recordings for label in _activities(recording)} - set(lasting)
    nested = _are_nested(recordings, lasting)
    short_head = HeadPlan(kind, [_without(r, lasting, nested) for r in recordings])
    long_head = HeadPlan(kind, [_without(r, brief, nested) for r in recordings], lasting)
    return [short_head, long_head] if brief else [long_head]


def usual_durations(recordings: Sequence[Recording]) -> dict[str, float]:
    """Return the median length of each activity's timed spans, in seconds.

    A clip may hold a part of an activity or many repeats of it, so its length does not count. A
    label that has only clips and stills is left out.
    """
    lengths = defaultdict(list)
    for recording in recordings:
        for span in recording.spans:
            if span.kind == "activity" and not recording.is_filled_by(span):
                lengths[span.label].append(recording.length_of(span))
    return {label: round(float(np.median(own)), 3) for label, own in lengths.items()}


def _activities(recording: Recording) -> set[str]:
    return {span.label for span in recording.spans if span.kind == "activity"}


def _are_nested(recordings: Sequence[Recording], lasting: Collection[str]) -> bool:
    """Return whether most short activities lie within long ones, in the files that have both."""
    inside: list[bool] = []
    for recording in recordings:
        spans = [span for span in recording.spans if span.kind == "activity"]
        if outer := [(span.start, span.end) for span in spans if span.label in lasting]:
            middles = [
                s.start + recording.length_of(s) / 2 for s in spans if s.label not in lasting
            ]
            inside += covered(np.sort(middles), outer).tolist()
    return sum(inside) > _NESTED_SHARE * len(inside)


def _without(recording: Recording, labels: Collection[str], nested: bool) -> Recording:
    """Return the recording without these activities.

    If they are `nested` with the others, and it has no other, its activities become unknown.
    """
    spans = tuple(s for s in recording.spans if s.kind != "activity" or s.label not in labels)
    rest = replace(recording, spans=spans)
    if nested and _activities(recording) and not _activities(rest):
        return replace(rest, kinds=rest.kinds - {"activity"})
    return rest
