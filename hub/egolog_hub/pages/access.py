"""Signing in with a key, and making sure that a change comes from one of our own forms."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass

from fastapi import HTTPException, Request, Response

from egolog_hub.keys import is_same

_MONTH_S = 30 * 86_400


class SignInError(Exception):
    pass


@dataclass(frozen=True)
class Access:
    accepts: Callable[[str], bool]

    def require_key(self, request: Request) -> str:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        key = bearer or request.cookies.get(_cookie(request), "")
        if not (key and self.accepts(key)):
            raise SignInError
        return key

    def require_own_form(self, request: Request, token: str) -> None:
        if not is_same(token, form_token(self.require_key(request))):
            raise HTTPException(403, "That form is out of date. Go back, reload it, and try again.")

    def sign_in(self, request: Request, response: Response, key: str) -> None:
        # Another site could otherwise sign the visitor in, if it knew a key, under its own.
        if request.method == "POST" and request.headers.get("sec-fetch-site") == "cross-site":
            raise SignInError
        if not self.accepts(key):
            raise SignInError
        secure = request.url.scheme == "https"
        response.set_cookie(_cookie(request), key, _MONTH_S, secure=secure, httponly=True)


def sign_out(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie(request))


def form_token(key: str) -> str:
    return hmac.new(key.encode(), b"form", "sha256").hexdigest()


def _cookie(request: Request) -> str:
    """Browsers share cookies between the ports of a host."""
    return f"egolog-{request.scope['server'][1]}"
