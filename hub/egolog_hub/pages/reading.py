"""The pages that show diaries."""

from datetime import date as Date  # noqa: N812 (`date` names a parameter)
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from egolog.log.masks import Span
from egolog.schema.records import FOREVER
from egolog_hub.diaries import queries
from egolog_hub.diaries.base import Diaries
from egolog_hub.diaries.days import OFF, local_day
from egolog_hub.pages import clips, sheets
from egolog_hub.pages.rendering import render, url

Day = Annotated[Date | None, Query(ge=Date(1971, 1, 1), le=Date(2999, 1, 1))]
Time = Annotated[float | None, Query(ge=-FOREVER, le=FOREVER)]
Skip = Annotated[int, Query(ge=0, le=10**9)]


def reading_router(diaries: Diaries) -> APIRouter:
    router = APIRouter()

    def last_day(person: str) -> Date | None:
        with diaries.reading() as database:
            last = queries.nearest(database, person, FOREVER, later=False)
        return local_day(last.record) if last else None

    @router.get("/")
    def home(request: Request) -> Response:
        with diaries.reading() as database:
            people = [
                (
                    person,
                    queries.nearest(database, person, FOREVER, later=False),
                    queries.undated(database, person),
                )
                for person in queries.people(database)
            ]
        if not request.app.state.is_hub and len(people) == 1:  # nothing to choose between
            person, last, undated = people[0]
            if last is None and len(undated) == 1:
                return RedirectResponse(url("/timeline", line=undated[0].line))
            return RedirectResponse(url("/day" if last else "/undated", who=person))
        return render(request, "home", people=people)

    @router.get("/day")
    def day(
        request: Request,
        who: str,
        date: Day = None,
        start: Time = None,
        end: Time = None,
        skip: Skip = 0,
    ) -> Response:
        date, zoom = date or last_day(who) or Date.today(), _zoom(start, end)
        with diaries.reading() as database:
            shown = sheets.day_sheet(database, who, date, zoom)
        return render(request, "day", who=who, date=date, day=shown, zoom=zoom, **_listing(skip))

    @router.get("/week")
    def week(request: Request, who: str, date: Day = None) -> Response:
        date = date or last_day(who) or Date.today()
        with diaries.reading() as database:
            return render(
                request, "week", who=who, date=date, week=sheets.week_sheet(database, who, date)
            )

    @router.get("/undated")
    def undated(request: Request, who: str, skip: Skip = 0) -> Response:
        with diaries.reading() as database:
            return render(
                request,
                "undated",
                who=who,
                timelines=queries.undated(database, who),
                **_listing(skip),
            )

    @router.get("/timeline")
    def timeline(
        request: Request, line: str, start: Time = None, end: Time = None, skip: Skip = 0
    ) -> Response:
        with diaries.reading() as database:
            entries, zoom = queries.on_line(database, line), _zoom(start, end)
        first = next((e for e in entries if (e.record.kind, e.record.label) != OFF), entries[0])
        people = {queries.person_of(entry) for entry in entries}
        footage = diaries.footage(first, verify=False)
        content: dict[str, Any] = {"first": first, "footage": footage, "zoom": zoom}
        sheet, who = sheets.timeline_sheet(entries, zoom), None if len(people) > 1 else people.pop()
        return render(request, "timeline", who=who, sheet=sheet, **content, **_listing(skip))

    @router.get("/search")
    def search(
        request: Request, words: str = "", who: str | None = None, skip: Skip = 0
    ) -> Response:
        with diaries.reading() as database:
            wanted = words.strip()
            found = (
                queries.search(database, who, wanted, sheets.MOST_LISTED + 1, skip)
                if wanted
                else []
            )
        return render(request, "search", who=who, words=words, found=found, **_listing(skip))

    @router.get("/event")
    def event(request: Request, line: str, id: str) -> Response:
        with diaries.reading() as database:
            entry = queries.event(database, line, id)
            who = queries.person_of(entry)
            known = [
                name for kind, name in queries.labels(database, who) if kind == entry.record.kind
            ]
        has_clip = bool(diaries.footage(entry, entry.record.span, verify=False))
        return render(request, "event", who=who, entry=entry, labels=known, has_clip=has_clip)

    @router.get("/clip")
    def clip(request: Request, line: str, id: str) -> Response:
        with diaries.reading() as database:
            entry = queries.event(database, line, id)
        span = clips.clip_span(entry.record.span)
        return clips.clip_response(
            diaries.footage(entry, span), span, request.headers.get("range", "")
        )

    @router.get("/devices")
    def devices(request: Request) -> Response:
        return render(request, "devices", devices=diaries.devices() or [])

    @router.get("/export")
    def export(request: Request, who: str | None = None) -> Response:
        return render(request, "export", who=who)

    return router


def _zoom(start: float | None, end: float | None) -> Span | None:
    return (start, end) if start is not None and end is not None and end - start >= 0.5 else None


def _listing(skip: int) -> dict[str, Any]:
    return {"skip": skip, "most": sheets.MOST_LISTED}
