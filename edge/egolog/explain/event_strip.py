"""A strip with all the events of a video, and a cursor."""

from collections.abc import Sequence

import numpy as np

from egolog.explain.drawing import (
    BACKGROUND,
    BRIGHT,
    MUTED,
    TRACK,
    WARNING,
    Colour,
    TextRenderer,
    fill,
    label_colours,
)
from egolog.explain.result_index import ResultIndex
from egolog.sources.frame import Image

_LANE, _GAP, _TEXT = 18, 3, 13  # pixels
_NAMES = 64  # pixels left of the lanes
_MAX_LANES = 3  # for one kind; beyond that, events cover each other
_MIN_LABELLED_WIDTH = 30  # pixels

_Bar = tuple[float, float, str, Colour]  # start, end, text, colour


class EventStrip:
    """Draws a video's events and gaps in coverage as bars along a time axis."""

    def __init__(
        self, results: ResultIndex, seconds: float, width: int, text_renderer: TextRenderer
    ) -> None:
        self._seconds, self._width, self._text_renderer = seconds, width, text_renderer
        colours = label_colours(results.labels)
        rows: dict[str, list[_Bar]] = {kind: [] for kind in results.labels}
        for event in results.events:
            colour = colours[event.kind, event.label]
            rows[event.kind].append((event.start, event.end, event.label, colour))
        if results.lapses:
            rows["coverage"] = [(s.start, s.end, s.state, WARNING) for s in results.lapses]
        self._strip = np.vstack(
            [
                self._lane("" if number else name, bars)
                for name, row in rows.items()
                for number, bars in enumerate(_lanes(row))
            ]
        )
        self.height = len(self._strip)

    def draw(self, area: Image, time: float) -> None:
        """Draw the strip into `area`, with the cursor at `time` seconds."""
        area[:] = self._strip
        fill(area, self._x(time) - 2, 0, 4, self.height, BACKGROUND)
        fill(area, self._x(time) - 1, 0, 2, self.height, BRIGHT)

    def _lane(self, name: str, bars: Sequence[_Bar]) -> Image:
        lane = np.full((_LANE + _GAP, self._width, 3), BACKGROUND, np.uint8)
        self._text_renderer.write(lane, name, (0, _TEXT + 1), _TEXT, MUTED, _NAMES)
        fill(lane, _NAMES, 1, self._width - _NAMES, _LANE, TRACK)
        for start, end, text, colour in bars:
            left, width = self._x(start), max(self._x(end) - self._x(start) - 1, 1)
            fill(lane, left, 1, width, _LANE, colour)
            if width >= _MIN_LABELLED_WIDTH:
                text_colour = BRIGHT if colour == WARNING else BACKGROUND
                self._text_renderer.write(
                    lane, text, (left + 4, _TEXT + 1), _TEXT, text_colour, width - 6
                )
        return lane

    def _x(self, time: float) -> int:
        return _NAMES + round(min(time / self._seconds, 1) * (self._width - _NAMES - 1))


def _lanes(bars: Sequence[_Bar]) -> list[list[_Bar]]:
    """Distribute bars, which are sorted by start, each to the first lane that is free."""
    lanes: list[list[_Bar]] = [[]]
    for bar in bars:
        free = [lane for lane in lanes if not lane or lane[-1][1] <= bar[0]]
        if not free and len(lanes) < _MAX_LANES:
            lanes.append([])
        (free[0] if free else lanes[-1]).append(bar)
    return lanes
