"""Plot true and found events over time, as SVG paths whose size does not grow with the footage."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from egolog.schema.events import Coverage
from egolog.util.intervals import Interval, merged, without
from egolog_trainer.evaluation.comparisons import TICK_S, Comparison
from egolog_trainer.labels.recording import Span

COLUMNS = 600  # across a timeline; a shorter event is widened to one of them
_MAX_TRACKS = 12
_MARK_STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, math.inf)
_MAX_MARKS = 10


@dataclass(frozen=True)
class LabelTrack:
    """One label's row in a timeline plot."""

    label: str
    truth: str  # SVG paths along y = 0
    found: str


@dataclass(frozen=True)
class TimelinePlot:
    """All that the report needs to draw one recording's timeline."""

    name: str
    wrong: float  # the share of the reviewed time
    tracks: list[LabelTrack]
    left_out: int  # how many labels have no track
    coverage: dict[str, str]  # a path for each state
    ignored: str  # the path of the time that was not reviewed
    marks: dict[str, float]  # clock times, and their share of the width


def wrong_seconds(comparison: Comparison) -> float:
    """Return for how many of the reviewed seconds the predicted labels are not the true ones."""
    return TICK_S * int((comparison.present != comparison.predicted).any(axis=1).sum())


def plot_timeline(comparison: Comparison, name: str) -> TimelinePlot:
    """Return a recording's plot, with a track for each of the labels that last longest."""
    recording = comparison.outcome.recording
    duration = recording.duration

    def path(items: Iterable[Span | Coverage]) -> str:
        return _path(((item.start, item.end) for item in items), duration)

    seconds: Counter[str] = Counter()
    for span in (*comparison.truth, *comparison.found):
        seconds[span.label] += math.ceil(span.end - span.start)
    tracks = [
        LabelTrack(
            label,
            path(span for span in comparison.truth if span.label == label),
            path(span for span in comparison.found if span.label == label),
        )
        for label in sorted(label for label, _ in seconds.most_common(_MAX_TRACKS))
    ]
    states: dict[str, list[Coverage]] = defaultdict(list, watching=[])  # the others lie on top
    for coverage in comparison.outcome.coverage:
        states[coverage.state].append(coverage)
    return TimelinePlot(
        name,
        wrong_seconds(comparison) / (TICK_S * max(len(comparison.present), 1)),
        tracks,
        len(seconds) - len(tracks),
        {state: path(own) for state, own in states.items()},
        _path(without([(0.0, duration)], comparison.reviewed), duration),
        _marks(duration),
    )


def _path(intervals: Iterable[Interval], duration: float) -> str:
    scale = COLUMNS / duration
    columns = ((round(start * scale), round(end * scale)) for start, end in intervals)
    runs = merged((first, max(stop, first + 1)) for first, stop in columns)
    return "".join(f"M{first} 0H{stop}" for first, stop in runs)


def _marks(duration: float) -> dict[str, float]:
    step = next(step for step in _MARK_STEPS_S if duration / step <= _MAX_MARKS)
    times = [0, *(step * count for count in range(1, math.ceil(0.96 * duration / step)))]
    hours = "" if duration >= 3600 else "0:"
    return {str(timedelta(seconds=time)).removeprefix(hours): time / duration for time in times}
