"""The layout of an explained frame: the footage above a caption, top scores and events."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

import numpy as np

from egolog.explain.drawing import (
    BACKGROUND,
    BRIGHT,
    MUTED,
    TRACK,
    WARNING,
    TextRenderer,
    fill,
    label_colours,
)
from egolog.explain.event_strip import EventStrip
from egolog.explain.result_index import TOP_SCORES, ResultIndex
from egolog.explain.saliency_overlay import SaliencyOverlay
from egolog.schema.events import Kind
from egolog.sources.arrays import ArrayFrame
from egolog.sources.frame import Frame, Image, Size
from egolog.util.ticker import Ticker

MAX_RATE = 30  # frames a second

_MAX_VIDEO_SIZE = 960, 640  # the footage is scaled to fit in this
_MIN_WIDTH = 640
_MARGIN, _ROW, _TEXT, _SMALL, _BADGE = 12, 22, 16, 13, 32  # pixels


def explained_frames(
    frames: Iterable[Frame],
    results: ResultIndex,
    overlay: SaliencyOverlay,
    seconds: float,
    text_renderer: TextRenderer,
) -> Iterator[ArrayFrame]:
    """Yield annotated frames, all of one size and at a limited rate.

    `results` must hold the results for these same `frames`, which last `seconds` (0 for a still).
    """
    page, shown = None, Ticker(1 / MAX_RATE)
    for frame in frames:
        overlay.push(frame)
        if shown.is_due(frame.time):
            page = page or _Page(results, overlay, frame.size, seconds, text_renderer)
            yield ArrayFrame(page.draw(frame), frame.time)


class _Page:
    def __init__(
        self,
        results: ResultIndex,
        overlay: SaliencyOverlay,
        source: Size,
        seconds: float,
        text_renderer: TextRenderer,
    ) -> None:
        self._results, self._overlay, self._text_renderer = results, overlay, text_renderer
        self._colours = label_colours(results.labels)
        scale = min(_MAX_VIDEO_SIZE[0] / source[0], _MAX_VIDEO_SIZE[1] / source[1])
        self._size = _even(source[0] * scale), _even(source[1] * scale)
        width = max(self._size[0], _MIN_WIDTH)
        self._timeline = None
        if seconds:
            self._timeline = EventStrip(results, seconds, width - 2 * _MARGIN, text_renderer)
        rows = min(TOP_SCORES, max(map(len, results.labels.values())))
        self._scores_top = self._size[1] + _ROW + _MARGIN
        self._timeline_top = self._scores_top + (rows + 1) * _ROW + _MARGIN
        height = self._timeline_top + (self._timeline.height + _MARGIN if self._timeline else 0)
        self._blank = np.full((_even(height), width, 3), BACKGROUND, np.uint8)

    def draw(self, frame: Frame) -> Image:
        page, (width, height) = self._blank.copy(), self._size
        left = (page.shape[1] - width) // 2
        page[:height, left : left + width] = self._overlay.shade(frame.bgr(self._size))
        self._badges(page, frame.time)
        self._caption(page, frame.time)
        column = (page.shape[1] + _MARGIN) // len(self._results.labels)
        for number, kind in enumerate(self._results.labels):
            self._scores(page, kind, _MARGIN + number * column, column - 3 * _MARGIN)
        if self._timeline:
            area = page[self._timeline_top :][: self._timeline.height, _MARGIN:-_MARGIN]
            self._timeline.draw(area, frame.time)
        return page

    def _badges(self, page: Image, time: float) -> None:
        """Draw a badge for each event in progress, and for any state other than watching."""
        badges = [
            (event.label, self._colours[event.kind, event.label], BACKGROUND)
            for kind in self._results.labels
            for event in self._results.events_at(time)
            if event.kind == kind
        ]
        if (state := self._results.state_at(time)) != "watching":
            badges.insert(0, (f"not watching: {state}", WARNING, BRIGHT))
        tops = range(_MARGIN, self._size[1] - _BADGE, _BADGE + 6)
        for top, (text, colour, text_colour) in zip(tops, badges, strict=False):
            room = min(self._text_renderer.width(text, 20), page.shape[1] // 2)
            fill(page, _MARGIN, top, room + 20, _BADGE, colour)
            self._text_renderer.write(page, text, (_MARGIN + 10, top + 23), 20, text_colour, room)

    def _caption(self, page: Image, time: float) -> None:
        write, baseline, right = self._text_renderer.write, self._size[1] + _ROW, page.shape[1]
        kept = ", ".join(f"{name} {len(at)}" for name, at in self._overlay.patches.items())
        text = f"Saliency: {self._overlay.pool}. Patches: {kept or 'none'}"
        write(page, text, (_MARGIN, baseline), _SMALL, MUTED, right - 100)
        if self._timeline:
            tenths = round(time * 10)
            clock = f"{timedelta(seconds=tenths // 10)}.{tenths % 10}"
            write(page, clock, (right - 76, baseline), _SMALL, BRIGHT, 76)

    def _scores(self, page: Image, kind: Kind, left: int, width: int) -> None:
        write, baseline = self._text_renderer.write, self._scores_top + _TEXT
        write(page, f"{kind} scores", (left, baseline), _SMALL, MUTED, width)
        names, bar = width * 2 // 5, width * 3 // 5 - 44
        for label, score in self._results.top_scores(kind, self._overlay.step_time):
            baseline += _ROW
            write(page, label, (left, baseline), _TEXT, BRIGHT, names - 8)
            fill(page, left + names, baseline - 12, bar, 12, TRACK)
            colour = self._colours[kind, label]
            fill(page, left + names, baseline - 12, round(bar * score), 12, colour)
            write(page, f"{score:.2f}", (left + names + bar + 8, baseline), _TEXT, BRIGHT, 48)


def _even(pixels: float) -> int:
    """Round to an even number of pixels, as 4:2:0 video requires."""
    return max(2 * round(pixels / 2), 2)
