"""The forms: correcting an event, and dating a boot."""

import unicodedata
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from egolog.errors import EgologError
from egolog.schema.boots import Anchor
from egolog_hub.diaries import queries
from egolog_hub.diaries.base import Diaries
from egolog_hub.pages.access import Access
from egolog_hub.pages.rendering import place_of

Field = Annotated[str, Form(max_length=2000)]

_LONGEST_LABEL = 100


def changing_router(diaries: Diaries, access: Access) -> APIRouter:
    def own_form(request: Request, token: Field = "") -> None:
        access.require_own_form(request, token)

    router = APIRouter(dependencies=[Depends(own_form)])

    @router.post("/event")
    def correct(
        line: Field,
        id: Field,
        action: Annotated[Literal["confirm", "relabel", "delete"], Form()],
        label: Field = "",
        back: Field = "",
    ) -> Response:
        with diaries.reading() as database:
            entry = queries.event(database, line, id)
            known = {
                name.casefold(): name
                for _, name in queries.labels(database, queries.person_of(entry))
            }
        true = entry.record.label
        if action == "relabel":  # a phone's keyboard starts with a capital
            true = known.get(_clean(label).casefold(), _clean(label))
        diaries.correct(entry.line, id, None if action == "delete" else true)
        is_ours = back.startswith(("/day?", "/timeline?", "/search?"))
        return RedirectResponse(f"{back if is_ours else place_of(entry)}#e{entry.record.id}", 303)

    @router.post("/date")
    def date_boot(
        line: Field,
        began: Annotated[datetime, Form()],
        hours: Annotated[float, Form(ge=-12, le=14)],
    ) -> Response:
        with diaries.reading() as database:
            entry = queries.on_line(database, line)[0]
        offset = round(hours * 4) * 900
        origin = began.replace(tzinfo=UTC).timestamp() - offset
        diaries.date_boot(entry.line, Anchor(0.0, origin, "manual", offset))
        with diaries.reading() as database:
            entry = queries.on_line(database, line)[-1]
        return RedirectResponse(place_of(entry), 303)

    return router


def _clean(label: str) -> str:
    label = " ".join(unicodedata.normalize("NFC", label).split())
    if not 0 < len(label) <= _LONGEST_LABEL or not label.isprintable():
        raise EgologError(f"a label needs 1 to {_LONGEST_LABEL} letters")
    if label.casefold() == "none":
        raise EgologError("`none` is no label; if nothing happened, delete the event")
    return label
