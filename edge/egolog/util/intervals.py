"""Arithmetic on intervals of time, in seconds. An interval includes its start but not its end."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Generic, TypeVar

Interval = tuple[float, float]
_Item = TypeVar("_Item")


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """Return the intervals in order, with those that touch or overlap joined into one."""
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def pieces_within(start: float, end: float, bounds: Sequence[Interval]) -> list[Interval]:
    """Return the parts of one interval that lie inside `bounds`, which must already be merged."""
    first = bisect_right(bounds, start, key=lambda bound: bound[1])
    stop = bisect_left(bounds, end, key=lambda bound: bound[0])
    return [(max(start, low), min(end, high)) for low, high in bounds[first:stop]]


def without(intervals: Iterable[Interval], holes: Iterable[Interval]) -> list[Interval]:
    """Return what is left of `intervals` once `holes` are removed, merged and in order."""
    edges = [-math.inf, *(edge for hole in merged(holes) for edge in hole), math.inf]
    gaps = list(zip(edges[::2], edges[1::2], strict=True))
    return [piece for start, end in merged(intervals) for piece in pieces_within(start, end, gaps)]


def total_length(intervals: Iterable[Interval]) -> float:
    """Return the seconds that the intervals cover, counting shared time once."""
    return sum((end - start for start, end in merged(intervals)), 0.0)


def overlap(first: Interval, second: Interval) -> float:
    """Return the seconds that two intervals share, which is 0 if they are apart."""
    return max(min(first[1], second[1]) - max(first[0], second[0]), 0.0)


def intersection_over_union(first: Interval, second: Interval) -> float:
    """Return the share, from 0 to 1, of two intervals' time that both cover.

    Two intervals of no length at the same moment, as in a still, count as a full match.
    """
    extent = max(first[1], second[1]) - min(first[0], second[0])
    return overlap(first, second) / extent if extent else 1.0


def overlaps(span: Interval, other: Interval) -> bool:
    """Tell whether two intervals share some time, or `span` is an instant within `other`."""
    if span[0] == span[1]:
        return other[0] <= span[0] <= other[1]
    return overlap(span, other) > 0


def shifted(span: Interval, seconds: float) -> Interval:
    """Return the interval moved later by `seconds`, to the millisecond."""
    return round(span[0] + seconds, 3), round(span[1] + seconds, 3)


class IntervalIndex(Generic[_Item]):
    """Finds the items whose intervals overlap another, without testing them all."""

    def __init__(self, items: Iterable[tuple[Interval, _Item]]) -> None:
        self._items = sorted(items, key=lambda item: item[0])
        self._starts = [start for (start, _), _ in self._items]
        self._furthest = list(accumulate((end for (_, end), _ in self._items), max))

    def overlapping(self, span: Interval) -> list[_Item]:
        """Return the items that share time with `span`, in order of their starts."""
        near = self._items[
            bisect_left(self._furthest, span[0]) : bisect_right(self._starts, span[1])
        ]
        return [item for own, item in near if overlaps(span, own)]
