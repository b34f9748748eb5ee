import pytest

from egolog.errors import EgologError
from egolog.log.salvage import logs_set_aside
from egolog.log.store import EventLog
from egolog.schema.events import Event
from logbook import KETTLE, MUG, log_run, records, spans

MANY = [Event("object", f"thing {n:04}", n, n + 1, 0.5) for n in range(1000)]


def zero_the_tables(content):
    return content[:4096].ljust(len(content), b"\0")


def zero_a_page(content):
    pages = (content[first : first + 4096] for first in range(0, len(content), 4096))
    return b"".join(bytes(4096) if b"thing 0500" in page else page for page in pages)


@pytest.mark.parametrize(
    "spoil", [lambda _: b"no database\n" * 99, lambda content: content[:9000], zero_the_tables]
)
def test_a_damaged_log_is_set_aside_unchanged_and_logging_goes_on(egolog_home, spoil, caplog):
    log_run(KETTLE)
    path = egolog_home / "log.sqlite"
    path.write_bytes(damaged := spoil(path.read_bytes()))
    with pytest.raises(EgologError, match="damaged"):
        records()
    log_run(MUG, content="c2")
    assert spans() == [("mug", 30, 40)]
    (aside,) = logs_set_aside()
    assert (aside.folder / "log.sqlite").read_bytes() == damaged
    assert str(aside.folder) in caplog.text


@pytest.mark.parametrize("spoil", [zero_a_page, lambda content: content[:-8192]])
def test_what_can_be_read_is_kept_with_its_ids(egolog_home, spoil):
    log_run(*MANY)
    before, path = set(records()), egolog_home / "log.sqlite"
    path.write_bytes(spoil(path.read_bytes()))
    log_run(MUG, content="c2")
    after = set(records())
    assert 900 < len(before & after) < 1000
    assert [(r.label, r.device) for r in after - before] == [("mug", before.pop().device)]


def test_damage_that_appears_while_the_log_is_open(egolog_home):
    log_run(*MANY)
    path = egolog_home / "log.sqlite"
    with EventLog.open_for_writing() as log:
        log.writer.database.execute("PRAGMA shrink_memory")
        path.write_bytes(zero_a_page(path.read_bytes()))
        with pytest.raises(EgologError, match="try again"):
            log.erase_span("c1", 0, 600)
        log.erase_span("c1", 0, 600)
    assert len(records()) == 400
