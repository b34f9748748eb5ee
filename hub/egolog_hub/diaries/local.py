"""The diary in this machine's own log. Changes go through the log's writer, as commands' do."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from egolog.errors import EgologError
from egolog.log.database import Database
from egolog.log.log_file import connect_reader
from egolog.log.queries import Scope
from egolog.log.store import EventLog
from egolog.log.videos import list_videos, reaches_into
from egolog.schema.boots import Anchor, short
from egolog.schema.edits import EditRequest
from egolog.schema.requests import DateBoot, MakeEdit, UndoEdit
from egolog.util.intervals import Interval
from egolog.wearable.daemon_client import perform
from egolog_hub.diaries.base import Diaries, VideoFile, length_of
from egolog_hub.overview import DeviceState


class LocalDiaries(Diaries):
    @contextmanager
    def reading(self) -> Iterator[Database]:
        with connect_reader() as database:
            if database:
                yield database
                return
        with EventLog.open_for_writing(), connect_reader() as database:  # which creates it
            assert database
            yield database

    def edit(self, scope: Scope, request: EditRequest) -> str:
        return perform(MakeEdit(request, scope.people))

    def undo(self, scope: Scope, timeline_id: str, edit_id: str, author: str) -> None:
        perform(UndoEdit(timeline_id, edit_id, author, scope.people))

    def date_boot(self, timeline_id: str, anchor: Anchor, force: bool) -> None:
        perform(DateBoot(timeline_id, anchor, force))

    def devices(self, scope: Scope) -> list[DeviceState]:
        return []

    def _segments(self, scope: Scope, timeline_id: str, span: Interval) -> list[VideoFile]:
        found = []  # in a local log, a whole boot is one person's
        for video in (video for video in list_videos() if video.boot == short(timeline_id)):
            with suppress(EgologError, OSError):
                if reaches_into(video, *span, length_of):
                    end = video.start + length_of(video.path)
                    found.append(VideoFile(video.path, video.start, end))
        return sorted(found, key=lambda video: video.start)
