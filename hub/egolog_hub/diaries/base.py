"""What the pages and exports need of a hub or a log. Both have the same views to read."""

import sqlite3
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from egolog.log.masks import Span
from egolog.log.reading import Entry
from egolog.schema.boots import Anchor
from egolog.schema.content import content_digest
from egolog.schema.errors import EgologError
from egolog.schema.records import FOREVER
from egolog_hub.overview import DeviceState


class Footage(NamedTuple):
    """A video, and the seconds of its timeline that it shows."""

    path: Path
    start: float
    end: float


class Diaries(ABC):
    @abstractmethod
    def reading(self) -> AbstractContextManager[sqlite3.Connection]: ...

    @abstractmethod
    def correct(self, line: str, event_id: str, label: str | None) -> None: ...

    @abstractmethod
    def date_boot(self, line: str, anchor: Anchor) -> None: ...

    @abstractmethod
    def devices(self) -> list[DeviceState] | None:
        """None for a local log."""

    @abstractmethod
    def _segments(self, line: str, span: Span) -> list[Footage]:
        """A boot's video that overlaps `span`, in order."""

    def footage(self, entry: Entry, span: Span = (0.0, FOREVER)) -> list[Footage]:
        """Of the entry's timeline. A file counts only if it is still the one that was analysed."""
        if entry.record.content is None:
            return self._segments(entry.line, span)
        with suppress(OSError, ValueError, EgologError):
            path = Path(entry.source or "")
            # A path that another machine sent must not make this one call on a network share.
            if path.is_absolute() and not path.drive.startswith("\\\\") and path.is_file():
                stat = path.stat()
                content, length = _identify(path, stat.st_size, stat.st_mtime_ns)
                return [Footage(path, 0.0, length)] if content == entry.record.content else []
        return []


@lru_cache(maxsize=1024)
def _identify(path: Path, size: int, modified: int) -> tuple[str, float]:
    from egolog.sources.files import duration  # slow to import

    length = duration(path)
    return content_digest(path), length
