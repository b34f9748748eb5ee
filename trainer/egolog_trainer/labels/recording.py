"""Labelled footage, in the one form that every label reader returns."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from egolog.schema.events import Kind
from egolog.util.digests import content_digest
from egolog.util.intervals import Interval, merged

if TYPE_CHECKING:  # these load numba, which `egolog labels` has no use for
    from egolog.motion.view import Box
    from egolog.numeric import Times

EDGE_TOLERANCE_S = 0.25  # a label that ends this near to an edge is taken to reach it


@dataclass(frozen=True)
class Span:
    """One label, in seconds from the file's first frame. A whole-file label ends at infinity."""

    kind: Kind
    label: str
    start: float
    end: float


@dataclass(frozen=True, order=True)
class TimedBox:
    """Where a handled object is, from `start` to `end` in seconds."""

    start: float
    end: float
    edges: Box


@dataclass(frozen=True)
class Recording:
    """A video or a still with all of its labels."""

    path: Path  # absolute
    group: str  # never split between training and test
    duration: float  # seconds; 0 for a still
    spans: tuple[Span, ...]
    kinds: frozenset[Kind]  # the kinds for which unlabelled time means "none"
    reviewed: tuple[tuple[Kind, float, float], ...] = ()  # if a kind has any, only these count
    group_stated: bool = True  # False where the group is just the recording itself
    boxes: tuple[TimedBox, ...] = field(default=(), hash=False)  # too many to hash

    @cached_property
    def content(self) -> str:
        """A digest of the file's bytes, which identifies it in caches and in models."""
        return content_digest(self.path)

    @cached_property
    def size(self) -> int:
        """The file's size in bytes."""
        return self.path.stat().st_size

    def reviewed_for(self, kind: Kind) -> list[Interval]:
        """Return the intervals, in seconds, in which the labels of a kind are complete."""
        return [(a, b) for own, a, b in self.reviewed if own == kind] or [(0.0, math.inf)]

    def reviewed_time(self, kind: Kind) -> list[Interval]:
        """Return `reviewed_for(kind)`, merged and cut off at the end of the video."""
        return merged((start, min(end, self.duration)) for start, end in self.reviewed_for(kind))

    def length_of(self, span: Span) -> float:
        """Return a span's length in seconds. A whole-file label lasts as long as the video."""
        return min(span.end, self.duration) - span.start

    def is_filled_by(self, span: Span) -> bool:
        """Return whether the span covers the file from its first frame to its last."""
        return span.start <= EDGE_TOLERANCE_S and span.end >= self.duration - EDGE_TOLERANCE_S

    def boxes_at(self, time: float) -> list[Box]:
        """Return the boxes of the objects that are handled at `time` seconds."""
        starts, ends = self._box_times
        return [self.boxes[k].edges for k in np.flatnonzero((starts <= time) & (time < ends))]

    @cached_property
    def _box_times(self) -> tuple[Times, Times]:
        return np.array([b.start for b in self.boxes]), np.array([b.end for b in self.boxes])
