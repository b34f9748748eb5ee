"""What a device remembers of its hub."""

from contextlib import suppress

import msgspec

from egolog.errors import EgologError
from egolog.schema.sync import Invitation
from egolog.util.atomic_write import atomic_write
from egolog.util.home import home_folder, make_home_folder

PAIRED, JOINING, _OUTCOME = "hub.json", "hub-joining.json", "last-sync.txt"


class Pairing(msgspec.Struct, frozen=True):
    invitation: Invitation
    token: str


def load_pairing(name: str = PAIRED) -> Pairing | None:
    path = home_folder() / name
    try:
        return msgspec.json.decode(path.read_bytes(), type=Pairing)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        raise EgologError(f"{path}: damaged; pair again, with a new invitation") from None


def save_pairing(pairing: Pairing, name: str) -> None:
    _write(name, msgspec.json.encode(pairing))


def note_outcome(text: str) -> None:
    with suppress(OSError):  # a full disk has louder symptoms
        if text != last_outcome():
            _write(_OUTCOME, text.encode(errors="replace"))


def last_outcome() -> str | None:
    with suppress(FileNotFoundError):
        return (home_folder() / _OUTCOME).read_text("utf-8", "replace")
    return None


def _write(name: str, content: bytes) -> None:
    with atomic_write(make_home_folder() / name) as draft:
        draft.touch(0o600)
        draft.write_bytes(content)
