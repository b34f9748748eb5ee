"""The read API, whose answers stream in constant memory."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from datetime import datetime
from itertools import islice
from sqlite3 import Connection
from typing import Annotated, Literal
from urllib.parse import quote

import typer
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from egolog.commands.times import parse_end_time, parse_time
from egolog.errors import EgologError
from egolog.log.export import COVERAGE_COLUMNS, EVENT_COLUMNS, export_row
from egolog.log.reading import Selection, select
from egolog.schema.events import KINDS, CoverageState, Kind
from egolog.util.tables import Format, Row, format_rows
from egolog_hub.diaries import queries
from egolog_hub.diaries.base import Diaries
from egolog_hub.exports.corrections import LABEL_COLUMNS, correction_rows
from egolog_hub.exports.elan import elan_document
from egolog_hub.exports.summary import SUMMARY_COLUMNS, summary_rows

Ending = Literal["csv", "jsonl"]
Names = Annotated[tuple[str, ...], Query(max_length=1000)]

_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}
_LINES_A_CHUNK = 2000


class _Stream(StreamingResponse):
    """A download that is abandoned must let go of its snapshot, which holds up erasures."""

    def __init__(
        self, chunks: Generator[str, None, None], headers: dict[str, str], media_type: str
    ) -> None:
        super().__init__(chunks, 200, headers, media_type)
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(self._chunks):
            await super().__call__(scope, receive, send)


def api_router(diaries: Diaries) -> APIRouter:
    router = APIRouter(prefix="/api")

    def table(
        name: str,
        ending: Ending,
        columns: Sequence[str],
        rows: Callable[[Connection], Iterable[Row]],
    ) -> Response:
        def chunks() -> Generator[str, None, None]:
            with diaries.reading() as database:
                lines = format_rows(columns, rows(database), Format(ending))
                while chunk := "".join(islice(lines, _LINES_A_CHUNK)):
                    yield chunk

        return _Stream(chunks(), _download(f"{name}.{ending}"), _TYPES[ending])

    def records(name: str, ending: Ending, columns: tuple[str, ...], which: Selection) -> Response:
        return table(
            name, ending, columns, lambda db: (export_row(e, columns) for e in select(db, which))
        )

    @router.get("/events.{ending}")
    def events(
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
        which = Selection(kinds, label, None, *times, min_confidence, wearer, device)
        return records("events", ending, EVENT_COLUMNS, which)

    @router.get("/coverage.{ending}")
    def coverage(
        ending: Ending,
        wearer: Names = (),
        device: Names = (),
        state: CoverageState | None = None,
        since: str = "",
        until: str = "",
    ) -> Response:
        states, times = (state,) if state else (), _range(since, until)
        which = Selection(("coverage",), states, None, *times, None, wearer, device)
        return records("coverage", ending, COVERAGE_COLUMNS, which)

    @router.get("/summary.{ending}")
    def summary(ending: Ending, wearer: Names = (), since: str = "", until: str = "") -> Response:
        days = [time.date() if time else None for time in _range(since, until)]
        return table("summary", ending, SUMMARY_COLUMNS, lambda db: summary_rows(db, wearer, *days))

    @router.get("/corrections.csv")
    def corrections() -> Response:
        return table("corrections", "csv", LABEL_COLUMNS, lambda db: correction_rows(diaries, db))

    @router.get("/elan")
    def elan(line: str, video: str) -> Response:
        with diaries.reading() as database:
            entries = queries.on_line(database, line)
        for footage in diaries.footage(entries[0]):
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
