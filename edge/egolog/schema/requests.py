"""What commands ask of the log's writer, and its answers."""

from typing import Literal

from msgspec import Struct

from egolog.schema.boots import Anchor
from egolog.schema.edits import EditRequest
from egolog.schema.events import CoverageState, Event, Kind


class _Request(Struct, frozen=True, tag=True):
    pass


class Pause(_Request, frozen=True):
    seconds: float | None = None


class Resume(_Request, frozen=True):
    pass


class EraseLast(_Request, frozen=True):
    seconds: float
    with_takes: bool = False  # video for training goes too


class EraseRange(_Request, frozen=True):
    since: float  # Unix times
    until: float
    with_takes: bool = False


class EraseSpans(_Request, frozen=True):
    spans: tuple[tuple[str, tuple[float, float]], ...]  # each a timeline, and seconds of it
    with_video: bool = False  # what the camera recorded in those seconds goes too


class EraseVideos(_Request, frozen=True):
    paths: tuple[str, ...]


class EraseAll(_Request, frozen=True):
    pass


class DateBoot(_Request, frozen=True):
    boot_id: str
    anchor: Anchor
    force: bool = False  # a person insists, against NTP or against the dates of other boots


class MakeEdit(_Request, frozen=True):
    """Is answered with the edit's id."""

    edit: EditRequest
    people: frozenset[str] | None = None  # whose diaries it may touch; None is everyone's


class UndoEdit(_Request, frozen=True):
    timeline_id: str
    edit_id: str
    author: str
    people: frozenset[str] | None = None


class UseModel(_Request, frozen=True):
    path: str  # a copy in the home folder, which becomes the installed model


class Confirm(_Request, frozen=True):
    """Notes that the hub has stored the rows with these marks."""

    receipt: int
    time: float
    marks: tuple[int, ...]


class Unconfirm(_Request, frozen=True):
    """Notes that the hub lacks every batch after this one."""

    number: int


class Prune(_Request, frozen=True):
    before: float  # by the hub's clock


class Wipe(_Request, frozen=True):
    order: str
    only_if_sent: bool


class AskStatus(_Request, frozen=True):
    pass


class AskFindings(_Request, frozen=True):
    """Asks what the recogniser sees now, and has the daemon keep track of that for a while."""


class StartTake(_Request, frozen=True):
    seconds: float
    folder: tuple[str, ...] | None  # under the home folder; None looks and records nothing
    snapshot: bool = False


class AskTake(_Request, frozen=True):
    stop: bool = False


Erase = EraseLast | EraseRange | EraseSpans | EraseVideos | EraseAll
ReceiptRequest = Confirm | Unconfirm | Prune
# These need no daemon.
OfflineRequest = (
    Pause | Resume | Erase | Wipe | DateBoot | MakeEdit | UndoEdit | UseModel | ReceiptRequest
)
Request = OfflineRequest | AskStatus | AskFindings | StartTake | AskTake


class TakeReport(Struct, frozen=True):
    running: bool
    seconds: float
    files: tuple[str, ...]
    frames: int
    bright: float  # shares of the frames that were judged
    sharp: float
    problem: str | None
    snapshot: bytes | None  # JPEG


State = Literal["watching", "paused", "quiet hours", "stalled", "no model", "not running"]


class LiveFindings(Struct, frozen=True):
    """What the recogniser sees now. Times are seconds since the boot."""

    state: State | CoverageState
    model: str | None  # its digest
    boot_s: float
    scores: tuple[tuple[Kind, str, float], ...]  # each label's latest
    ongoing: tuple[Event, ...]
    ended: tuple[Event, ...]  # the most recent, including those of earlier answers


class Status(Struct, frozen=True, kw_only=True):
    state: State
    pause_left_s: float | None = None
    camera: str
    camera_on: bool = False
    recording: bool = False
    model: str | None = None  # its digest
    frames: int = 0
    dropped_frames: int = 0
    analysed_steps: int = 0
    held_steps: int = 0
    boot_id: str
    boot_s: float
    time: str | None  # ISO 8601, if the boot is dated
    clock: str
    disk_free_gb: float
    video_gb: float
    temperature_c: float | None
    undervoltage: bool | None
    hub: str | None = None  # how the last sync went, if the device is paired
    problems: tuple[str, ...] = ()
