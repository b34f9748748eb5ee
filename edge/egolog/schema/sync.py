"""What a device and its hub say to each other, as JSON."""

import base64
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from egolog.errors import EgologError
from egolog.schema.boots import Boot
from egolog.schema.edits import Edit
from egolog.schema.events import Kind
from egolog.schema.records import Reason, Record
from egolog.schema.requests import Status

PREFIX = "/sync/1"
MOST_ROWS = 2000  # of each kind in a batch
MOST_RECEIPTS = 20_000
MOST_BYTES = 16_000_000  # of any request
LONGEST_PATH = 4096
CHUNK_BYTES = 4_000_000

Id = Annotated[str, Meta(pattern=r"^[0-9A-Za-z-]{1,64}\Z")]
Text = Annotated[str, Meta(max_length=LONGEST_PATH)]
Receipt = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Count = Annotated[int, Meta(ge=0, lt=2**53)]

_CODE_PREFIX = "e1"


class Invitation(Struct, frozen=True, array_like=True):
    hosts: Annotated[tuple[str, ...], Meta(min_length=1)]  # to be tried in turn
    port: Annotated[int, Meta(ge=1, le=65535)]
    fingerprint: bytes  # the SHA-256 of the hub's certificate
    secret: bytes

    def as_code(self) -> str:
        encoded = base64.urlsafe_b64encode(msgspec.msgpack.encode(self))
        return _CODE_PREFIX + encoded.decode().rstrip("=")

    @classmethod
    def from_code(cls, code: str) -> "Invitation":
        try:
            content = base64.urlsafe_b64decode(code.removeprefix(_CODE_PREFIX) + "==")
            return msgspec.msgpack.decode(content, type=cls)
        except (ValueError, msgspec.DecodeError):
            raise EgologError(
                "that is not a whole code; paste the line that `egolog hub invite` printed"
            ) from None


class Caller(Struct, frozen=True):
    secret: Id  # the log's
    board: Text  # a digest of its serial number, which tells a cloned card from the original


class Join(Struct, frozen=True):
    """A request to pair. The device draws the token, so it can ask again if no answer comes."""

    invitation: bytes
    token: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
    caller: Caller


class Hello(Struct, frozen=True):
    caller: Caller
    receipts: Annotated[tuple[Receipt, ...], Meta(max_length=MOST_RECEIPTS)]  # the newest first
    wiped: Id | None


class Handover(Struct, frozen=True):
    id: str
    sync_first: bool


class ModelOffer(Struct, frozen=True):
    id: Id
    sha256: str


class Welcome(Struct, frozen=True):
    name: str
    known_receipt: int | None  # the first of those asked about that the hub holds
    hold_s: float
    handover: Handover | None
    model: ModelOffer | None
    is_current: bool = False  # False for release 0.1.0, which knows no edits or erased videos


class Tombstone(Struct, frozen=True):
    id: Id
    reason: Reason


class Erasure(Struct, frozen=True):
    timeline: Id
    start: float
    end: float
    keeps_takes: bool = False  # video for training is spared
    wearer: Text | None = None  # as `run --wearer` gave it


class Recording(Struct, frozen=True):
    content: Id
    source: Text
    sequence: Id | None = None  # the content of the first file, if the recording has several
    offset: float = 0.0  # seconds into that recording
    digest: Id | None = None  # that the file has now, if it was edited in place


class ModelClass(Struct, frozen=True, array_like=True):
    """One of the things that a model looks for."""

    model: Text
    kind: Kind
    label: Text


class Changes(Struct, frozen=True):
    erasures: tuple[Erasure, ...] = ()
    tombstones: Annotated[tuple[Tombstone, ...], Meta(max_length=MOST_ROWS)] = ()
    boots: tuple[Boot, ...] = ()  # the oldest first
    recordings: tuple[Recording, ...] = ()
    records: Annotated[tuple[Record, ...], Meta(max_length=MOST_ROWS)] = ()
    edits: Annotated[tuple[Edit, ...], Meta(max_length=MOST_ROWS)] = ()
    classes: tuple[ModelClass, ...] = ()
    erased_videos: tuple[Text, ...] = ()  # their names


class Batch(Struct, frozen=True):
    caller: Caller
    receipt: Receipt
    changes: Changes


class AskWithdrawals(Struct, frozen=True):
    """Asks what the device must erase because a wearer has withdrawn."""

    caller: Caller
    wearers: tuple[Text, ...]  # those that its log names


class Withdrawals(Struct, frozen=True):
    erasures: tuple[Erasure, ...]
    wearers: tuple[str, ...]  # those of the named ones who have withdrawn


class Upload(Struct, frozen=True):
    path: Annotated[tuple[Text, ...], Meta(min_length=2, max_length=5)]  # under the home folder
    size: Count
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


class Offer(Struct, frozen=True):
    """Asks which of these files, given by name and size, the hub wants."""

    caller: Caller
    sizes: dict[Text, Count]


class Chunk(Struct, frozen=True):
    """A piece of a file, or no data. The hub answers with the number of bytes that it now has."""

    caller: Caller
    upload: Upload
    offset: Count
    data: bytes


class Fetch(Struct, frozen=True):
    """Asks for the model that was offered."""

    caller: Caller


class Report(Struct, frozen=True):
    """Tells the hub how the device is doing, at the end of a sync."""

    caller: Caller
    status: Status
    held: Count  # events that the hold keeps on the device
    lost: Count  # records that the hub once confirmed, now lacks, and cannot be sent again
    model: tuple[Id, Text] | None  # an offer, and what came of it
    waiting: Text | None  # why a handover is not done
