"""Random lives of a device and its hub, against a model: nothing is lost, doubled or left behind.

EGOLOG_TEST_SEQUENCES sets how many are tried, and EGOLOG_TEST_SEED which. With
EGOLOG_TEST_SHRINK=1 a failing one is shortened, which takes minutes.

Every file and boot is four slots long, with at most one found event in the middle of each. All
erasures and assignments begin and end between slots, so the model needs no arithmetic of spans.
"""

import asyncio
import functools
import itertools
import os
import re
import shutil
import tempfile
import uuid
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import methodcaller
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest
import typer
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from msgspec.structs import replace

from egolog.commands import main
from egolog.log.live import LiveLog
from egolog.log.queries import EVERYONE, Selection, select
from egolog.log.store import EventLog
from egolog.schema.boots import Anchor
from egolog.schema.edits import EditRequest
from egolog.schema.events import Coverage, Event
from egolog.schema.records import RECORD_KINDS, found_record
from egolog.util.digests import content_digest
from egolog_hub.diaries.local import LocalDiaries
from egolog_hub.diaries.on_hub import HubDiaries
from egolog_hub.store.database import Writer
from egolog_hub.sync_api import sync_router
from egolog_hub.web import make_app
from hubbing import Hub, live
from logbook import log_run

SEQUENCES = int(os.environ.get("EGOLOG_TEST_SEQUENCES", "30"))
SEED = int(os.environ.get("EGOLOG_TEST_SEED", "0"))
SHRINKS = bool(os.environ.get("EGOLOG_TEST_SHRINK"))

EPOCH, STEP_S, SLOT_S, SLOTS = 1_800_000_000, 10_000, 1000, range(4)
FINDS = {"m1": {0, 1, 2}, "m2": {1, 2, 3}}  # the slots in which each model finds an event
WEARERS = ("ann", "bob", "cy", "dee")  # cy also wears another device
OTHER_BOOT = str(uuid.UUID(int=2**100))  # of that device
MARKER = re.compile(rb"mark-[a-z0-9-]+?-end")


def marker(*words):
    return "-".join(["mark", *map(str, words), "end"])


# The model, which uses nothing of egolog.


@dataclass(frozen=True)
class Footage:
    name: str
    id: str  # a file's digest or a boot's id
    start: int | None
    is_file: bool

    def label(self, slot):
        return marker("found", self.name, slot)


@dataclass
class Edit:
    id: str
    slot: int
    event: str  # the label that the event had at first
    label: str | None  # None deletes it
    undone: bool = False


@dataclass
class Copy:
    """What a device's log, or the hub's copy of that log, holds of one file or boot."""

    footage: Footage
    log: int  # how often the device had been wiped
    found: set = field(default_factory=set)
    slots: set = field(default_factory=lambda: set(SLOTS))  # those that are not erased
    replaced: set = field(default_factory=set)  # slots that a later copy has taken over
    named: str | None = None  # by --wearer
    erased_as: set = field(default_factory=set)  # each slot that a person erased, with `named` then
    paths: set = field(default_factory=set)
    edits: list = field(default_factory=list)
    hub_edits: list = field(default_factory=list)
    arrived: int | None = None

    def in_force(self):
        return [e for e in self.edits + self.hub_edits if not e.undone and e.slot in self.slots]

    def events(self):
        """Each event's slot and present label, by its first label."""
        labels = {self.footage.label(n): (n, self.footage.label(n)) for n in self.found}
        labels |= {edit.event: (edit.slot, edit.label) for edit in self.in_force()}
        return {key: (n, label) for key, (n, label) in labels.items() if label and n in self.slots}

    def rows(self, wearer_at):
        shown = [*self.events().values(), *((slot, "watching") for slot in self.slots)]
        return [(self.footage.id, n, label, wearer_at(n) or "") for n, label in shown]

    def markers(self):
        """All that may be stored of it."""
        own = {self.footage.label(slot) for slot in self.slots}
        own |= {edit.label for edit in self.edits + self.hub_edits if edit.slot in self.slots}
        return own | {name for p in self.paths if self.slots for name in (p.stem, p.parent.name)}


class Model:
    def __init__(self):
        self.device, self.hub = {}, {}  # copies: by footage, and by log and footage
        self.erased = set()  # each file and slot that the device must never log again
        self.assignments, self.withdrawn = {}, set()
        self.wipes = [0]  # when each log began
        self.handover = []  # the next wearer, if one waits

    def worn_by(self, time, log=-1):
        """A log is never the wearer's who came before or after it, whatever its dates."""
        began, ended = [*self.wipes, float("inf")][log % len(self.wipes) :][:2]
        starts = [t for t in self.assignments if t <= max(time, began) and t < ended]
        return self.assignments[max(starts)] if starts else None

    def assigned(self, copy, slot):
        start = copy.footage.start
        return self.worn_by(copy.arrived if start is None else start + slot * SLOT_S, copy.log)

    def owner(self, copy, slot):
        return copy.named or self.assigned(copy, slot)

    def speaks_for(self, copy, slot):
        """The wearers for whom a copy has the last word on a slot: its owner, and who erased it."""
        names = {name for n, name in copy.erased_as if n == slot}
        names |= {copy.named} if copy.slots else set()
        return {name or self.assigned(copy, slot) for name in names}

    def shown_wearer(self, copy, slot):
        is_foreign = copy.named == "cy" and "cy" not in self.assignments.values()
        return None if is_foreign else self.owner(copy, slot)

    def log(self, footage, found):
        copy = self.device.setdefault(footage, Copy(footage, len(self.wipes) - 1))
        copy.found = found
        copy.slots -= {slot for slot in SLOTS if (footage, slot) in self.erased}
        return copy

    def erase(self, is_hit, by_hub=False):
        for footage, copy in self.device.items():
            slots = {slot for slot in SLOTS if copy.slots and is_hit(copy, slot)}
            copy.erased_as |= {(slot, copy.named) for slot in slots if not by_hub}
            copy.slots -= slots
            self.erased |= {(footage, slot) for slot in slots}

    def erase_between(self, since, until):
        self.erase(lambda c, n: c.footage.start and since <= c.footage.start + n * SLOT_S < until)

    def assign(self, wearer, now, since):
        if since is None and self.assignments and wearer == self.worn_by(now):
            return
        self.assignments[since or (now if self.assignments else 0)] = wearer
        if since is None and self.handover == [None]:
            self.handover = [wearer]
        self.replace_copies()

    def withdraw(self, wearer, now):
        self.withdrawn.add(wearer)
        self.drop_withdrawn()
        worn = {name for start, name in self.assignments.items() if start >= self.wipes[-1]}
        wipes = wearer in worn and self.worn_by(now) in (wearer, None)
        if self.handover == [wearer] or (wipes and not self.handover):
            self.handover = [None]

    def drop_withdrawn(self):
        for copy in self.hub.values():
            copy.slots -= {n for n in SLOTS if self.owner(copy, n) in self.withdrawn}

    def sync(self, now):
        for footage, own in self.device.items():
            if (copy := self.hub.get((own.log, footage))) is None:
                copy = Copy(footage, own.log, arrived=now)
                copy.slots -= self.erased_on_hub(footage)  # also by a withdrawal
                self.hub[own.log, footage] = copy
            copy.found, copy.named, copy.paths = own.found, own.named, copy.paths | own.paths
            edits = {edit.id: edit for edit in copy.edits}
            for edit in deepcopy(own.edits):
                edits.setdefault(edit.id, edit).undone |= edit.undone
            copy.edits = [*edits.values()]
            copy.slots &= own.slots
            copy.erased_as |= own.erased_as
        self.drop_withdrawn()
        self.replace_copies()
        self.erase(lambda c, slot: slot not in self.hub[c.log, c.footage].slots, by_hub=True)
        if self.handover:
            self.device, self.assignments[now] = {}, self.handover.pop()
            self.wipes.append(now)

    def erased_on_hub(self, footage):
        copies = [copy for copy in self.hub.values() if copy.footage == footage]
        return {n for copy in copies for n in SLOTS if n not in copy.slots | copy.replaced}

    def replace_copies(self):
        """No wearer has a slot twice: a later log's copy takes its place, and its edits."""
        for old, new in itertools.combinations(self.hub.values(), 2):
            if old.footage == new.footage:
                same = {n for n in old.slots if self.owner(old, n) in self.speaks_for(new, n)}
                new.edits[:0] = [edit for edit in old.edits if edit.slot in same]
                new.hub_edits[:0] = [edit for edit in old.hub_edits if edit.slot in same]
                old.slots -= same
                old.replaced |= same


# The real thing.


class Home(Hub):
    @contextmanager
    def here(self):
        """As a `Machine` does, but without copying the whole environment each time."""
        with pytest.MonkeyPatch.context() as changes:
            changes.setenv("EGOLOG_HOME", str(self.home))
            yield


class World(ExitStack):
    """A device and a hub in this process, on a clock that the test sets."""

    def __init__(self, folder):
        super().__init__()
        self.device, self.hub = Home(folder / "device"), Home(folder / "hub")
        self.now = self.booted = EPOCH
        self.boot = str(uuid.UUID(int=0))
        self.loop = self.enter_context(asyncio.Runner())
        client = functools.partial(httpx.Client, transport=httpx.MockTransport(self._answer))
        for name, stand_in in {
            "time.time": lambda: float(self.now),
            "time.clock_gettime": lambda _: float(self.now - self.booted),
            "egolog.log.clock.Clock.is_synchronised": lambda _: True,
            "egolog.log.clock.boot_id": lambda: self.boot,
            "egolog.sync.session.boot_id": lambda: self.boot,
            "httpx.Client": client,
        }.items():
            self.enter_context(patch(name, stand_in))
        self.server = self.enter_context(ExitStack())
        self.serve()

    def serve(self):
        with self.hub.here():
            self.writer, app = self.server.enter_context(closing(Writer())), make_app()
        app.include_router(sync_router(self.writer))
        self.api = httpx.ASGITransport(app)

    def _answer(self, request):
        async def ask():
            response = await self.api.handle_async_request(request)
            return httpx.Response(response.status_code, content=await response.aread())

        with self.hub.here():
            return self.loop.run(ask())

    def side(self, on_hub):
        return (self.hub, HubDiaries(self.writer)) if on_hub else (self.device, LocalDiaries())

    def entries(self, on_hub):
        machine, diaries = self.side(on_hub)
        with machine.here(), diaries.reading() as database:
            return list(select(database, EVERYONE, Selection(RECORD_KINDS)))

    def rows(self, on_hub):
        """A row for each slot whose middle a record covers."""
        return sorted(
            (record.timeline, slot, record.label, record.wearer or "")
            for record, *_ in self.entries(on_hub)
            for slot in SLOTS
            if record.span[0] < (slot + 0.5) * SLOT_S < record.span[1]
        )


def middle(slot):
    return (slot + 0.4) * SLOT_S, (slot + 0.6) * SLOT_S


def findings(footage, model):
    events = [Event("object", footage.label(slot), *middle(slot), 0.9) for slot in FINDS[model]]
    return events, [Coverage("watching", 0, len(SLOTS) * SLOT_S)]


def iso(unix_time):
    return datetime.fromtimestamp(unix_time, UTC).isoformat()


def pick(choices, number):
    return choices[-1 - number % len(choices)]


def step(**strategies):
    """A rule that takes time, and after which the device may sync."""

    def decorate(method):
        @functools.wraps(method)
        def timed(self, then_sync, **arguments):
            self.world.now += STEP_S
            method(self, **arguments)
            if then_sync:
                self.sync()

        del timed.__wrapped__
        return rule(then_sync=st.booleans(), **strategies)(timed)

    return decorate


numbers, models = st.integers(0, 23), st.sampled_from(sorted(FINDS))
wearers, folders = st.sampled_from([None, *WEARERS]), st.sampled_from("abc")


class Lifecycle(RuleBasedStateMachine):
    def __init__(self, prepared):
        super().__init__()
        self.folder = shutil.copytree(prepared, prepared.with_name("sequence"))
        self.world, self.model, self.count = World(self.folder), Model(), itertools.count()
        self.device, self.hub = self.world.device, self.world.hub
        self.files, self.times, self.backups = {}, [EPOCH], []  # files are by their paths
        self.is_behind = False  # the hub was restored, and the device has not synced since

    def teardown(self):
        self.world.close()
        shutil.rmtree(self.folder)

    def footage(self, name, timeline, start, is_file):
        self.times += [start + slot * SLOT_S for slot in SLOTS if start]
        return Footage(name, timeline, start, is_file)

    def place(self, name, folder):
        path = self.folder / marker("folder", folder) / f"{marker('file', name)}.mp4"
        path.parent.mkdir(exist_ok=True)
        path.write_text(name)
        return path

    def log_file(self, path, model, wearer):
        footage = self.files[path]
        events, coverage = findings(footage, model)
        given = {"source": path, "content": footage.id, "model": model, "wearer": wearer}
        if footage.start:
            given |= {"start": datetime.fromtimestamp(footage.start, UTC), "clock": "manual"}
        with self.device.here():
            log_run(*events, coverage=coverage, **given)
        copy = self.model.log(footage, FINDS[model])
        copy.named = wearer or copy.named
        copy.paths.add(path)
        if copy.log and copy.slots & self.model.erased_on_hub(footage):
            self.sync()  # until then, the device may or may not know of that withdrawal

    @initialize(wearer=wearers)
    def begin(self, wearer):
        if wearer:
            self.assign(then_sync=False, wearer=wearer, since=None)
        self.run_new_file(then_sync=False, folder="a", age=0, wearer=None)

    @step(folder=folders, age=st.sampled_from([0, 100, None]), wearer=wearers)
    def run_new_file(self, folder, age, wearer):
        path = self.place(name := f"f{next(self.count)}", folder)
        start = None if age is None else self.world.now - (2 * age + 1) * STEP_S // 2
        self.files[path] = self.footage(name, content_digest(path), start, is_file=True)
        self.log_file(path, "m1", wearer)

    @step(number=numbers, model=models, wearer=st.none() | wearers)
    def run_again(self, number, model, wearer):
        self.log_file(pick([*self.files], number), model, wearer)

    @step(number=numbers, folder=folders, move=st.booleans(), run=st.booleans())
    def copy_file(self, number, folder, move, run):
        footage = self.files[path := pick([*self.files], number)]
        if move:
            path.unlink()
            del self.files[path]
        self.files[path := self.place(footage.name, folder)] = footage
        if run:
            self.log_file(path, "m1", None)

    @step()
    def wear(self):
        world, number = self.world, next(self.count)
        world.boot, world.booted = str(uuid.UUID(int=number + 1)), world.now - STEP_S // 2
        footage = self.footage(f"b{number}", world.boot, world.booted, is_file=False)
        found = itertools.chain(*findings(footage, "m1"))
        records = [found_record(item, "m1", boot_id=world.boot) for item in found]
        with self.device.here(), EventLog.open_for_writing() as log:
            present = LiveLog(log.writer, world.boot)
            present.anchor(Anchor(0, world.booted, "ntp"))
            present.write([replace(r, id=uuid.uuid4().hex) for r in records], len(SLOTS) * SLOT_S)
        self.model.log(footage, FINDS["m1"])

    def editable(self, on_hub):
        """The copies that a person can edit, each with the real diary's entries for it."""
        copies = (self.model.hub if on_hub else self.model.device).values()
        if on_hub and self.is_behind:
            return []
        lines = {}
        for entry in self.world.entries(on_hub):
            lines.setdefault((entry.record.timeline, entry.timeline_id), []).append(entry)
        return [
            (copy, entries)
            for copy in copies
            for (timeline, _), entries in lines.items()
            if timeline == copy.footage.id and self.is_shown_by(copy, entries, on_hub)
        ]

    def is_shown_by(self, copy, entries, on_hub):
        slot = int(entries[0].record.span[1] - 0.1 * SLOT_S) // SLOT_S
        wearer = entries[0].record.wearer
        return slot in copy.slots and (not on_hub or self.model.shown_wearer(copy, slot) == wearer)

    @step(on_hub=st.booleans(), action=st.sampled_from(["relabel", "delete", "add"]), n=numbers)
    def edit(self, on_hub, action, n):
        events = [
            (copy, event, slot, entry)
            for copy, entries in self.editable(on_hub)
            for event, (slot, label) in copy.events().items()
            for entry in entries
            if entry.record.label == label
        ]
        if not events:
            return
        copy, event, slot, entry = pick(events, n)
        label = None if action == "delete" else marker("typed", next(self.count))
        request = EditRequest(action=action, timeline_id=entry.timeline_id, author="a", label=label)
        if action == "add":
            event, request = label, replace(request, start=middle(slot)[0], end=middle(slot)[1])
        else:
            request = replace(request, event_id=entry.record.id)
        machine, diaries = self.world.side(on_hub)
        with machine.here():
            edit = Edit(diaries.edit(EVERYONE, request), slot, event, label)
        (copy.hub_edits if on_hub else copy.edits).append(edit)

    @step(on_hub=st.booleans(), number=numbers)
    def undo(self, on_hub, number):
        latest = [
            (entries[0].timeline_id, edit)
            for copy, entries in self.editable(on_hub)
            for edit in {edit.event: edit for edit in copy.in_force()}.values()
        ]
        if latest:
            (line, edit), (machine, diaries) = pick(latest, number), self.world.side(on_hub)
            with machine.here():
                diaries.undo(EVERYONE, line, edit.id, "a")
            edit.undone = True

    @step(number=numbers, folder=st.none() | folders)
    def erase_source(self, number, folder):
        path = self.folder / marker("folder", folder) if folder else pick([*self.files], number)

        def is_there(copy, _=None):
            lying = {place for place, footage in self.files.items() if footage == copy.footage}
            return any(place.is_relative_to(path) for place in copy.paths | lying)

        done = self.device.cli("erase", "--source", path, "--yes")
        if any(copy.slots and is_there(copy) for copy in self.model.device.values()):
            assert done.returncode == 0, done.stderr
        self.model.erase(is_there)

    @step(number=numbers, slots=st.sampled_from([1, 2, 12, "--since", "--until", "--last"]))
    def erase_time(self, number, slots):
        time, now = pick(self.times, number), self.world.now
        if slots == "--last":
            words, span = (slots, f"{now - time}s"), (time, now)
        elif isinstance(slots, str):
            words, span = (slots, iso(time)), ((time, now) if slots == "--since" else (0, time))
        else:
            span = time, time + slots * SLOT_S
            words = "--since", iso(span[0]), "--until", iso(span[1])
        done = self.device.cli("erase", *words, "--yes")
        assert done.returncode == 0, done.stderr
        if any(copy.slots and not copy.footage.start for copy in self.model.device.values()):
            assert "undated" in done.stdout + done.stderr
        self.model.erase_between(*span)

    @precondition(lambda self: len(self.model.device) > 1)
    @step()
    def erase_all(self):
        self.device("erase", "--all", "--yes")
        self.model.erase(lambda copy, slot: True)

    @rule()
    def sync(self):
        self.world.now += STEP_S
        self.device("sync")
        self.model.sync(self.world.now)
        self.is_behind = False

    @step(wearer=wearers, since=st.none() | numbers)
    def assign(self, wearer, since):
        if wearer not in self.model.withdrawn:
            since = None if since is None else pick(self.times, since)
            options = ["--from", iso(since)] if since else []
            self.hub("hub", "assign", "pi", *filter(None, [wearer]), *options)
            self.model.assign(wearer, self.world.now, since)

    @step(wearer=wearers)
    def hand_over(self, wearer):
        if wearer not in self.model.withdrawn:
            self.hub("hub", "handover", "pi", *filter(None, [wearer]))
            self.model.handover = [wearer]

    @step(number=numbers)
    def withdraw(self, number):
        model = self.model
        named = [copy.named for copy in model.hub.values() if copy.slots and not self.is_behind]
        known = {"cy", *model.assignments.values(), *model.handover, *named} - {None}
        self.hub("hub", "withdraw", wearer := pick(sorted(known), number), "--yes")
        model.withdraw(wearer, self.world.now)

    @step()
    def back_up(self):
        self.backups.append(self.folder / f"backup-{len(self.backups)}")
        self.hub("hub", "backup", self.backups[-1])

    @precondition(lambda self: self.backups)
    @step(number=numbers)
    def restore(self, number):
        """This changes nothing in the model: what the device still has is merely late."""
        self.world.server.close()
        self.hub("hub", "restore", pick(self.backups, number))
        self.world.serve()
        self.is_behind = True

    @invariant()
    def the_device_shows_what_it_should(self):
        copies = self.model.device.values()
        expected = [row for copy in copies for row in copy.rows(lambda _, c=copy: c.named)]
        assert self.world.rows(on_hub=False) == sorted(expected)

    @invariant()
    def the_hub_shows_what_it_should(self):
        model = self.model
        late = {footage.id for footage in model.device if self.is_behind}
        expected = [
            row
            for copy in model.hub.values()
            for row in copy.rows(functools.partial(model.shown_wearer, copy))
        ]
        if "cy" not in model.withdrawn:
            expected += [(OTHER_BOOT, 0, "mug", "cy"), (OTHER_BOOT, 0, "watching", "cy")]
        shown = [row for row in self.world.rows(on_hub=True) if row[0] not in late]
        assert shown == sorted(row for row in expected if row[0] not in late)

    @invariant()
    def nothing_erased_is_in_any_file(self):
        for machine, copies in ((self.device, self.model.device), (self.hub, self.model.hub)):
            kept = set().union(*(copy.markers() for copy in copies.values()))
            for path in machine.home.rglob("*"):
                content = bytes(path) + (path.read_bytes() if path.is_file() else b"")
                left = {found.decode() for found in MARKER.findall(content)} - kept
                assert not left, f"{path.relative_to(self.folder)} still holds {sorted(left)}"


@pytest.fixture(scope="module")
def prepared():
    """A folder with the homes of a device and its hub, which each sequence copies."""
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with (
        # Building the command line's parser anew for each command would take most of the time.
        patch.object(main, "_build_app", functools.cache(main._build_app)),
        patch.object(typer.main, "get_command", functools.cache(typer.main.get_command)),
        tempfile.TemporaryDirectory(dir=in_memory) as folder,
    ):
        with World(homes := Path(folder, "prepared")) as world:
            world.hub.pair("device", "pi")
            other = world.hub.pair("other", "other", "--wearer", "cy")
            live(other, ["mug"], EPOCH - STEP_S, OTHER_BOOT, start=SLOT_S // 2 - 2)
            other("sync")
        shutil.rmtree(other.home)
        yield homes


def test_nothing_is_lost_doubled_or_left_behind(prepared):
    run_state_machine_as_test(
        seed(SEED)(lambda: Lifecycle(prepared)),
        settings=settings(
            max_examples=SEQUENCES,
            stateful_step_count=16,
            deadline=None,
            database=None,
            report_multiple_bugs=False,
            phases=[Phase.generate, Phase.shrink] if SHRINKS else [Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )


# Lives that chance seldom finds. Each begins with one dated file, on a device that ann wears.


def do(rule_name, **arguments):
    return methodcaller(rule_name, then_sync=False, **arguments)


def rerun(wearer=None, model="m2"):
    return do("run_again", number=0, model=model, wearer=wearer)


def relabel(on_hub):
    return do("edit", on_hub=on_hub, action="relabel", n=0)


def pass_to(wearer):
    return do("hand_over", wearer=wearer), SYNC


def backdate(wearer, slot):
    return do("assign", wearer=wearer, since=SLOTS[-1] - slot)


SYNC, BACK_UP, RESTORE = methodcaller("sync"), do("back_up"), do("restore", number=0)
ERASE_FILE = do("erase_source", number=0, folder=None)
ERASE_SLOT = do("erase_time", number=1, slots=1)
WITHDRAW_ANN, WITHDRAW_CY = do("withdraw", number=-1), do("withdraw", number=0)  # first and last
EDITED = relabel(on_hub=False), SYNC
TWO_RUNS = *EDITED, *pass_to("bob"), rerun(), SYNC

LIVES = {
    "a rerun takes over edits": (*EDITED, *pass_to("ann"), rerun(), SYNC, ERASE_FILE),
    "a rerun leaves another's edits": (*EDITED, backdate("bob", 2), *pass_to("ann"), rerun()),
    "both runs are edited": (
        *(SYNC, relabel(on_hub=True), *pass_to("ann")),
        *(rerun(model="m1"), relabel(on_hub=False)),
    ),
    "an unsent rerun is erased": (*EDITED, *pass_to("ann"), rerun(), ERASE_FILE),
    "a named rerun is erased": (*EDITED, *pass_to("bob"), rerun("ann"), ERASE_FILE),
    "an erased rerun is renamed": (*pass_to("ann"), rerun(), ERASE_FILE, rerun("bob")),
    "another's erased rerun is renamed": (*pass_to("bob"), rerun(), ERASE_FILE, rerun("ann")),
    "an erasure outlasts two wipes": (ERASE_SLOT, *pass_to("bob"), *pass_to("ann"), rerun()),
    "another's wearer has a rerun": (rerun("cy"), *pass_to("bob"), rerun("cy")),
    "an assignment joins two runs": (*TWO_RUNS, backdate("bob", 0)),
    "an assignment meets an erasure": (
        *(*TWO_RUNS, BACK_UP, ERASE_FILE, SYNC),
        *(RESTORE, backdate("bob", 0)),
    ),
    "a withdrawal follows a rerun": (*TWO_RUNS, WITHDRAW_ANN),
    "a withdrawn file is run again": (
        *(backdate("bob", 2), ERASE_SLOT, *pass_to("bob")),
        *(SYNC, WITHDRAW_ANN, rerun()),
    ),
    "a withdrawal spares another's file": (rerun("bob"), WITHDRAW_ANN),
    "a withdrawal spares another's boot": (do("wear"), backdate("bob", 2), WITHDRAW_ANN),
    "a withdrawal follows a restore": (BACK_UP, *EDITED, RESTORE, WITHDRAW_ANN),
    "a restored file was renamed": (SYNC, BACK_UP, rerun("cy"), SYNC, RESTORE, WITHDRAW_CY),
    "a restore follows a rerun": (*EDITED, BACK_UP, *pass_to("ann"), rerun(), SYNC, RESTORE),
}


@pytest.mark.parametrize("steps", LIVES.values(), ids=LIVES)
def test_a_life_that_chance_seldom_finds(prepared, steps):
    life = Lifecycle(prepared)
    try:
        for take_step in (methodcaller("begin", wearer="ann"), *steps, SYNC):
            take_step(life)
            life.the_device_shows_what_it_should()
            life.the_hub_shows_what_it_should()
            life.nothing_erased_is_in_any_file()
    finally:
        life.teardown()
