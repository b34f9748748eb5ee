"""Signing in with a key, and making sure that a change comes from one of our own forms."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Request, Response

from egolog.log.queries import EVERYONE, Scope
from egolog.log.store import local_author

_MONTH_S = 30 * 86_400


class SignInError(Exception):
    """The request has no valid key."""


class Visitor(NamedTuple):
    """Someone who has signed in."""

    name: str  # the author of their edits
    scope: Scope


def _visitor(request: Request) -> Visitor:
    visitor: Visitor = request.state.visitor
    return visitor


SignedIn = Annotated[Visitor, Depends(_visitor)]


@dataclass(frozen=True)
class Access:
    own_key: str  # is in the address that the server prints, and lasts until it stops
    look_up: Callable[[str], Visitor | None] = lambda key: None

    def identify(self, request: Request) -> None:
        """Put the visitor and the token for their forms into `request.state`."""
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        key = bearer or request.cookies.get(_cookie(request), "")
        request.state.visitor, request.state.token = self._holder(key), form_token(key)

    def require_own_form(self, request: Request, token: str) -> None:
        self.identify(request)
        if not _is_same(token, request.state.token):
            raise HTTPException(403, "That form is out of date. Go back, reload it, and try again.")

    def sign_in(self, request: Request, response: Response, key: str) -> None:
        # Another site could otherwise sign the visitor in, if it knew a key, under its own.
        if request.method == "POST" and request.headers.get("sec-fetch-site") == "cross-site":
            raise SignInError
        self._holder(key)
        secure = request.url.scheme == "https"
        response.set_cookie(_cookie(request), key, _MONTH_S, secure=secure, httponly=True)

    def _holder(self, key: str) -> Visitor:
        if _is_same(key, self.own_key):
            return Visitor(local_author(), EVERYONE)
        if not key or (visitor := self.look_up(key)) is None:
            raise SignInError
        return visitor


def sign_out(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie(request))


def form_token(key: str) -> str:
    return hmac.new(key.encode(), b"form", "sha256").hexdigest()


def _is_same(secret: str, other: str) -> bool:
    return hmac.compare_digest(secret.encode(), other.encode())


def _cookie(request: Request) -> str:
    """Name the cookie after the port, since browsers share cookies between a host's ports."""
    return f"egolog-{request.scope['server'][1]}"
