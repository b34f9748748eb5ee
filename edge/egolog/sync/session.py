"""One sync, from greeting to report. It can be cut anywhere, and repeated."""

import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from egolog.config.settings import MODEL_NAME
from egolog.errors import EgologError
from egolog.log import outbox, sources
from egolog.log.database import Database
from egolog.log.erasure import plan_erasure
from egolog.log.log_file import connect_reader, read_secret
from egolog.log.videos import (
    LONGEST_SEGMENT_S,
    RECORD_FOLDER,
    TEACH_FOLDER,
    Video,
    is_take,
    list_videos,
)
from egolog.schema import requests
from egolog.schema.boots import Anchor, Boot, short, time_against_hub
from egolog.schema.sync import (
    MOST_BYTES,
    MOST_RECEIPTS,
    MOST_ROWS,
    AskWithdrawals,
    Batch,
    Caller,
    Fetch,
    Handover,
    Hello,
    Invitation,
    Join,
    ModelOffer,
    Report,
    Welcome,
    Withdrawals,
)
from egolog.schema.validation import storable
from egolog.sync import uploads
from egolog.sync.link import Link, UnreachableError
from egolog.sync.pairing import JOINING, PAIRED, Pairing, load_pairing, save_pairing
from egolog.util.digests import content_digest
from egolog.util.home import home_folder, make_home_folder
from egolog.util.uptime import board_digest, boot_id, boot_time
from egolog.util.wording import counted

_SLOWEST_ANSWER_S = 4.0  # the hub's time is then known to within 2 s


@dataclass(frozen=True)
class Device:
    """What a sync needs of the wearable. It only reads the log, and asks its writer to write."""

    perform: Callable[[requests.OfflineRequest], str]
    status: Callable[[], requests.Status]
    boots: Callable[[], list[Boot]]
    install: Callable[[Path], str]


@dataclass
class Outcome:
    name: str = ""
    records: int = 0
    edits: int = 0
    files: int = 0
    held: int = 0
    lost: int = 0
    notes: list[str] = field(default_factory=list)
    clock_problem: str | None = None
    failed: bool = False


def join(invitation: Invitation, device: Device) -> str:
    """Pair with a hub, and return the device's name there. An old pairing lasts until then."""
    boot_id()  # refuses a system that could not sync
    pairing = load_pairing(JOINING)
    if pairing is None or pairing.invitation != invitation:
        pairing = Pairing(invitation, secrets.token_hex(32))
        save_pairing(pairing, JOINING)
    with closing(Link(pairing)) as link, _reading(device) as database:
        name = link.call("join", Join(invitation.secret, pairing.token, _caller(database)), str)
    (home_folder() / JOINING).replace(home_folder() / PAIRED)
    return name


class Session:
    def __init__(self, link: Link, device: Device, outcome: Outcome) -> None:
        """`outcome` is added to as the work is done, so it also tells of a sync that was cut."""
        self._link, self._device, self._outcome = link, device, outcome

    def run(self, keep_days: float, folders: Sequence[str]) -> None:
        """Sync once, and upload the video in `folders`."""
        welcome, outcome = self._greet(), self._outcome
        now, waiting = self._set_clock(), None
        if welcome.handover:
            self._device.perform(requests.Pause())
        # Even after a withdrawal the log may hold erasures, and records that are someone else's.
        self._send_log(welcome, now)
        if welcome.is_current and self._erase_withdrawn():
            self._send_log(welcome, now)
        if not welcome.handover or welcome.handover.sync_first:
            self._send_video(welcome.hold_s, folders)
            if not outcome.clock_problem:
                self._device.perform(requests.Prune(now - keep_days * 86400))
        if welcome.handover:
            waiting = self._hand_over(welcome.handover, folders)
        model = self._take_model(welcome.model) if welcome.model else None
        with _reading(self._device) as database:
            outcome.held = outbox.count_unsent_events(database) if welcome.hold_s else 0
            if not welcome.is_current and (edits := outbox.count_unsent_edits(database)):
                outcome.notes.append(f"Keeping {counted(edits, 'edit')} until the hub is upgraded.")
        status = self._device.status()
        if outcome.clock_problem:
            status = replace(status, problems=(*status.problems, outcome.clock_problem))
            outcome.notes.append(f"Note that {outcome.clock_problem}.")
        report = Report(self._caller, status, outcome.held, 0, model, waiting)
        self._link.call("report", report, type(None))

    def _greet(self) -> Welcome:
        """Find the last batch that the hub holds. It lacks later ones if it was restored."""
        known, size, before = 0, 1, sys.maxsize
        while True:
            with _reading(self._device) as database:  # an open cursor would hold up an erasure
                self._caller = _caller(database)
                wiped = outbox.last_wipe(database)
                numbers = outbox.receipts_before(database, before, size)
            welcome = self._link.call("hello", Hello(self._caller, (*numbers,), wiped), Welcome)
            if (known := numbers.get(welcome.known_receipt or 0, 0)) or len(numbers) < size:
                break
            size, before = MOST_RECEIPTS, min(numbers.values())
        with _reading(self._device) as database:
            missing, lost = outbox.confirmed_after(database, known)
        self._outcome.name = welcome.name
        if lost:  # told before the receipts that prove it are dropped
            self._outcome.lost = lost
            report = Report(self._caller, self._device.status(), 0, lost, None, None)
            self._link.call("report", report, type(None))
        if missing:
            self._device.perform(requests.Unconfirm(known))
        return welcome

    def _set_clock(self) -> float:
        """Date the present boot by the hub's clock if that is plausible, and return the time."""
        asked = boot_time()
        hub_time = self._link.call("time", None, float)
        answered = boot_time()
        if (own := time_against_hub(hub_time, self._device.boots(), time.time())) is not None:
            self._outcome.clock_problem = (
                f"the hub's clock says {_utc(hub_time)} and this device's {_utc(own)}, so the "
                "hub's was not used; set it, or correct the device with `egolog date now TIME`"
            )
            return own
        if answered - asked <= _SLOWEST_ANSWER_S:
            middle = (asked + answered) / 2
            anchor = Anchor(middle, hub_time - middle, "hub")
            self._device.perform(requests.DateBoot(boot_id(), anchor))
        return hub_time

    def _held(self, hold_s: float) -> dict[str, float]:
        """Return the second of each boot from which its records may be younger than the hold."""
        plan = plan_erasure(requests.EraseLast(hold_s), self._device.boots())
        return {boot: start for boot, (start, _) in plan.covered().items() if hold_s}

    def _send_log(self, welcome: Welcome, now: float) -> None:
        most = MOST_ROWS
        while True:
            held = self._held(welcome.hold_s)
            with _reading(self._device) as database:
                caller = _caller(database)
                changes, marks = outbox.unsent(database, held, welcome.is_current, most)
            changes, left_out = storable(changes)
            batch = Batch(caller, secrets.randbits(63), changes)
            if most > 1 and len(msgspec.json.encode(batch)) > MOST_BYTES:
                most //= 2
                continue
            if marks:
                self._link.call("batch", batch, type(None))
                self._device.perform(requests.Confirm(batch.receipt, now, marks))
            if left_out:
                self._outcome.notes.append(f"Left out {counted(left_out, 'malformed row')}.")
            self._outcome.records += len(changes.records)
            self._outcome.edits += len(changes.edits)
            if len(marks) < most:
                return

    def _erase_withdrawn(self) -> bool:
        """Erase what the log holds of wearers who have withdrawn, and tell whether it held any."""
        with _reading(self._device) as database:
            question = AskWithdrawals(self._caller, tuple(sources.named_wearers(database)))
        answer = self._link.call("withdrawals", question, Withdrawals)
        spans = [(erasure.timeline, (erasure.start, erasure.end)) for erasure in answer.erasures]
        with _reading(self._device) as database:
            spans += [
                (file, sources.WHOLE_FILE) for file in sources.files_of(database, answer.wearers)
            ]
        if spans:
            done = self._device.perform(requests.EraseSpans(tuple(spans), with_video=True))
            self._outcome.notes.append(f"{done} That was withdrawn or erased on the hub.")
        return bool(spans)

    def _send_video(self, hold_s: float, folders: Sequence[str]) -> None:
        held = {short(boot): start for boot, start in self._held(hold_s).items()}
        growing = (
            [list_videos([f])[-1:] for f in folders] if self._device.status().recording else []
        )

        def is_free(video: Video) -> bool:
            latest_end = video.start + LONGEST_SEGMENT_S + _SLOWEST_ANSWER_S
            return [video] not in growing and latest_end < held.get(video.boot, float("inf"))

        videos = list(filter(is_free, list_videos(folders)))
        for video in uploads.lacking(self._link, self._caller, videos):
            try:
                self._outcome.files += uploads.upload(self._link, self._caller, video.path)
            except UnreachableError:
                raise
            except EgologError as error:  # one file must not hold up all else
                self._outcome.notes.append(f"{video.path}: {error}.")
                self._outcome.failed = True

    def _hand_over(self, order: Handover, folders: Sequence[str]) -> str | None:
        """Wipe the device, or return the reason why that must wait."""
        try:
            videos = (
                list_videos({RECORD_FOLDER, TEACH_FOLDER, *folders}) if order.sync_first else []
            )
            left = uploads.lacking(self._link, self._caller, videos)
            if takes := sum(is_take(video.path) for video in left):
                raise EgologError(
                    f"the handover waits for {counted(takes, 'take')}; "
                    "send them with `egolog sync --upload`, or erase them"
                )
            if left:
                raise EgologError(
                    f"the handover waits for {counted(len(left), 'clip')} to be uploaded, once "
                    "any hold has passed and the hub has room"
                )
            done = self._device.perform(requests.Wipe(order.id, order.sync_first))
        except UnreachableError:
            raise
        except EgologError as error:
            self._outcome.notes.append(f"Paused; {error}.")
            return str(error)
        self._outcome.notes.append(done)
        self._greet()
        return None

    def _take_model(self, offer: ModelOffer) -> tuple[str, str]:
        with tempfile.TemporaryDirectory(dir=make_home_folder(), prefix=".egolog-") as folder:
            path = Path(folder, MODEL_NAME)
            self._link.download("model", Fetch(self._caller), path)
            if content_digest(path) != offer.sha256:
                raise UnreachableError("the model arrived damaged; a later sync tries again")
            try:
                installed, text = True, self._device.install(path)
            except EgologError as error:
                cause = str(error).replace(f"{path}: ", "")
                installed, text = False, f"The new model failed, and the old one stays: {cause}"
        self._outcome.notes.append(text)
        self._outcome.failed |= not installed
        return offer.id, text[:1000]


@contextmanager
def _reading(device: Device) -> Iterator[Database]:
    with connect_reader() as database:
        if database:
            yield database
            return
    device.perform(requests.Prune(0))  # any write creates the log
    with connect_reader() as database:
        assert database
        yield database


def _utc(unix_time: float) -> str:
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y-%m-%d %H:%M} UTC"


def _caller(database: Database) -> Caller:
    return Caller(read_secret(database), board_digest())
