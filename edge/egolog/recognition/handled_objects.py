"""Which objects were handled during an activity."""

import math
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from egolog.schema.events import Event
from egolog.schema.recipe import Inference


class HandledObjects:
    """Remembers ended object events for the activities of one decoder, in bounded memory."""

    def __init__(self, settings: Inference) -> None:
        self._edge_share, self._longest_edge_s = settings.edge_share, settings.longest_edge_s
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
            if event.start <= decided - self._longest_edge_s:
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
        edge = min(self._edge_share * (activity.end - activity.start), self._longest_edge_s)
        first, last = activity.start + edge, activity.end - edge
        labels = {label for label, start, end in handled if start <= last and first <= end}
        return replace(activity, objects=tuple(sorted(labels)))
