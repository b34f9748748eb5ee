"""The daemon's socket, in the home folder and for its owner alone: one request, one answer."""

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
    pass


class _Reply(msgspec.Struct):
    error: str | None
    answer: msgspec.Raw


def ask(request: Request, answer_type: type[_Answer]) -> _Answer:
    """The daemon's answer. Without its acknowledgement, this raises."""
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
    """Only the holder of the log may listen, so a socket that is found there is a dead one's."""

    def __init__(self) -> None:
        self._path = home_folder() / _NAME
        self._path.unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX)
        with _address() as address:
            self._socket.bind(address)
        self._path.chmod(0o600)
        self._socket.listen()

    def serve(self, handle: Callable[[Request], object], wait_s: float) -> None:
        """Answer one request, if one comes within `wait_s`."""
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
        # Whoever gave up waiting must not find the camera started later. Stopping it is safe.
        if not (abandoned and isinstance(request, Resume | StartTake)):
            answer = handle(request)
    except msgspec.DecodeError:
        error = "the daemon is of another version; restart it"
    except (EgologError, OSError) as failure:
        error = str(failure)
    return _Reply(error, msgspec.Raw(msgspec.json.encode(answer)))


@contextmanager
def _address() -> Iterator[str]:
    """By way of the folder's descriptor, as a socket's address holds only 107 bytes."""
    folder = os.open(home_folder(), os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{_NAME}"
    finally:
        os.close(folder)
