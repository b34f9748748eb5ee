"""What the pages and exports need of a hub or of a local log. Both are read by the same queries."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from egolog.errors import EgologError
from egolog.log.database import Database
from egolog.log.queries import Entry, Scope
from egolog.schema.boots import Anchor
from egolog.schema.edits import EditRequest
from egolog.schema.records import FOREVER
from egolog.util.digests import content_digest
from egolog.util.intervals import Interval
from egolog_hub.overview import DeviceState


class VideoFile(NamedTuple):
    """A video, and the seconds of its timeline that it shows."""

    path: Path
    start: float
    end: float


class Diaries(ABC):
    @abstractmethod
    def reading(self) -> AbstractContextManager[Database]: ...

    @abstractmethod
    def edit(self, scope: Scope, request: EditRequest) -> str:
        """Store an edit, and return its id."""

    @abstractmethod
    def undo(self, scope: Scope, timeline_id: str, edit_id: str, author: str) -> None: ...

    @abstractmethod
    def date_boot(self, timeline_id: str, anchor: Anchor, force: bool) -> None: ...

    @abstractmethod
    def devices(self, scope: Scope) -> list[DeviceState]:
        """Return the state of each device. A local log has none."""

    @abstractmethod
    def _segments(self, scope: Scope, timeline_id: str, span: Interval) -> list[VideoFile]:
        """Return a boot's recorded videos that overlap `span`, in order."""

    def footage(
        self, scope: Scope, entry: Entry, span: Interval = (0.0, FOREVER), verify: bool = True
    ) -> list[VideoFile]:
        """Return the videos of an entry's timeline that are on this machine.

        With `verify`, a file is read to check that it is the one that was analysed.
        """
        if entry.record.content is None:
            return self._segments(scope, entry.timeline_id, span)
        with suppress(OSError, ValueError, EgologError):
            path = Path(entry.source or "")
            # A path that another machine sent must not make this one call on a network share.
            if path.is_absolute() and not path.drive.startswith("\\\\") and path.is_file():
                same = not verify or _measure(content_digest, path) == entry.digest
                return [VideoFile(path, 0.0, length_of(path))] if same else []
        return []


def length_of(path: Path) -> float:
    from egolog.sources.files import duration  # slow to import

    return float(_measure(duration, path))


def _measure(measure: Callable[[Path], str | float], path: Path) -> str | float:
    """Measure a file, or recall the result if the file has not changed."""
    return _memoized(measure, path, (path.stat().st_size, path.stat().st_mtime_ns))


@lru_cache(maxsize=4096)
def _memoized(measure: Callable[[Path], str | float], path: Path, version: object) -> str | float:
    return measure(path)
