"""The diaries on a hub."""

import sqlite3
from contextlib import AbstractContextManager

from egolog.log.masks import Span
from egolog.schema.boots import Anchor
from egolog_hub import corrections
from egolog_hub.database import Writer, reading, writing
from egolog_hub.diaries.base import Diaries, Footage
from egolog_hub.overview import DeviceState, device_states
from egolog_hub.uploads import uploads_folder


class HubDiaries(Diaries):
    def __init__(self, writer: Writer | None = None) -> None:
        self._transaction = writer.transaction if writer else writing

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return reading()

    def correct(self, line: str, event_id: str, label: str | None) -> None:
        with self._transaction() as database:
            corrections.correct(database, int(line), event_id, label)

    def date_boot(self, line: str, anchor: Anchor) -> None:
        with self._transaction() as database:
            corrections.date_boot(database, int(line), anchor)

    def devices(self) -> list[DeviceState]:
        with reading() as database:
            return device_states(database)

    def _segments(self, line: str, span: Span) -> list[Footage]:
        with reading() as database:
            rows = database.execute(
                """SELECT path, start, end FROM uploads
                WHERE line = ? AND end >= ? AND start <= ? AND path NOTNULL ORDER BY start""",
                [line, *span],
            ).fetchall()
        found = [Footage(uploads_folder() / path, start, end) for path, start, end in rows]
        return [footage for footage in found if footage.path.exists()]
