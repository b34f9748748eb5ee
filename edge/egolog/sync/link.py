"""HTTPS to the one hub whose certificate the invitation pinned, whatever the date."""

import hashlib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx
import msgspec

from egolog.errors import EgologError
from egolog.schema.sync import PREFIX
from egolog.sync.pairing import Pairing

_Answer = TypeVar("_Answer")
_TRANSIENT = (408, 500, 502, 503, 504)
_TIMEOUT = httpx.Timeout(90, connect=5)


class UnreachableError(EgologError):
    """The hub did not answer, or is busy. Trying again later may work."""


class _Pinned(ssl.SSLContext):
    fingerprint = b""

    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        """Check the certificate's fingerprint before anything is sent."""
        connection = super().wrap_socket(*arguments, **options)
        if hashlib.sha256(connection.getpeercert(True) or b"").digest() != self.fingerprint:
            connection.close()
            raise ssl.SSLError("it is not the hub that gave the invitation")
        return connection


class Link:
    def __init__(self, pairing: Pairing) -> None:
        self._invitation = pairing.invitation
        context = _Pinned(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.fingerprint = pairing.invitation.fingerprint
        headers = {"Authorization": f"Bearer {pairing.token}", "Content-Type": "application/json"}
        # Without trust_env, no proxy setting can send the log elsewhere.
        self._client = httpx.Client(
            verify=context, headers=headers, timeout=_TIMEOUT, trust_env=False
        )
        self._hosts = list(pairing.invitation.hosts)

    def close(self) -> None:
        self._client.close()

    def call(self, name: str, message: object, answer_type: type[_Answer]) -> _Answer:
        with self._request(name, message) as response:
            content = response.read()
        try:
            return msgspec.json.decode(content, type=answer_type)
        except msgspec.DecodeError:
            raise EgologError("the hub's answer makes no sense; upgrade egolog on both") from None

    def download(self, name: str, message: object, path: Path) -> None:
        with self._request(name, message) as response, path.open("wb") as file:
            file.writelines(response.iter_bytes())

    @contextmanager
    def _request(self, name: str, message: object) -> Iterator[httpx.Response]:
        try:
            response = self._send(name, msgspec.json.encode(message))
            try:
                if not response.is_success:
                    raise _refusal(response)
                yield response
            finally:
                response.close()
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise UnreachableError(
                f"the hub at {self._hosts[0]}:{self._invitation.port} cannot be reached "
                f"({error or type(error).__name__}); nothing is lost, and a later sync goes on"
            ) from None

    def _send(self, name: str, content: bytes) -> httpx.Response:
        """Try each of the hub's hosts. The one that answers is tried first from then on."""
        for host in list(self._hosts):
            address = httpx.URL(
                scheme="https", host=host, port=self._invitation.port, path=f"{PREFIX}/{name}"
            )
            try:
                request = self._client.build_request("POST", address, content=content)
                response = self._client.send(request, stream=True)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure = error
                continue
            self._hosts.sort(key=host.__ne__)
            return response
        raise failure


def _refusal(response: httpx.Response) -> EgologError:
    cause = f"status {response.status_code}"
    with suppress(msgspec.DecodeError):
        cause = msgspec.json.decode(response.read(), type=dict[str, str]).get("detail", cause)
    transient = response.status_code in _TRANSIENT
    return (UnreachableError if transient else EgologError)(f"the hub refused: {cause}")
