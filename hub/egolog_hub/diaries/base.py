"""What the pages and exports need of a hub or a log. Both have the same views to read."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from egolog.errors import EgologError
from egolog.log.masks import Span
from egolog.log.reading import Entry
from egolog.schema.boots import Anchor
from egolog.schema.records import FOREVER
from egolog.util.digests import content_digest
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

    def footage(
        self, entry: Entry, span: Span = (0.0, FOREVER), verify: bool = True
    ) -> list[Footage]:
        """Of the entry's timeline. To `verify` that a file is the one analysed takes reading it."""
        if entry.record.content is None:
            return self._segments(entry.line, span)
        with suppress(OSError, ValueError, EgologError):
            path = Path(entry.source or "")
            # A path that another machine sent must not make this one call on a network share.
            if path.is_absolute() and not path.drive.startswith("\\\\") and path.is_file():
                same = (
                    not verify
                    or _remembered(content_digest, path, _version(path)) == entry.record.content
                )
                return [Footage(path, 0.0, length_of(path))] if same else []
        return []


def length_of(path: Path) -> float:
    from egolog.sources.files import duration  # slow to import

    return float(_remembered(duration, path, _version(path)))


def _version(path: Path) -> tuple[int, int]:
    return path.stat().st_size, path.stat().st_mtime_ns


@lru_cache(maxsize=4096)
def _remembered(measure: Callable[[Path], str | float], path: Path, version: object) -> str | float:
    return measure(path)
