"""Laying records out as lanes on an axis. Positions are per cent of its length."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from egolog.log.queries import Entry
from egolog.util.intervals import Interval

COLOURS = 10

_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 86_400)
_MOST_TICKS = 12
_FINEST = 0.12  # per cent: bars that start closer than this are drawn as one
_LAYERS = {"off": 0, "watching": 2}
_ORDER = {"activity": 0, "object": 1, "coverage": 2}


class Stretch(NamedTuple):
    """Part of an axis, on which the clock reads its time plus `offset`."""

    start: float
    end: float
    offset: float


class Tick(NamedTuple):
    place: float
    text: str
    zoom: Interval


@dataclass
class Bar:
    left: float
    right: float
    entry: Entry  # the first, if it stands for several
    span: Interval
    count: int = 1


@dataclass
class Lane:
    kind: str
    label: str
    bars: list[Bar] = field(default_factory=list)


def colour_of(label: str) -> int:
    """Return the number of a label's colour, which is the same on every page and day."""
    return sum(label.encode(errors="replace")) % COLOURS


def lanes(placed: Iterable[tuple[Interval, Entry]], axis: Interval) -> list[Lane]:
    """Make a lane for each label and one for coverage, from records in order with their spans."""
    found: dict[tuple[str, str], Lane] = {}
    for span, entry in placed:
        kind, label = entry.record.kind, entry.record.label
        key = kind, "" if kind == "coverage" else label
        bars = found.setdefault(key, Lane(*key)).bars
        left, right = (_place(time, axis) for time in span)
        last = bars[-1] if bars and bars[-1].entry.record.label == label else None
        if last and right - last.left < _FINEST:
            last.right, last.count = max(last.right, right), last.count + 1
        else:
            bars.append(Bar(left, right, entry, span))
    if camera := found.get(("coverage", "")):  # of two devices, the one that watched is on top
        camera.bars.sort(key=lambda bar: _LAYERS.get(bar.entry.record.label, 1))
    return sorted(found.values(), key=lambda lane: (_ORDER[lane.kind], lane.label.casefold()))


def ticks(stretches: Sequence[Stretch], axis: Interval, *, of_day: bool) -> list[Tick]:
    """Return ticks at round times on the clock. Each zooms in on the time up to the next."""
    length = axis[1] - axis[0]
    step = next((s for s in _TICKS_S if length / s <= _MOST_TICKS), math.ceil(length / _MOST_TICKS))
    found = []
    for start, end, offset in stretches:
        time = math.ceil((max(start, axis[0]) + offset) / step) * step - offset
        while time < min(end, axis[1]):
            text = clock_text(time + offset, of_day=of_day, seconds=step < 60)
            found.append(Tick(_place(time, axis), text, (time, time + step)))
            time += step
    if found and found[0].place > 0:  # the time before the first can be picked too
        found.insert(0, Tick(0, "", (found[0].zoom[0] - step, found[0].zoom[0])))
    return found


def clock_text(time: float, *, of_day: bool, seconds: bool) -> str:
    """Return a time of day such as 08:12, or a time into a recording such as 1:05."""
    minutes, second = divmod(int(time % 86_400 if of_day else max(time, 0)), 60)
    hour, minute = divmod(minutes, 60)
    if of_day:
        return f"{hour:02}:{minute:02}" + f":{second:02}" * seconds
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def _place(time: float, axis: Interval) -> float:
    return round(min(max(100 * (time - axis[0]) / (axis[1] - axis[0]), 0), 100), 3)
