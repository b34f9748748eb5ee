import random

import pytest
from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.log.store import EventLog
from egolog.schema.events import Event
from logbook import KETTLE, MUG, TEA, log_run, records, spans, sql


def erase(*span):
    with EventLog.open_for_writing() as log:
        log.erase_span("c1", *span)


def correct(old_label, new_label):
    (event,) = records(labels=[old_label])
    with EventLog.open_for_writing() as log:
        log.correct_event(event.id, new_label)
    return event


def test_an_erasure_cuts_events_coverage_and_object_lists():
    log_run(TEA, KETTLE, MUG)
    (mug,) = records(labels=["mug"])
    erase(30, 40)
    assert spans() == [("making tea", 0, 30), ("kettle", 5, 15), ("making tea", 40, 60)]
    assert [record.objects for record in records(kinds=["activity"])] == [("kettle",), ()]
    assert spans(kinds=["coverage"]) == [("watching", 0, 30), ("watching", 40, 100)]
    assert sql("SELECT id, reason FROM tombstones") == [(mug.id, "erased")]


def test_an_erasure_holds_for_a_model_with_other_boundaries_and_spares_neighbours():
    log_run(MUG)
    erase(30, 40)
    log_run(replace(MUG, start=29, end=41.5), replace(KETTLE, start=39, end=50), model="m2")
    assert spans() == [("kettle", 40, 50)]


def test_erased_words_are_in_no_file(egolog_home):
    def on_disk():
        content = b"".join(path.read_bytes() for path in egolog_home.glob("log.sqlite*"))
        return [word for word in (b"mug", b"pills", b"kettle") if word in content]

    log_run(TEA, KETTLE, MUG)
    (mug,) = records(labels=["mug"])
    with EventLog.open_for_writing() as log:
        log.correct_event(mug.id, "pills")
        log.erase_span("c1", 31, 45)
        assert on_disk() == [b"kettle"]


def test_a_still_can_be_corrected_and_erased():
    still = Event("object", "mug", 0, 0, 0.5)
    log_run(still)
    correct("mug", "cup")
    log_run(still)
    assert spans() == [("cup", 0, 0)]
    erase()
    log_run(still)
    assert spans() == []


@pytest.mark.parametrize(
    "found",
    [
        [],
        [replace(MUG, start=29, end=41)],
        [replace(MUG, label="cup", start=30.5)],
        [replace(MUG, end=34), replace(MUG, start=35)],
    ],
)
def test_a_corrected_event_stays_once_whatever_the_next_model_finds(found):
    log_run(TEA, KETTLE, MUG)
    mug = correct("mug", "cup")
    log_run(TEA, KETTLE, *found, model="m2")
    tea, _, cup = records()
    assert (cup.id, cup.revision, cup.label, cup.corrected) == (mug.id, 2, "cup", True)
    assert tea.objects == ("kettle", "cup")


def test_a_corrected_activity_excludes_others_unless_it_overlapped_one():
    log_run(TEA)
    correct("making tea", "making coffee")
    log_run(replace(TEA, label="washing up", end=61))
    assert spans() == [("making coffee", 0, 60)]

    talking = Event("activity", "talking", 10, 20, 0.5)
    log_run(replace(TEA, label="reading"), talking, content="c2")
    correct("reading", "writing")
    log_run(replace(TEA, label="reading"), talking, content="c2")
    assert spans()[1:] == [("writing", 0, 60), ("talking", 10, 20)]


def test_a_struck_out_event_stays_out_and_other_labels_stay_in():
    log_run(MUG)
    correct("mug", None)
    log_run(replace(MUG, end=41), replace(MUG, label="spoon"))
    assert spans() == [("spoon", 30, 40)]


def test_mistakes_are_named():
    log_run(MUG)
    with EventLog.open_for_writing() as log:
        with pytest.raises(EgologError, match="no event"):
            log.correct_event("nothing", "cup")
        with pytest.raises(EgologError, match="empty"):
            log.correct_event(records()[0].id, " ")
        with pytest.raises(EgologError, match="no recording"):
            log.erase_span("nothing")
        with pytest.raises(EgologError, match="end comes first"):
            log.erase_span("c1", 5, 4)


@pytest.mark.parametrize("seed", range(12))
def test_nothing_is_logged_in_erased_time_and_every_id_is_alive_or_buried(seed):
    rng = random.Random(seed)

    def random_span():
        start = rng.randrange(90)
        return start, start + rng.randrange(1, 25)

    erased, seen = [], set()
    for _ in range(4):
        kinds = rng.choices(["object", "activity"], k=12)
        found = [Event(kind, rng.choice("abc"), *random_span(), 0.5) for kind in kinds]
        log_run(*found)
        with EventLog.open_for_writing() as log:
            for event in records()[:1]:
                log.correct_event(event.id, rng.choice(["a", "d", None]))
            erased.append(random_span())
            log.erase_span("c1", *erased[-1])
        seen |= set(sql("SELECT id FROM records"))
        log_run(*found)
        settled = sql("SELECT * FROM records")
        log_run(*found)
        assert sql("SELECT * FROM records") == settled
        for _, start, end in spans(kinds=["object", "activity", "coverage"]):
            assert all(end <= first or last <= start for first, last in erased)
    alive, buried = set(sql("SELECT id FROM records")), set(sql("SELECT id FROM tombstones"))
    assert seen <= alive | buried
    assert not alive & buried
