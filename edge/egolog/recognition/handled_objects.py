"""Which objects were handled during an activity."""

import math
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from egolog.schema.events import Event

# An object seen only in this share of an activity, at either end, is not listed.
_EDGE_SHARE, _LONGEST_EDGE_S = 0.25, 1.0


class HandledObjects:
    """Remembers ended object events for the activities of one decoder, in bounded memory."""

    def __init__(self) -> None:
        self._recent: list[Event] = []
        self._last_end: dict[str, float] = {}  # by label, of the events that are not recent

    def add(self, ended: Iterable[Event]) -> None:
        """Remember object events that have ended."""
        self._recent += ended

    def settle(self, decided: float) -> None:
        """Forget what cannot matter to activities that end at `decided` seconds or later.

        Of the events that began well before then, only each label's last end is needed.
        """
        recent = []
        for event in self._recent:
            if event.start <= decided - _LONGEST_EDGE_S:
                self._last_end[event.label] = event.end
            else:
                recent.append(event)
        self._recent = recent

    def name_in(self, activity: Event, open_objects: Sequence[Event]) -> Event:
        """Return the activity with its objects, given those that are still being handled."""
        handled = [
            *((label, -math.inf, end) for label, end in self._last_end.items()),
            *((event.label, event.start, event.end) for event in self._recent),
            *((event.label, event.start, math.inf) for event in open_objects),
        ]
        edge = min(_EDGE_SHARE * (activity.end - activity.start), _LONGEST_EDGE_S)
        first, last = activity.start + edge, activity.end - edge
        labels = {label for label, start, end in handled if start <= last and first <= end}
        return replace(activity, objects=tuple(sorted(labels)))
