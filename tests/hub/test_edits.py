"""One suite of edits, run against a device's log and against a hub."""

import csv
import io
import random
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest
from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log import queries
from egolog.log.editing import StaleViewError
from egolog.log.live import LiveLog
from egolog.log.parts import LoggedPart
from egolog.log.queries import EVERYONE, MissingError, Scope, Selection
from egolog.log.store import EventLog
from egolog.schema.boots import Anchor
from egolog.schema.edits import EditRequest
from egolog.schema.events import Coverage, Event
from egolog.schema.records import found_record
from egolog.util.digests import content_digest
from egolog_hub.diaries.local import LocalDiaries
from egolog_hub.diaries.on_hub import HubDiaries
from egolog_hub.exports.corrections import correction_rows
from egolog_hub.pages import views
from egolog_hub.store.importing import import_log
from hubbing import Machine, signed_in, viewed
from logbook import KETTLE, MUG, TEA, log_run

MONDAY = datetime(2026, 3, 2, 8, tzinfo=UTC)


def thing(label, start, end):
    return Event("object", label, start, end, 0.8)


class Store:
    """Footage is always run on the device. Edits are made there, or on a hub that imports it."""

    def __init__(self, folder, on_hub):
        self.device = Machine(folder / "device")
        self.machine = Machine(folder / "hub") if on_hub else self.device
        self.diaries = HubDiaries() if on_hub else LocalDiaries()
        self.prefix = ("hub",) * on_hub

    def write(self, change):
        with self.device.here(), EventLog.open_for_writing() as log:
            change(log)
        self.sync()

    def sync(self):
        if self.prefix:
            with self.machine.here():
                import_log(self.device.home / "log.sqlite", "pi")

    def run(self, *events, day=0, **more):
        more = {"content": f"c{day}", "wearer": "p01", "clock": "manual"} | more
        with self.device.here():
            log_run(*events, start=MONDAY + timedelta(day), **more)
        self.sync()

    def read(self, query, *values, scope=EVERYONE):
        with self.machine.here(), self.diaries.reading() as database:
            found = query(database, scope, *values)
            return list(found) if hasattr(found, "__next__") else found

    def entries(self, *kinds):
        return self.read(queries.select, Selection(kinds or ("object", "activity")))

    def spans(self):
        return [(entry.record.label, *entry.record.span) for entry in self.entries()]

    def find(self, label, place=0):
        return [entry for entry in self.entries() if entry.record.label == label][place]

    def edit(self, action, entry=None, scope=EVERYONE, **fields):
        """Edit an event, given as an entry or a label, and return what `undo` needs."""
        entry = self.find(entry) if isinstance(entry, str) else entry
        line = (entry or self.entries("coverage")[0]).timeline_id
        where = {"event_id": entry.record.id, "seen": entry.version} if entry else {}
        request = EditRequest(action=action, timeline_id=line, author="ann", **where, **fields)
        with self.machine.here():
            return line, self.diaries.edit(scope, request)

    def undo(self, done, scope=EVERYONE):
        with self.machine.here():
            self.diaries.undo(scope, *done, "bo")

    def rows(self, *words):
        return self.machine.rows(*self.prefix, *words)

    def counts(self, label, *options):
        rows = self.rows("export", "summary", *options)
        return [row["count"] for row in rows if row["label"] == label]


@pytest.fixture(params=["log", "hub"])
def store(request, tmp_path):
    return Store(tmp_path, request.param == "hub")


@pytest.mark.parametrize(
    ("action", "fields", "expected"),
    [
        ("confirm", {}, ("object", "mug", 30, 40)),
        ("relabel", {"label": "cup"}, ("object", "cup", 30, 40)),
        ("relabel", {"label": "sip", "kind": "activity"}, ("activity", "sip", 30, 40)),
        ("retime", {"start": 28, "end": 70}, ("object", "mug", 28, 70)),
        ("add", {"label": "pills", "start": 80, "end": 90}, ("object", "pills", 80, 90)),
        ("delete", {}, None),
    ],
)
def test_each_edit_has_an_author_outlasts_a_new_model_and_can_be_undone(
    store, action, fields, expected
):
    def edited():
        records = [entry.record for entry in store.entries() if entry.record.corrected]
        assert all(r.unix_start == MONDAY.timestamp() + r.span[0] for r in records)
        assert all(r.wearer == "p01" for r in records)
        return [(r.kind, r.label, *r.span) for r in records]

    store.run(KETTLE, MUG)
    started = time.time()
    done = store.edit(action, None if action == "add" else "mug", **fields)
    before = store.spans()
    assert edited() == [expected] * bool(expected)
    store.run(KETTLE, MUG if action == "add" else thing("mug", 29, 41), model="m2")
    assert (edited(), store.spans()) == ([expected] * bool(expected), before)
    store.run(KETTLE, MUG, model="m3")
    store.undo(done)
    store.undo(done)
    assert (edited(), store.spans()) == ([], [("kettle", 5, 15), ("mug", 30, 40)])
    (edit,) = store.read(queries.edits_of, done[0])
    assert (edit.action, edit.author, edit.undone_by) == (action, "ann", "bo")
    assert started <= edit.time <= edit.undone_at <= time.time()


def test_relabelling_there_and_back_loses_nothing_and_teaches_nothing_false(store, toy):
    found = thing("spoon", 1, 11), thing("coffee", 3, 5), thing("coffee", 7, 9)
    store.run(*found, source=toy.video, content=content_digest(toy.video))
    before = store.spans()
    store.edit("relabel", "spoon", label="coffee")
    assert store.spans() == [("coffee", 1, 11)]
    store.edit("relabel", "coffee", label="spoon")
    assert store.spans() == before
    rows = store.read(lambda database, scope: correction_rows(store.diaries, database, scope))
    assert [row[1:3] for row in rows if row[3] == "reviewed"] == [(1, 3), (5, 7), (9, 11)]


def test_events_that_touch_count_apart_and_those_that_overlap_count_once(store):
    verbs = zip(("scoop", "pour", "scoop"), pairwise((1.1, 3.3, 5.7, 9.9)), strict=True)
    store.run(*(Event("activity", label, *span, 0.9) for label, span in verbs))
    store.edit("relabel", "pour", label="scoop")
    assert store.counts("scoop") == [len(store.entries())] == [3]
    store.run(Event("activity", "scoop", 2, 3, 0.9), content="another")
    assert store.counts("scoop") == [3]
    assert store.read(views.day_view, MONDAY.date(), None).sheet.counts["activity"] == 3
    week = store.read(views.week_view, MONDAY.date())
    assert week.totals[MONDAY.date()].counts["activity", "scoop"] == 3


@pytest.mark.parametrize("classes", [(), [("object", "mug")]])
def test_true_zeros_stay_when_every_event_is_confirmed(store, classes):
    store.run(MUG, classes=classes)
    store.run(day=1, classes=classes)
    store.edit("confirm", "mug")
    assert store.counts("mug") == [1, 0]


def test_the_summary_knows_what_each_model_looked_for(store):
    coverage = [Coverage("watching", 0, 70), Coverage("unfamiliar", 70, 100)]
    store.run(MUG, classes=[("object", "mug"), ("object", "pills")], coverage=coverage)
    store.run(day=1, model="m2", classes=[("object", "mug")])
    assert (store.counts("pills"), store.counts("mug")) == ([0, None], [1, 0])
    rows = [row for row in store.rows("export", "summary") if row["label"] == "mug"]
    assert [(row["unfamiliar_s"], row["models"]) for row in rows] == [(30, ["m1"]), (0, ["m2"])]


def test_nothing_of_one_wearer_is_read_or_changed_in_anothers_scope(store):
    store.run(KETTLE, MUG)
    store.run(MUG, content="other", wearer="p02")
    mine = next(entry for entry in store.entries() if entry.record.label == "kettle")
    done = store.edit("relabel", mine, label="insulin")
    assert {r["wearer"] for r in store.rows("export", "summary") if r["label"] == "insulin"} == {
        "p01"
    }
    other, line = Scope(frozenset(["p02"])), mine.timeline_id
    reads = {
        queries.select: [Selection()],
        queries.between: [0, 1e10],
        queries.search: ["", 99, 0],
        queries.edits_of: [line],
        queries.people: [],
        queries.vocabulary: [],
    }
    for query, values in reads.items():
        for scope, expected in ((other, False), (other.only(["p01"]), False), (EVERYONE, True)):
            text = repr(store.read(query, *values, scope=scope))
            assert ("insulin" in text or "p01" in text) == expected, query
    assert store.read(queries.corrected_timelines, scope=other) == []
    for attempt in (
        lambda: store.read(queries.on_timeline, line, scope=other),
        lambda: store.edit("delete", "insulin", scope=other),
        lambda: store.undo(done, other),
    ):
        with pytest.raises(MissingError):
            attempt()


def test_an_edit_made_on_a_stale_view_is_refused(store):
    store.run(MUG)
    shown = store.find("mug")
    first = store.edit("relabel", shown, label="pills")
    with pytest.raises(StaleViewError, match="has changed"):
        store.edit("confirm", shown)
    shown = store.find("pills")
    store.edit("retime", shown, end=50)
    with pytest.raises(StaleViewError):
        store.edit("confirm", shown)
    with pytest.raises(StaleViewError, match="later edit first"):
        store.undo(first)
    assert store.spans() == [("pills", 30, 50)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"start": 40, "end": 30}, "cannot last"),
        ({"start": 40, "end": 40}, "must end after"),
        ({"start": 90, "end": 101}, "outside what was recorded"),
        ({"start": 55, "end": 80}, "erased"),
        ({"start": 1, "end": 2, "label": "None"}, "no label"),
    ],
)
def test_impossible_events_are_refused(store, fields, cause):
    store.run(MUG)
    store.write(lambda log: log.erase_span("c0", 60, 70))
    with pytest.raises(EgologError, match=cause):
        store.edit("add", **{"label": "pills"} | fields)
    assert store.spans() == [("mug", 30, 40)]


@pytest.mark.parametrize(
    ("action", "fields", "expected"),
    [
        ("relabel", {"label": "cup"}, [("cup", 5, 90)]),
        ("delete", {}, []),
        ("retime", {"start": 4, "end": 8}, [("mug", 4, 8)]),
    ],
)
def test_an_edit_holds_while_its_event_grows(store, action, fields, expected):
    boot, ids = str(uuid.uuid4()), (uuid.uuid4().hex, uuid.uuid4().hex)

    def grow(log, end):
        live, found = (
            LiveLog(log.writer, boot),
            (thing("mug", 5, end), Coverage("watching", 0, end)),
        )
        live.anchor(Anchor(0, MONDAY.timestamp(), "ntp"))
        records = (found_record(item, "m1", boot_id=boot) for item in found)
        live.write([replace(r, id=name) for r, name in zip(records, ids, strict=True)], end)

    store.write(lambda log: grow(log, 10))
    shown = store.find("mug")
    store.write(lambda log: grow(log, 20))  # which does not make the view stale
    done = store.edit(action, shown, **fields)
    store.write(lambda log: grow(log, 90))
    assert store.spans() == expected
    store.undo(done)
    assert store.spans() == [("mug", 5, 90)]


def test_an_erasure_destroys_edits_undone_ones_too_and_splits_those_that_go_on(store):
    store.run(TEA, KETTLE, MUG)
    store.undo(store.edit("relabel", "mug", label="hushed one"))
    store.edit("relabel", "mug", label="hushed two")
    store.edit("add", label="hushed three", start=32, end=36)
    store.edit("relabel", "making tea", label="making soup")
    store.write(lambda log: log.erase_span("c0", 30, 40))
    expected = [("making soup", 0, 30), ("kettle", 5, 15), ("making soup", 40, 60)]
    assert store.spans() == expected
    assert b"hushed " not in store.machine.stored_bytes()
    store.run(TEA, KETTLE, MUG, model="m2")
    assert store.spans() == expected
    later = store.find("making soup", 1)
    store.undo((later.timeline_id, later.last_edit))
    assert [label for label, *_ in store.spans()] == ["making soup", "kettle", "making tea"]


def test_an_edit_reaches_across_the_files_of_one_recording(store):
    parts = [LoggedPart(Path(f"{n}.jpg"), f"photo{n}", 30.0 * n) for n in range(5)]

    def run(model, *events):
        found = [*events, Coverage("watching", 0, 150)]
        store.write(lambda log: log.replace_parts(parts, model, found, MONDAY, "manual"))

    def seconds():
        return [(r["label"], r["start"][14:19], r["duration_s"]) for r in store.rows("events")]

    run("m1", thing("mug", 30, 120))
    store.edit("relabel", "mug", label="cup")
    run("m2", thing("mug", 60, 120))
    assert seconds() == [("cup", "00:30", 90)]
    store.edit("retime", "cup", start=-30)
    assert seconds() == [("cup", "00:00", 120)]
    store.write(lambda log: log.erase_span("photo0"))
    assert seconds() == [("cup", "00:30", 90)]


def test_exports_of_adjacent_ranges_share_no_event_and_no_second(store):
    night = 16 * 3600
    events = [thing("book", night - 60, night + 60), thing("mug", night, night + 5)]
    store.run(*events, coverage=[Coverage("watching", 0, 20 * 3600)])
    for until, since in [("2026-03-02", "2026-03-03"), ("2026-03-03T01:00+01:00",) * 2]:
        ranges = ("--until", until), ("--since", since)
        labels = [[row["label"] for row in store.rows("events", *r)] for r in ranges]
        assert labels == [["book"], ["mug"]]
        seconds = [[row["duration_s"] for row in store.rows("coverage", *r)] for r in ranges]
        assert seconds == [[night], [4 * 3600]]
        summaries = [store.rows("export", "summary", *r) for r in ranges]
        assert [sum(row["count"] or 0 for row in rows) for rows in summaries] == [1, 1]
        watched = [sum(r["watched_s"] for r in rows if r["label"] == "mug") for rows in summaries]
        assert watched == [night, 4 * 3600]


@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_of_edits_undone_restores_the_diary(store, seed):
    rng = random.Random(seed)

    def any_event():
        start, kind = rng.randrange(80), rng.choice(["object", "activity"])
        objects = tuple(rng.sample("abc", 2)) if kind == "activity" else ()
        return Event(kind, rng.choice("abc"), start, start + rng.randrange(1, 20), 0.5, objects)

    def diary():
        records = {entry.record.id: entry.record for entry in store.entries()}
        assert len(records) == len(store.entries())
        for name, record in records.items():  # whatever changes has a higher revision
            before = latest.setdefault(name, record)
            assert record == before or record.revision > before.revision
        latest.update(records)
        return {replace(record, revision=0) for record in records.values()}

    latest, steps = {}, []
    store.run(*(any_event() for _ in range(12)))
    for _ in range(20):
        before, new = diary(), any_event()
        action = rng.choice(["confirm", "relabel", "retime", "add", "delete"])
        entry = None if action == "add" else rng.choice(store.entries())
        fields = {"kind": new.kind, "label": new.label, "start": new.start, "end": new.end}
        steps.append((store.edit(action, entry, **fields), before))
    assert diary() != steps[0][1]
    for done, before in reversed(steps):
        store.undo(done)
        assert diary() == before


@pytest.mark.parametrize("seed", range(6))
def test_a_hub_shows_the_diary_that_a_device_edited(tmp_path, seed):
    rng, hub = random.Random(seed), Store(tmp_path, on_hub=True)
    device, done = Store(tmp_path, on_hub=False), []

    def span():
        return (start := rng.randrange(80)), start + rng.randrange(3, 20)

    def shown(store):
        return sorted((r["kind"], r["label"], r["start"], r["end"]) for r in store.rows("events"))

    for step in range(25):
        start, end = span()
        with suppress(EgologError):  # such as an event in an erased span
            if step % 8 == 0:
                device.run(*(thing(rng.choice("abc"), *span()) for _ in range(8)), model=f"m{step}")
            elif step % 11 == 0:
                device.write(lambda log, start=start: log.erase_span("c0", start, start + 4))
            elif done and rng.random() < 0.2:
                device.undo(rng.choice(done))
            else:
                action = rng.choice(["confirm", "relabel", "retime", "add", "delete"])
                entry = None if action == "add" else rng.choice(device.entries())
                done.append(
                    device.edit(action, entry, label=rng.choice("abd"), start=start, end=end)
                )
        if rng.random() < 0.4 or step == 24:
            hub.sync()
            assert shown(hub) == shown(device)


def test_what_is_said_on_the_hub_outlasts_what_the_device_sends_later(hub):
    device = hub.pair("a", "pi", "--wearer", "p01")
    with device.here():
        log_run(KETTLE, MUG)
        kettle, mug = device.rows("events")
        with EventLog.open_for_writing() as log:
            edit = log.correct_event(kettle["id"], "jug")
    device("sync")
    assert hub.events("label") == [("jug",), ("mug",)]
    with hub.client() as client:
        client.headers["Authorization"] = f"Bearer {hub('hub', 'key', 'nurse').strip()}"
        client.submit = lambda path, **fields: client.post(path, data={"token": token, **fields})
        page = client.get("/search?words=mug").text
        token, line = (
            page.split(f'name="{n}" value="')[1].split('"')[0] for n in ("token", "line")
        )
        client.submit("/undo", line=line, edit=edit).raise_for_status()
        client.submit("/event", line=line, id=mug["id"], action="relabel", label="cup")
        assert "By nurse" in client.get("/event", params={"line": line, "id": mug["id"]}).text
    with device.here(), EventLog.open_for_writing() as log:
        log.correct_event(mug["id"], None)
    device("sync")
    hub("hub", "import", device.home / "log.sqlite")
    assert hub.events("label") == [("kettle",), ("cup",)]


def test_a_stale_form_is_refused_by_the_pages(egolog_home):
    log_run(MUG)
    with viewed(Machine(egolog_home)) as address, signed_in(address) as client:
        (mug,) = csv.DictReader(io.StringIO(client.get("/api/events.csv").text))
        seen = client.get("/").text.split('name="seen" value="')[1].split('"')[0]
        form = {"line": "c1", "id": mug["id"], "seen": seen}
        assert "Undo" in client.submit("/event", **form, action="relabel", label="pills").text
        refused = client.submit("/event", **form, action="confirm")
    assert (refused.status_code, "has changed" in refused.text) == (409, True)
