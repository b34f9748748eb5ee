"""The forms that edit an event, undo an edit, and date a boot."""

from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from egolog.log import queries
from egolog.log.queries import Entry
from egolog.schema.boots import Anchor
from egolog.schema.edits import Action, EditRequest
from egolog.schema.events import Kind
from egolog.schema.records import FOREVER
from egolog.util.names import checked_label
from egolog_hub.diaries.base import Diaries
from egolog_hub.pages.access import Access, SignedIn, Visitor
from egolog_hub.pages.rendering import place_of, url

Field = Annotated[str, Form(max_length=2000)]
Seconds = Annotated[float | None, Form(ge=-FOREVER, le=FOREVER)]

_PAGES = ("/day", "/timeline", "/search", "/event")


def forms_router(diaries: Diaries, access: Access) -> APIRouter:
    def own_form(request: Request, token: Field = "", line: Field = "", id: Field = "") -> None:
        access.require_own_form(request, token)
        # A refusal leads back to what the form was about.
        request.state.back = url("/event", line=line, id=id) if id else url("/timeline", line=line)

    def show_edit(visitor: Visitor, timeline_id: str, edit_id: str, page: str) -> Response:
        """Go to `page`, at the edited event and with a notice of the edit."""
        with diaries.reading() as database:
            edits = queries.edits_of(database, visitor.scope, timeline_id)
        anchor = next((f"#e{edit.event_id}" for edit in edits if edit.id == edit_id), "")
        path, _, query = page.partition("?")
        notice = {"edit": edit_id, "edited": timeline_id}
        return RedirectResponse(url(path, **dict(parse_qsl(query)) | notice) + anchor, 303)

    router = APIRouter(dependencies=[Depends(own_form)])

    def known_spelling(visitor: Visitor, entry: Entry, label: str) -> str:
        """Match a typed label to the diary's own, since a phone's keyboard adds a capital."""
        with diaries.reading() as database:
            own = queries.vocabulary(database, visitor.scope.only([entry.record.person]))
        known = {name.casefold(): name for _, name in own.labels}
        label = checked_label(label)
        return known.get(label.casefold(), label)

    @router.post("/event")
    def edit(
        visitor: SignedIn,
        line: Field,
        action: Annotated[Action, Form()],
        id: Field = "",
        seen: Field = "",
        kind: Annotated[Kind | None, Form()] = None,
        label: Field = "",
        start: Seconds = None,
        end: Seconds = None,
        back: Field = "",
    ) -> Response:
        with diaries.reading() as database:
            if action == "add":
                entry = queries.on_timeline(database, visitor.scope, line)[0]
            else:
                entry = queries.event(database, visitor.scope, line, id)
        request = EditRequest(
            action=action,
            timeline_id=entry.timeline_id,
            event_id=id or None,
            seen=seen or None,
            kind=kind,
            label=known_spelling(visitor, entry, label) if action in ("relabel", "add") else None,
            start=start,
            end=end,
            author=visitor.name,
        )
        done = diaries.edit(visitor.scope, request)
        return show_edit(visitor, entry.timeline_id, done, _if_ours(back) or place_of(entry))

    @router.post("/undo")
    def undo(visitor: SignedIn, line: Field, edit: Field, back: Field = "") -> Response:
        diaries.undo(visitor.scope, line, edit, visitor.name)
        return show_edit(visitor, line, edit, _if_ours(back) or url("/timeline", line=line))

    @router.post("/date")
    def date_boot(
        visitor: SignedIn,
        line: Field,
        began: Annotated[datetime, Form()],
        hours: Annotated[float, Form(ge=-12, le=14)],
        force: Annotated[bool, Form()] = False,
    ) -> Response:
        with diaries.reading() as database:
            entry = queries.on_timeline(database, visitor.scope, line)[0]
        offset = round(hours * 4) * 900
        origin = began.replace(tzinfo=UTC).timestamp() - offset
        diaries.date_boot(entry.timeline_id, Anchor(0.0, origin, "manual", offset), force)
        with diaries.reading() as database:
            entry = queries.on_timeline(database, visitor.scope, line)[-1]
        return RedirectResponse(place_of(entry), 303)

    return router


def _if_ours(address: str) -> str | None:
    """Return the address that a form came from, unless it leads away from the diary."""
    return address if address.partition("?")[0] in _PAGES else None
