"""Summarise labelled recordings as rows to print."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from egolog.schema.events import KINDS, Kind
from egolog.util.intervals import Interval, merged, pieces_within, total_length
from egolog.util.tables import Row
from egolog_trainer.labels.recording import Recording

CLASS_COLUMNS = "kind", "label", "examples", "seconds", "files", "groups", "advice"
GROUP_COLUMNS = "group", "files", "classes", "video (s)", "objects (s)", "activities (s)"
SHARE_COLUMNS = "kind", "label", "group", "examples", "seconds", "files"
OVERLAP_COLUMNS = "kind", "label", "overlaps", "seconds"

MIN_EXAMPLES, MIN_SECONDS = 3, 5.0

_Class = tuple[Kind, str]


@dataclass
class _Amount:
    examples: int = 0
    seconds: float = 0.0
    files: int = 0
    untimed: bool = False  # some are stills, or whole videos that are absent
    groups: set[str] = field(default_factory=set)

    def add(self, recording: Recording, spans: list[Interval]) -> None:
        self.examples += len(spans)
        self.seconds += _seconds(spans)
        self.files += 1
        self.untimed |= any(end - start in (0, math.inf) for start, end in spans)
        self.groups.add(recording.group)


class Summary:
    """Totals of the labels by class and by group.

    Only reviewed time counts, and time that a class covers twice counts once.
    """

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._labelled = [(recording, _spans_by_class(recording)) for recording in recordings]

    def classes(self) -> Iterator[Row]:
        """Yield a row of CLASS_COLUMNS for each class."""
        amounts: dict[_Class, _Amount] = defaultdict(_Amount)
        for recording, classes in self._labelled:
            for name, spans in classes.items():
                amounts[name].add(recording, spans)
        for name, of in sorted(amounts.items()):
            yield *name, of.examples, round(of.seconds, 1), of.files, len(of.groups), _advice(of)

    def shares(self) -> Iterator[Row]:
        """Yield a row of SHARE_COLUMNS for each class in each group."""
        amounts: dict[tuple[Kind, str, str], _Amount] = defaultdict(_Amount)
        for recording, classes in self._labelled:
            for name, spans in classes.items():
                amounts[*name, recording.group].add(recording, spans)
        for key, of in sorted(amounts.items()):
            yield *key, of.examples, round(of.seconds, 3), of.files

    def groups(self) -> Iterator[Row]:
        """Yield a row of GROUP_COLUMNS for each group. Files without one share the last row."""
        members = defaultdict(list)
        for recording, classes in self._labelled:
            members[recording.group if recording.group_stated else ""].append((recording, classes))
        for group in sorted(members, key=lambda group: (not group, group)):
            own = members[group]
            video = sum(recording.duration for recording, _ in own)
            yield (
                group or "(each its own)",
                len(own),
                len({name for _, classes in own for name in classes}),
                round(video, 1) if video < math.inf else None,
                *(round(sum(_kind_seconds(c, kind) for _, c in own), 1) for kind in KINDS),
            )

    def overlaps(self) -> list[Row]:
        """Return a row of OVERLAP_COLUMNS for each pair of labels of one kind that hold at once.

        Activities come first. A class may overlap itself.
        """
        seconds: dict[tuple[Kind, str, str], float] = defaultdict(float)
        for _, classes in self._labelled:
            for pair, length in _overlaps(classes):
                seconds[pair] += length
        ranked = sorted(seconds.items(), key=lambda item: (item[0][0], -item[1], item[0]))
        return [(*pair, round(length, 1)) for pair, length in ranked if round(length, 1)]


def _spans_by_class(recording: Recording) -> dict[_Class, list[Interval]]:
    reviewed = {kind: merged(recording.reviewed_for(kind)) for kind in KINDS}
    classes: dict[_Class, list[Interval]] = defaultdict(list)
    for span in recording.spans:
        pieces = pieces_within(span.start, span.end, reviewed[span.kind])
        classes[span.kind, span.label] += [(a, min(b, recording.duration)) for a, b in pieces]
    return classes


def _seconds(spans: Iterable[Interval]) -> float:
    return total_length(span for span in merged(spans) if span[1] < math.inf)


def _kind_seconds(classes: dict[_Class, list[Interval]], kind: Kind) -> float:
    return _seconds(span for (own, _), spans in classes.items() if own == kind for span in spans)


def _advice(of: _Amount) -> str | None:
    if of.examples < MIN_EXAMPLES or (of.seconds < MIN_SECONDS and not of.untimed):
        return "too thin to learn"
    return "in one group only, so it cannot be tested" if len(of.groups) == 1 else None


def _overlaps(
    classes: dict[_Class, list[Interval]],
) -> Iterator[tuple[tuple[Kind, str, str], float]]:
    reached: dict[Kind, dict[str, float]] = {kind: {} for kind in KINDS}  # by each open class
    spans = [(*span, *name) for name, own in classes.items() for span in own if span[1] < math.inf]
    for start, end, kind, label in sorted(spans):
        ends = reached[kind] = {name: last for name, last in reached[kind].items() if last > start}
        if label in ends:
            yield (kind, label, label), min(end, ends[label]) - start
        start = ends.get(label, start)  # up to there, its overlaps with others are counted
        for other, last in ends.items():
            if other != label and min(end, last) > start:
                yield (kind, min(label, other), max(label, other)), min(end, last) - start
        ends[label] = max(end, start)
