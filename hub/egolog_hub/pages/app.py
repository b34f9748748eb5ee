"""Putting the pages together, behind the sign-in, with one way of telling of mistakes."""

from importlib.resources import files
from typing import Annotated

from fastapi import Depends, FastAPI, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from egolog.errors import EgologError
from egolog.log.database import DamagedLogError, LogError
from egolog.log.editing import StaleViewError
from egolog.log.queries import MissingError
from egolog.schema.sync import PREFIX
from egolog_hub.diaries.base import Diaries
from egolog_hub.diaries.local import LocalDiaries
from egolog_hub.pages.access import Access, SignInError, sign_out
from egolog_hub.pages.api import api_router
from egolog_hub.pages.forms import forms_router
from egolog_hub.pages.reading import reading_router
from egolog_hub.pages.rendering import render
from egolog_hub.web import make_app

_MOST_FORM_BYTES = 20_000
_STATUSES: dict[type[Exception], int] = {
    MissingError: 404,
    StaleViewError: 409,
    LogError: 503,
    DamagedLogError: 503,
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; media-src 'self'; "
    "img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # what is erased must not stay in a browser
}


def pages_app(diaries: Diaries, access: Access) -> FastAPI:
    app = make_app()
    app.state.is_hub = not isinstance(diaries, LocalDiaries)
    app.add_middleware(_Guard)
    style = files(__package__).joinpath("static", "style.css").read_bytes()

    def signed_in(request: Request) -> None:
        if request.url.path == "/" and "key" in request.query_params:
            raise _Arrival(request.query_params["key"])
        access.identify(request)

    def enter(request: Request, key: str) -> Response:
        """Sign in and redirect, so that the key leaves the address bar and the history."""
        response = RedirectResponse("/", 303)
        try:
            access.sign_in(request, response, key.strip())
        except SignInError:
            return render(request, "sign_in", 401, refused=True)
        return response

    @app.get("/style.css")
    def stylesheet() -> Response:
        return Response(style, media_type="text/css")

    @app.post("/sign-in")
    def sign_in(request: Request, key: Annotated[str, Form()] = "") -> Response:
        return enter(request, key)

    @app.post("/sign-out")
    def leave(request: Request, token: Annotated[str, Form()] = "") -> Response:
        access.require_own_form(request, token)
        sign_out(request, response := RedirectResponse("/", 303))
        return response

    @app.exception_handler(_Arrival)
    def arrive(request: Request, arrival: _Arrival) -> Response:
        return enter(request, str(arrival))

    for router in (reading_router(diaries), forms_router(diaries, access), api_router(diaries)):
        app.include_router(router, dependencies=[Depends(signed_in)])
    for kind in (SignInError, EgologError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain_error)
    return app


class _Arrival(Exception):  # noqa: N818 (it is no error)
    """Someone has opened the printed address, whose key is the message."""


def _explain_error(request: Request, error: Exception) -> Response:
    match error:
        case SignInError():
            status, cause = 401, "send a key, as `Authorization: Bearer KEY`"
        case HTTPException():
            status, cause = error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            status, cause = 400, f"{first['loc'][-1]}: {first['msg']}"
        case _:
            status, cause = _STATUSES.get(type(error), 400), str(error)
    if request.url.path.startswith(("/api/", PREFIX)):
        return JSONResponse({"detail": cause}, status)
    if isinstance(error, SignInError):
        return render(request, "sign_in", status, refused=False)
    back = None if status == 404 else getattr(request.state, "back", None)
    return render(request, "mistake", status, cause=cause, back=back)


class _Guard:
    """Adds the headers to every answer, and refuses a large form before anyone reads it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._limited = (
            app,
            RequestBodyLimitMiddleware(app, max_body_size=_MOST_FORM_BYTES),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app if scope["path"].startswith(PREFIX) else self._limited
        await app(scope, receive, send_guarded)
