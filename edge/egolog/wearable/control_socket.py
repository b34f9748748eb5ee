"""The daemon's Unix socket, with both its client and its server.

The socket is in the home folder, and only its owner may use it. Each connection carries one JSON
request and one reply.
"""

import os
import select
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TypeVar

import msgspec

from egolog.errors import EgologError
from egolog.schema.requests import Request, Resume, StartTake
from egolog.util.home import home_folder

_NAME = "control.sock"
_MAX_REQUEST = 4_000_000
_REPLY_TIMEOUT_S = 25.0  # an erasure rewrites the log, and a new model may have kernels to compile

_Answer = TypeVar("_Answer")


class NoDaemonError(EgologError):
    """No daemon is listening on this home folder's socket."""


class _Reply(msgspec.Struct):
    error: str | None
    answer: msgspec.Raw


def ask(request: Request, answer_type: type[_Answer]) -> _Answer:
    """Send a request to the daemon and return its answer.

    Raises NoDaemonError if none is running, and EgologError if it refuses or does not reply.
    """
    if sys.platform != "linux":
        raise NoDaemonError("the daemon runs only on Linux")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_REPLY_TIMEOUT_S)
        try:
            with _address() as address:
                connection.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            raise NoDaemonError(f"no daemon is running on {home_folder()}") from None
        except PermissionError:
            raise EgologError(
                f"{home_folder()}: not yours, so nothing was done; use the login that owns it"
            ) from None
        try:
            connection.sendall(msgspec.json.encode(request) + b"\n")
            with connection.makefile("rb") as stream:
                reply = msgspec.json.decode(stream.readline(), type=_Reply)
        except (OSError, msgspec.DecodeError):
            raise EgologError(
                "the daemon did not answer, so this may NOT have been done; try again, "
                "or switch the device off"
            ) from None
    if reply.error:
        raise EgologError(reply.error)
    return msgspec.json.decode(reply.answer, type=answer_type)


class ControlServer:
    """The listening end of the socket.

    Only the process that holds the log's write lock may create one. Any socket file that already
    exists was therefore left by a dead daemon, and is replaced.
    """

    def __init__(self) -> None:
        self._path = home_folder() / _NAME
        self._path.unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX)
        with _address() as address:
            self._socket.bind(address)
        self._path.chmod(0o600)
        self._socket.listen()

    def serve(self, handle: Callable[[Request], object], wait_s: float) -> None:
        """Answer one request, if one arrives within `wait_s` seconds."""
        if not select.select([self._socket], [], [], wait_s)[0]:
            return
        with suppress(OSError), closing(self._socket.accept()[0]) as connection:
            connection.settimeout(1)
            with connection.makefile("rb") as stream:
                line = stream.readline(_MAX_REQUEST)
            abandoned = bool(select.select([connection], [], [], 0)[0])
            connection.sendall(msgspec.json.encode(_reply(line, handle, abandoned)) + b"\n")

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self._socket.close()


def _reply(line: bytes, handle: Callable[[Request], object], abandoned: bool) -> _Reply:
    error, answer = None, None
    try:
        request = msgspec.json.decode(line, type=Request)
        # Never start the camera for a client that has given up. Stopping it is always safe.
        if not (abandoned and isinstance(request, Resume | StartTake)):
            answer = handle(request)
    except msgspec.DecodeError:
        error = "the daemon is of another version; restart it"
    except (EgologError, OSError) as failure:
        error = str(failure)
    return _Reply(error, msgspec.Raw(msgspec.json.encode(answer)))


@contextmanager
def _address() -> Iterator[str]:
    """Yield a short path to the socket, through a descriptor of the home folder.

    A socket's address holds only 107 bytes, and the folder's own path may be longer.
    """
    folder = os.open(home_folder(), os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{_NAME}"
    finally:
        os.close(folder)
