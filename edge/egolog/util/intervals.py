"""Stretches of time, each holding its start and not its end, in seconds."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

Interval = tuple[float, float]


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """In order, with those that touch or overlap joined."""
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def pieces_within(start: float, end: float, bounds: Sequence[Interval]) -> list[Interval]:
    """The parts of one interval that lie in `bounds`, which are merged."""
    first = bisect_right(bounds, start, key=lambda bound: bound[1])
    stop = bisect_left(bounds, end, key=lambda bound: bound[0])
    return [(max(start, low), min(end, high)) for low, high in bounds[first:stop]]


def without(intervals: Iterable[Interval], holes: Iterable[Interval]) -> list[Interval]:
    """What is left, merged."""
    edges = [-math.inf, *(edge for hole in merged(holes) for edge in hole), math.inf]
    gaps = list(zip(edges[::2], edges[1::2], strict=True))
    return [piece for start, end in merged(intervals) for piece in pieces_within(start, end, gaps)]
