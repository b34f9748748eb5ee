"""Which seconds of which boots a wearer's erasure covers. Any doubt widens it."""

import shutil
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from egolog.errors import EgologError
from egolog.log.ledger import Ledger
from egolog.log.masks import Span
from egolog.log.salvage import logs_set_aside
from egolog.schema.boots import Boot, possible_origins
from egolog.schema.records import FOREVER
from egolog.schema.requests import EraseAll, EraseLast, EraseRange

UNLOGGED_S = 10.0  # a boot may have run this long after it last wrote
EVERYTHING = (-FOREVER, FOREVER)


class Reach(NamedTuple):
    """An erasure on each boot's own seconds. A span may lie wholly outside its boot."""

    boots: Sequence[Boot]  # in order, the present one last
    spans: Sequence[Span]
    wall: Span | None  # in Unix time, if that is known

    def covered(self) -> dict[str, Span]:
        """By boot: what is to go."""
        return {
            boot.id: (round(max(start, -FOREVER), 3), round(min(end, boot.seen + UNLOGGED_S), 3))
            for boot, (start, end) in zip(self.boots, self.spans, strict=True)
            if start <= boot.seen + UNLOGGED_S and end >= 0
        }

    def begins_after(self, boot_id: str, time: float) -> bool:
        """Whether nothing up to this moment is covered. An unknown boot precedes all others."""
        spans = dict(zip((boot.id for boot in self.boots), self.spans, strict=True))
        return spans[boot_id][0] > time if boot_id in spans else self.spans[0][0] > 0


def reach_of(request: EraseLast | EraseRange | EraseAll, boots: Sequence[Boot]) -> Reach:
    match request:
        case EraseLast(seconds):
            return _reach_of_last(boots, seconds)
        case EraseRange(since, until):  # an undated boot loses all that could lie in it
            spans = [(since - o.latest, until - o.earliest) for o in possible_origins(boots)]
            return Reach(boots, spans, (since, until))
        case _:
            return Reach(boots, [EVERYTHING] * len(boots), EVERYTHING)


def _reach_of_last(boots: Sequence[Boot], seconds: float) -> Reach:
    """Back from the end of the present boot. Time off counts only where both ends are dated."""
    spans: list[Span] = []
    start, later = boots[-1].seen - seconds, None
    for boot in reversed(boots):
        if later:
            # Measured to this boot's end from the next one's start, as short as it can have been.
            ends = possible_origins([boot, later])
            off = ends[1].earliest - ends[0].latest - boot.seen
            start += boot.seen + (max(off, 0) if boot.anchors and later.anchors else 0)
        spans.insert(0, (start, FOREVER))
        later = boot
    anchor = boots[-1].anchor_at(boots[-1].seen)
    now = anchor.origin + boots[-1].seen if anchor else None
    return Reach(boots, spans, None if now is None else (now - seconds, now))


def erase_records(ledger: Ledger, reach: Reach, videos: Sequence[Path]) -> int:
    """From boots, dated recordings, and what was found in the `videos` that went with them.

    Gives the number of events touched.
    """
    with ledger.transaction():
        spans = reach.covered()
        present = reach.boots[-1]
        if present.id in spans:  # what comes next is not to be erased
            spans[present.id] = spans[present.id][0], min(spans[present.id][1], present.seen)
        spans = {boot: span for boot, span in spans.items() if span[0] <= span[1]}
        spans |= _in_recordings(ledger, reach.wall, {video.name for video in videos})
        return sum(ledger.erase(timeline, span) for timeline, span in spans.items())


class TracesLeftError(EgologError):
    pass


def remove_traces(ledger: Ledger, reach: Reach | None) -> int:
    """After an erasure: from free pages, the write-ahead log, and logs that were set aside.

    A damaged log cannot be edited, so one that may hold anything erased goes whole. Gives their
    number.
    """
    clean = ledger.scrub()
    doomed = [
        log.folder
        for log in logs_set_aside()
        if reach is None or not (log.boot_id and reach.begins_after(log.boot_id, log.time))
    ]
    for folder in doomed:
        shutil.rmtree(folder)
    if not clean:
        raise TracesLeftError(
            "erased, but a program that is reading the log keeps traces on the disk; "
            "close it, and erase again"
        )
    return len(doomed)


def _in_recordings(ledger: Ledger, wall: Span | None, names: set[str]) -> dict[str, Span]:
    spans = {}
    rows = ledger.database.execute("SELECT content, source, start FROM recordings")
    for content, source, start in rows.fetchall():
        if wall == EVERYTHING or Path(source).name in names:
            spans[content] = 0.0, FOREVER
        elif wall and start:
            origin = datetime.fromisoformat(start).timestamp()
            last = max((record.span[1] for record in ledger.records(content)), default=0.0)
            if wall[1] >= origin and wall[0] <= origin + last:
                spans[content] = max(wall[0] - origin, 0.0), min(wall[1] - origin, FOREVER)
    return spans
