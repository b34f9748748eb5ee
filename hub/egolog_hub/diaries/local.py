"""The diary in this machine's own log. Changes go through the log's writer, as commands' do."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from egolog.errors import EgologError
from egolog.log.database import connect_reader
from egolog.log.masks import Span
from egolog.log.store import EventLog
from egolog.log.videos import list_videos, reaches_into
from egolog.schema.boots import Anchor, short
from egolog.schema.requests import Correct, DateBoot
from egolog.wearable.asking import perform
from egolog_hub.diaries.base import Diaries, Footage, length_of


class LocalDiaries(Diaries):
    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with connect_reader() as database:
            if database:
                yield database
                return
        with EventLog.open_for_writing(), connect_reader() as database:  # which creates it
            assert database
            yield database

    def correct(self, line: str, event_id: str, label: str | None) -> None:
        perform(Correct(event_id, label))

    def date_boot(self, line: str, anchor: Anchor) -> None:
        perform(DateBoot(line, anchor))

    def devices(self) -> None:
        return None

    def _segments(self, line: str, span: Span) -> list[Footage]:
        found = []
        for video in (video for video in list_videos() if video.boot == short(line)):
            with suppress(EgologError, OSError):
                if reaches_into(video, *span, length_of):
                    found.append(
                        Footage(video.path, video.start, video.start + length_of(video.path))
                    )
        return sorted(found, key=lambda footage: footage.start)
