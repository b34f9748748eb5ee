"""The diaries on a hub."""

from contextlib import AbstractContextManager

from egolog.log.database import Database
from egolog.log.editing import make_edit, undo_edit
from egolog.log.queries import Scope
from egolog.schema.boots import Anchor
from egolog.schema.edits import EditRequest
from egolog.util.intervals import Interval
from egolog_hub.diaries.base import Diaries, VideoFile
from egolog_hub.overview import DeviceState, device_states
from egolog_hub.store import events
from egolog_hub.store.database import Writer, reading, writing
from egolog_hub.store.uploads import uploads_in


class HubDiaries(Diaries):
    def __init__(self, writer: Writer | None = None) -> None:
        self._transaction = writer.transaction if writer else writing

    def reading(self) -> AbstractContextManager[Database]:
        return reading()

    def edit(self, scope: Scope, request: EditRequest) -> str:
        with self._transaction() as database:
            return make_edit(database, scope, request).id

    def undo(self, scope: Scope, timeline_id: str, edit_id: str, author: str) -> None:
        with self._transaction() as database:
            undo_edit(database, scope, timeline_id, edit_id, author)

    def date_boot(self, timeline_id: str, anchor: Anchor, force: bool) -> None:
        with self._transaction() as database:
            events.date_boot(database, int(timeline_id), anchor, force)

    def devices(self, scope: Scope) -> list[DeviceState]:
        with reading() as database:
            return device_states(database, scope)

    def _segments(self, scope: Scope, timeline_id: str, span: Interval) -> list[VideoFile]:
        with reading() as database:
            found = uploads_in(database, scope, timeline_id, span)
        return [VideoFile(path, *shown) for path, shown in found if path.exists()]
