"""The read API, whose answers stream in constant memory."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Annotated, Literal
from urllib.parse import quote

import typer
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from starlette import types as asgi

from egolog.commands.times import parse_end_time, parse_time
from egolog.errors import EgologError
from egolog.log import queries
from egolog.log.database import Database
from egolog.log.export import COVERAGE_COLUMNS, EVENT_COLUMNS, export_row
from egolog.log.queries import Scope, Selection, TimeRange, select
from egolog.schema.events import KINDS, CoverageState, Kind
from egolog.util.tables import Format, Row, format_rows
from egolog_hub.diaries.base import Diaries
from egolog_hub.exports.corrections import LABEL_COLUMNS, correction_rows
from egolog_hub.exports.elan import elan_document
from egolog_hub.exports.summary import SUMMARY_COLUMNS, summary_rows
from egolog_hub.pages.access import SignedIn

Ending = Literal["csv", "jsonl"]
Names = Annotated[tuple[str, ...], Query(max_length=1000)]

_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}
_LINES_A_CHUNK = 2000


class _Stream(StreamingResponse):
    """A download that lets go of its snapshot if it is abandoned, as that holds up erasures."""

    def __init__(
        self, chunks: Generator[str, None, None], headers: dict[str, str], media_type: str
    ) -> None:
        super().__init__(chunks, 200, headers, media_type)
        self._chunks = chunks

    async def __call__(self, scope: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        with closing(self._chunks):
            await super().__call__(scope, receive, send)


def api_router(diaries: Diaries) -> APIRouter:
    router = APIRouter(prefix="/api")

    def table(
        name: str,
        ending: Ending,
        columns: Sequence[str],
        rows: Callable[[Database], Iterable[Row]],
    ) -> Response:
        def chunks() -> Generator[str, None, None]:
            with diaries.reading() as database:
                lines = format_rows(columns, rows(database), Format(ending))
                while chunk := "".join(islice(lines, _LINES_A_CHUNK)):
                    yield chunk

        return _Stream(chunks(), _download(f"{name}.{ending}"), _TYPES[ending])

    def records(
        name: str, ending: Ending, columns: tuple[str, ...], scope: Scope, which: Selection
    ) -> Response:
        def rows(database: Database) -> Iterable[Row]:
            return (export_row(entry, columns) for entry in select(database, scope, which))

        return table(name, ending, columns, rows)

    @router.get("/events.{ending}")
    def events(
        visitor: SignedIn,
        ending: Ending,
        wearer: Names = (),
        device: Names = (),
        label: Names = (),
        kind: Kind | None = None,
        since: str = "",
        until: str = "",
        min_confidence: Annotated[float | None, Query(ge=0, le=1)] = None,
    ) -> Response:
        kinds, times = (kind,) if kind else KINDS, _range(since, until)
        which = Selection(kinds, label, None, *times, min_confidence, device)
        return records("events", ending, EVENT_COLUMNS, visitor.scope.only(wearer), which)

    @router.get("/coverage.{ending}")
    def coverage(
        visitor: SignedIn,
        ending: Ending,
        wearer: Names = (),
        device: Names = (),
        state: CoverageState | None = None,
        since: str = "",
        until: str = "",
    ) -> Response:
        states, times = (state,) if state else (), _range(since, until)
        which = Selection(("coverage",), states, None, *times, None, device)
        return records("coverage", ending, COVERAGE_COLUMNS, visitor.scope.only(wearer), which)

    @router.get("/summary.{ending}")
    def summary(
        visitor: SignedIn, ending: Ending, wearer: Names = (), since: str = "", until: str = ""
    ) -> Response:
        scope, times = visitor.scope.only(wearer), TimeRange(*_range(since, until))
        return table("summary", ending, SUMMARY_COLUMNS, lambda db: summary_rows(db, scope, times))

    @router.get("/corrections.csv")
    def corrections(visitor: SignedIn) -> Response:
        rows = partial(correction_rows, diaries, scope=visitor.scope)
        return table("corrections", "csv", LABEL_COLUMNS, rows)

    @router.get("/elan")
    def elan(visitor: SignedIn, line: str, video: str) -> Response:
        with diaries.reading() as database:
            entries = queries.on_timeline(database, visitor.scope, line)
        for footage in diaries.footage(visitor.scope, entries[0]):
            if footage.path.name == video:
                content = elan_document((entry.record for entry in entries), footage)
                return Response(content, 200, _download(f"{footage.path.stem}.eaf"), "text/xml")
        raise queries.MissingError("that video is not here")

    return router


def _range(since: str, until: str) -> tuple[datetime | None, datetime | None]:
    try:
        return parse_time(since) if since else None, parse_end_time(until) if until else None
    except typer.BadParameter as error:
        raise EgologError(error.message) from None


def _download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
