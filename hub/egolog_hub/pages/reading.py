"""The pages that show diaries. In their addresses, `line` is the id of a timeline."""

from datetime import date as Date  # noqa: N812 (`date` names a parameter)
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from egolog.log import queries
from egolog.log.queries import Scope
from egolog.schema.records import FOREVER
from egolog.util.intervals import Interval
from egolog_hub.diaries.base import Diaries
from egolog_hub.diaries.days import OFF, local_day
from egolog_hub.pages import clips, views
from egolog_hub.pages.access import SignedIn
from egolog_hub.pages.rendering import render, url

Day = Annotated[Date | None, Query(ge=Date(1971, 1, 1), le=Date(2999, 1, 1))]
Time = Annotated[float | None, Query(ge=-FOREVER, le=FOREVER)]
Skip = Annotated[int, Query(ge=0, le=10**9)]


def reading_router(diaries: Diaries) -> APIRouter:
    def find_notice(request: Request, visitor: SignedIn, edit: str = "", edited: str = "") -> None:
        """Look up the edit that was just made or undone, for the notice at the top of a page."""
        if edit:
            with diaries.reading() as database:
                edits = queries.edits_of(database, visitor.scope, edited)
            request.state.notice = next(((edited, own) for own in edits if own.id == edit), None)

    router = APIRouter(dependencies=[Depends(find_notice)])

    def last_day(scope: Scope) -> Date:
        with diaries.reading() as database:
            last = queries.nearest(database, scope, FOREVER, later=False)
        return (local_day(last.record) if last else None) or Date.today()

    @router.get("/")
    def home(request: Request, visitor: SignedIn) -> Response:
        people = []
        with diaries.reading() as database:
            for person in queries.people(database, visitor.scope):
                own = visitor.scope.only([person])
                last = queries.nearest(database, own, FOREVER, later=False)
                people.append((person, last, queries.undated(database, own)))
        if not request.app.state.is_hub and len(people) == 1:  # nothing to choose between
            person, last, undated = people[0]
            if last is None and len(undated) == 1:
                return RedirectResponse(url("/timeline", line=undated[0].timeline_id))
            return RedirectResponse(url("/day" if last else "/undated", who=person))
        return render(request, "home", people=people)

    @router.get("/day")
    def day(
        request: Request,
        visitor: SignedIn,
        who: str,
        date: Day = None,
        start: Time = None,
        end: Time = None,
        skip: Skip = 0,
    ) -> Response:
        scope = visitor.scope.only([who])
        date, zoom = date or last_day(scope), _zoom(start, end)
        with diaries.reading() as database:
            shown = views.day_view(database, scope, date, zoom)
        return render(request, "day", who=who, date=date, day=shown, zoom=zoom, **_listing(skip))

    @router.get("/week")
    def week(request: Request, visitor: SignedIn, who: str, date: Day = None) -> Response:
        scope = visitor.scope.only([who])
        date = date or last_day(scope)
        with diaries.reading() as database:
            shown = views.week_view(database, scope, date)
        return render(request, "week", who=who, date=date, week=shown)

    @router.get("/undated")
    def undated(request: Request, visitor: SignedIn, who: str, skip: Skip = 0) -> Response:
        with diaries.reading() as database:
            timelines = queries.undated(database, visitor.scope.only([who]))
        return render(request, "undated", who=who, timelines=timelines, **_listing(skip))

    @router.get("/timeline")
    def timeline(
        request: Request,
        visitor: SignedIn,
        line: str,
        start: Time = None,
        end: Time = None,
        skip: Skip = 0,
    ) -> Response:
        scope, zoom = visitor.scope, _zoom(start, end)
        with diaries.reading() as database:
            entries = queries.on_timeline(database, scope, line)
            people = {entry.record.person for entry in entries}
            edits = queries.edits_of(database, scope, line)
            labels = queries.vocabulary(database, scope.only(people)).labels
        first = next((e for e in entries if (e.record.kind, e.record.label) != OFF), entries[0])
        return render(
            request,
            "timeline",
            who=None if len(people) > 1 else people.pop(),
            sheet=views.timeline_view(entries, zoom),
            first=first,
            footage=diaries.footage(scope, first, verify=False),
            zoom=zoom,
            edits=sorted(edits, key=lambda edit: edit.time or 0),
            labels=labels,
            **_listing(skip),
        )

    @router.get("/search")
    def search(
        request: Request, visitor: SignedIn, words: str = "", who: str = "", skip: Skip = 0
    ) -> Response:
        scope, found = visitor.scope.only([who] if who else []), []
        if wanted := words.strip():
            with diaries.reading() as database:
                found = queries.search(database, scope, wanted, views.MOST_LISTED + 1, skip)
        return render(
            request, "search", who=who or None, words=words, found=found, **_listing(skip)
        )

    @router.get("/event")
    def event(request: Request, visitor: SignedIn, line: str, id: str) -> Response:
        with diaries.reading() as database:
            entry = queries.event(database, visitor.scope, line, id)
            who = entry.record.person
            labels = queries.vocabulary(database, visitor.scope.only([who])).labels
            edits = [e for e in queries.edits_of(database, visitor.scope, line) if e.event_id == id]
        has_clip = bool(diaries.footage(visitor.scope, entry, entry.record.span, verify=False))
        return render(
            request, "event", who=who, entry=entry, labels=labels, edits=edits, has_clip=has_clip
        )

    @router.get("/clip")
    def clip(request: Request, visitor: SignedIn, line: str, id: str) -> Response:
        with diaries.reading() as database:
            entry = queries.event(database, visitor.scope, line, id)
        span = clips.clip_span(entry.record.span)
        footage = diaries.footage(visitor.scope, entry, span)
        return clips.clip_response(footage, span, request.headers.get("range", ""))

    @router.get("/devices")
    def devices(request: Request, visitor: SignedIn) -> Response:
        return render(request, "devices", devices=diaries.devices(visitor.scope))

    @router.get("/export")
    def export(request: Request, who: str | None = None) -> Response:
        return render(request, "export", who=who)

    return router


def _zoom(start: float | None, end: float | None) -> Interval | None:
    return (start, end) if start is not None and end is not None and end - start >= 0.5 else None


def _listing(skip: int) -> dict[str, Any]:
    return {"skip": skip, "most": views.MOST_LISTED}
